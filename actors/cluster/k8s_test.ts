// What a real cluster does too seldom to test there: see tests/services/k8s_test.ts for the rest.

import assert from "node:assert/strict";
import { delimiter } from "node:path";
import { eventually } from "../../tests/api_support.ts";
import { Folder } from "../../tests/folder_support.ts";
import { openKubernetes } from "./k8s.ts";
import { KubeApi } from "./k8s_api.ts";
import { endOf, podOf } from "./k8s_objects.ts";
import { findAccess } from "./kubeconfig.ts";
import type { ManagerSetup } from "./manager.ts";
import type { ClusterOptions, Manifest } from "./options.ts";
import { newIdentity } from "./tls.ts";

function setupOf(options: ClusterOptions, ended: ManagerSetup["ended"] = () => {}): ManagerSetup {
  const config = { cores: 1, cli: new URL(import.meta.url), memoryOf: () => 2 ** 30, ...options };
  return { appName: "my job", appId: "app", options: config, invitation: "{}", ended, delayed: () => {} };
}

function kubeconfigOf(server: string): string {
  return `current-context: c
contexts: [{ name: c, context: { cluster: k, user: u, namespace: batch } }]
clusters: [{ name: k, cluster: { server: "${server}" } }]
users: [{ name: u, user: { token: first } }]`;
}

Deno.test("kubeconfigs merge, their paths are their own, and their errors show no credentials", async () => {
  using folder = new Folder();
  folder.write("own/token", "second\n");
  const own = folder.write("own/config", "users: [{ name: u, user: { tokenFile: token } }]");
  const kubeconfig = [folder.path("absent"), own, folder.write("shared", kubeconfigOf("https://k"))].join(delimiter);
  const access = await findAccess({ kubeconfig });
  assert.deepEqual([access.server, access.namespace], ["https://k", "batch"]);
  assert.equal((await access.credentials()).token, "second");
  await assert.rejects(findAccess({ kubeconfig, context: "other" }), /has no context named "other"/);
  const broken = folder.write("broken", "users:\n - token: 'hunter2\n");
  await assert.rejects(findAccess({ kubeconfig: broken }), /^(?!.*hunter2).*not valid YAML/s);
  const posing = folder.write("posing", kubeconfigOf("https://k").replace("token:", "as:"));
  await assert.rejects(findAccess({ kubeconfig: posing }), /uses as, which is not supported/);
});

Deno.test("an API server with another certificate is sent nothing", async () => {
  let requests = 0;
  const listening = { hostname: "127.0.0.1", port: 0, onListen() {}, ...await newIdentity() };
  await using server = Deno.serve(listening, () => Response.json(++requests));
  const api = new KubeApi({
    server: `https://127.0.0.1:${server.addr.port}`,
    namespace: "batch",
    tls: { ca: (await newIdentity()).cert, servername: "kindling.invalid" },
    credentials: () => ({ token: "first" }),
  });
  await assert.rejects(api.call("GET", "pods"), /Could not reach Kubernetes at .*certificate/);
  assert.equal(requests, 0);
});

Deno.test("a throttled request is repeated, and a pod that goes while the watch is broken is noticed", async () => {
  let items: Manifest[] = [], throttled = false, watch: ReadableStreamDefaultController | undefined;
  const listening = { hostname: "127.0.0.1", port: 0, onListen() {} };
  await using server = Deno.serve(listening, async (request) => {
    if (request.url.includes("watch=")) return new Response(new ReadableStream({ start: (it) => void (watch = it) }));
    if (request.method !== "POST") return Response.json({ items, metadata: { resourceVersion: "1" } });
    const object = await request.json();
    if (!throttled) return throttled = true, new Response("{}", { status: 429, headers: { "retry-after": "0" } });
    if (object.kind === "Pod") items.push(object);
    return Response.json(object);
  });
  using folder = new Folder();
  const kubeconfig = folder.write("config", kubeconfigOf(`http://127.0.0.1:${server.addr.port}`)), ends: string[] = [];
  const manager = await openKubernetes(setupOf({ kubeconfig, image: "i" }, (_, reason) => ends.push(reason)));
  await manager.launch!("app-0", 1);
  await eventually("a watch", () => watch !== undefined);
  items = [];
  watch!.enqueue(new TextEncoder().encode('{"type":"DEL'));
  watch!.close();
  await eventually("the loss", () => ends.length > 0);
  await manager.stop(new Set());
  assert.equal(ends[0], "pod app-0 was deleted");
});

Deno.test("a template adds to a pod, but can't take it from its application", () => {
  const podTemplate = {
    metadata: { name: "mine", labels: { team: "a", "app.kubernetes.io/instance": "other" } },
    spec: { restartPolicy: "Always", containers: [{ resources: { limits: { memory: "512Mi" } } }, { name: "proxy" }] },
  };
  const pod = podOf(setupOf({ podTemplate }), "app-0", 4, "i", { kind: "Secret", metadata: {} });
  const { metadata: { name, labels }, spec: { restartPolicy, containers: [executor, sidecar] } } = pod;
  assert.deepEqual([name, labels.team, labels["app.kubernetes.io/instance"]], ["app-0", "a", "app"]);
  assert.deepEqual([restartPolicy, sidecar], ["Never", { name: "proxy" }]);
  assert.deepEqual(executor.resources, { requests: { cpu: "4", memory: "512Mi" }, limits: { memory: "512Mi" } });

  const killed = { name: "executor", state: { terminated: { exitCode: 137, reason: "OOMKilled" } } };
  const status = { phase: "Running", containerStatuses: [{ name: "proxy", state: { running: {} } }, killed] };
  assert.equal(endOf({ ...pod, status }), "pod app-0 exited with code 137: OOMKilled");
  const evicted = { phase: "Failed", reason: "Evicted", message: "The node was low on memory." };
  assert.equal(endOf({ ...pod, status: evicted }), "pod app-0 failed: Evicted: The node was low on memory.");
});
