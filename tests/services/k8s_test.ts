// Real pods, each with a network of its own, under the rights of deploy/rbac.yaml.

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Manifest } from "../../actors/cluster/options.ts";
import { newIdentity } from "../../actors/cluster/tls.ts";
import { type ClusterOptions, SparkContext } from "../../mod.ts";
import { CARELESS_SCRIPT, CLI, executorsReach, SCRIPT, scriptOutput } from "../cluster_support.ts";
import { Folder } from "../folder_support.ts";
import { Project, ROOT } from "../script_support.ts";
import { IMAGE, kubectl, startKubernetes, writeKubeconfig } from "./k8s_cluster.ts";
import { patiently, testInNamespaces } from "./namespaces.ts";

/** Small requests, so that the pods fit any node. */
const podTemplate = { spec: { containers: [{ resources: { requests: { cpu: "100m" } } }] } };

async function objects(kinds: string): Promise<Manifest[]> {
  return JSON.parse(await kubectl("get", kinds, "-ojson", "-l", "app.kubernetes.io/managed-by=kindling")).items;
}

const nothingLeft = () => patiently("no pod or Secret", async () => (await objects("pods,secrets")).length === 0);

testInNamespaces(import.meta.url, "k8s", async (t) => {
  using folder = new Folder();
  const client = await newIdentity();
  await startKubernetes(folder, client.cert);
  await kubectl("apply", "-f", join(ROOT, "deploy/rbac.yaml"));
  const token = await kubectl("create", "token", "kindling");
  const kubeconfig = writeKubeconfig(folder.path("kubeconfig"), { token });
  const context = (cluster: ClusterOptions = {}) =>
    new SparkContext({ master: "k8s", progress: false, cluster: { kubeconfig, image: IMAGE, ...cluster } });

  await t.step("a script runs on pods, which are removed although it never stops its context", async () => {
    using project = new Project(CARELESS_SCRIPT);
    const cluster = { image: IMAGE, executors: 3, cores: 2, podTemplate };
    Object.assign(project.env, { KUBECONFIG: kubeconfig, KINDLING_CLUSTER: JSON.stringify(cluster) });
    assert.equal(await project.output([...CLI, "submit", "--master=k8s", "job.ts", "!"]), scriptOutput(3));
    await nothingLeft();
  });

  await t.step("pods have requests and no secret, and one that is deleted is replaced", async () => {
    await kubectl("create", "rolebinding", "holder", "--role=kindling", "--user=kindling.invalid");
    const user = { "client-certificate-data": btoa(client.cert), "client-key-data": btoa(client.key) };
    const kubeconfig = writeKubeconfig(folder.path("certificate"), user);
    await using sc = context({ kubeconfig, executors: 1, env: { PASSWORD: "hunter2" } });
    const counts = sc.range(0, 10_000, 1, 4).map((n) => [n % 100, 1]).reduceByKey((a, b) => a + b).values();
    assert.equal(await counts.sum(), 10_000);
    const [pod, secret] = await objects("pods,secrets");
    assert.deepEqual(pod.spec.containers[0].resources.requests, { cpu: "1", memory: "1536Mi" });
    assert.equal(pod.metadata.ownerReferences[0].uid, secret.metadata.uid);
    // A pod can finish a job before the kubelet has reported it as started, and until then it has no log.
    await kubectl("wait", "--for=jsonpath={.status.phase}=Running", "--timeout=120s", `pod/${pod.metadata.name}`);
    const visible = JSON.stringify(pod) + await kubectl("logs", pod.metadata.name);
    for (const text of ["hunter2", JSON.parse(atob(secret.data["join.json"])).secret]) assert(!visible.includes(text));

    await kubectl("delete", "pod", pod.metadata.name, "--wait=false");
    await executorsReach(sc, 1, 2);
    assert.equal(await counts.sum(), 10_000);
    await sc.stop();
    await nothingLeft();
  });

  await t.step("a driver in a pod uses its account and image, and owns what it makes", async () => {
    const job = SCRIPT["job.ts"].replace(/"file:.*mod\.ts"/, '"/opt/kindling/mod.ts"').replace("Deno.args[0]", '"!"') +
      // It never cleans up, as if it had been killed.
      'Deno.addSignalListener("SIGTERM", () => {}); await new Promise(() => setInterval(() => {}, 1000));';
    const files = Object.entries({ ...SCRIPT, "job.ts": job }).map(([name, text]) => `--from-literal=${name}=${text}`);
    await kubectl("create", "configmap", "job", ...files);
    // Its executors request a CPU each, which two cores can just give.
    await kubectl("apply", "-f", join(ROOT, "deploy/driver.yaml"));
    await patiently("its end", async () => /^\d+ executors|^error/m.test(await kubectl("logs", "job")));
    const log = await kubectl("logs", "job");
    assert.ok(log.endsWith(scriptOutput(2)), log);
    const owners = (await objects("pods,secrets")).map(({ metadata }) => metadata.ownerReferences[0].name);
    assert.deepEqual(owners, ["job", "job", "job"]);
    await kubectl("delete", "pod", "job", "--grace-period=1");
    await nothingLeft();
  });

  await t.step("what keeps a pod from running is the job's error, in Kubernetes' words", async () => {
    const credentials = JSON.stringify({ status: { token: await kubectl("create", "token", "default") } });
    const withoutRights = writeKubeconfig(folder.path("plugin"), { exec: { command: "echo", args: [credentials] } });
    const cases: [ClusterOptions, RegExp][] = [
      [{ executors: 512, cores: 512, startTimeout: 15_000 }, /Unschedulable: 0\/1 nodes .* Insufficient cpu/],
      [{ image: "127.0.0.1:1/absent:1", podTemplate }, /(ErrImagePull|ImagePullBackOff): .*absent:1/],
      [{ command: ["deno", "eval", "throw 'broken'", "--"], podTemplate }, /exited with code 1: .*broken/s],
      [{ kubeconfig: withoutRights }, /"system:serviceaccount:default:default" cannot list .*deploy\/rbac\.yaml/],
    ];
    await Promise.all(cases.map(async ([cluster, reason]) => {
      await using sc = context({ executors: 1, ...cluster });
      await assert.rejects(sc.range(3).sum(), reason);
    }));
    await nothingLeft();
  });
});
