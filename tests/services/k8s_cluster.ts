/**
 * A real Kubernetes of one node, from the programs that .ci/install_k8s provides. It is for `testInNamespaces`.
 * @module
 */
import { createHash, generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import type { Folder } from "../folder_support.ts";
import { ROOT } from "../script_support.ts";
import { daemon, patiently, run, shell } from "./namespaces.ts";

/** The API server's address is that of its service, so that pods reach it with no proxy. */
const API = "10.96.0.1";
/** The image that deploy/driver.yaml names. */
export const IMAGE = "kindling:0.1.0";

/** Runs kubectl as the cluster's administrator. */
export function kubectl(...args: string[]): Promise<string> {
  return run("kubectl", "--kubeconfig=/run/admin.json", "--cache-dir=/run/kubectl", ...args);
}

/** Writes a kubeconfig for a user of the cluster. */
export function writeKubeconfig(path: string, user: object): string {
  const config = {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    clusters: [{ name: "test", cluster: { server: `https://${API}`, "certificate-authority": "/run/apiserver.crt" } }],
    users: [{ name: "test", user }],
  };
  Deno.writeTextFileSync(path, JSON.stringify(config));
  return path;
}

function succeeds(what: string, ...args: string[]): Promise<void> {
  return patiently(what, () => kubectl(...args));
}

/** Starts the cluster, and loads {@link IMAGE} on its node. It knows the holder of `clientCert` by its name. */
export async function startKubernetes(folder: Folder, clientCert: string): Promise<void> {
  // The kubelet tunes the kernel and makes control groups, which are not this test's to change.
  await shell(`for path in /proc/sys/vm /proc/sys/kernel /sys/fs/cgroup; do
      mount --rbind $path $path
      for below in $(findmnt -Rnlo TARGET $path | sort -u); do mount -o remount,bind,ro $below; done
    done
    mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /var/log
    ip address add ${API}/32 dev lo`);
  await Promise.all([startControlPlane(folder, clientCert), startRuntime(folder)]);
  const kubelet = {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    featureGates: { KubeletInUserNamespace: true },
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    localStorageCapacityIsolation: false,
    makeIPTablesUtilChains: false,
    imageGCHighThresholdPercent: 100,
    evictionHard: { "memory.available": "0%" },
    resolvConf: "",
    // For `kubectl logs`. Nothing outside the test's network reaches it.
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
  };
  const config = `--config=${folder.write("kubelet.json", JSON.stringify(kubelet))}`;
  const node = ["--hostname-override=node", `--node-ip=${API}`];
  daemon(folder.path("kubelet.log"), "kubelet", config, "--kubeconfig=/run/admin.json", ...node);
  await succeeds("a ready node", "wait", "--for=condition=Ready", "node/node");
  await patiently("a node without taints", async () => !await kubectl("get", "node/node", "-ojsonpath={.spec.taints}"));
  await succeeds("the default account", "get", "serviceaccount/default", "configmap/kube-root-ca.crt");
}

async function startControlPlane(folder: Folder, clientCert: string): Promise<void> {
  const token = crypto.randomUUID(), kubeconfig = `--kubeconfig=${writeKubeconfig("/run/admin.json", { token })}`;
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const key = folder.write("accounts.key", privateKey.export({ type: "pkcs1", format: "pem" }));
  daemon(folder.path("etcd.log"), "etcd", "--data-dir=/var/lib/etcd");
  daemon(
    folder.path("apiserver.log"),
    "kube-apiserver",
    "--etcd-servers=http://127.0.0.1:2379",
    `--bind-address=${API}`,
    `--advertise-address=${API}`,
    "--secure-port=443",
    "--cert-dir=/run",
    "--kubelet-preferred-address-types=InternalIP",
    "--authorization-mode=RBAC",
    `--client-ca-file=${folder.write("client.crt", clientCert)}`,
    `--token-auth-file=${folder.write("tokens.csv", `${token},admin,admin,system:masters`)}`,
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
    "--service-account-issuer=test",
    "--service-cluster-ip-range=10.96.0.0/24",
  );
  await succeeds("the API server", "get", "--raw=/readyz");
  const alone = [kubeconfig, "--leader-elect=false", "--secure-port=0"];
  daemon(folder.path("scheduler.log"), "kube-scheduler", ...alone);
  const controllers = "--controllers=garbagecollector,serviceaccount,root-ca-cert-publisher,nodelifecycle";
  const more = [controllers, "--root-ca-file=/run/apiserver.crt"];
  daemon(folder.path("controllers.log"), "kube-controller-manager", ...alone, ...more);
}

async function startRuntime(folder: Folder): Promise<void> {
  const ipam = { type: "host-local", subnet: "10.88.0.0/24", routes: [{ dst: "0.0.0.0/0" }] };
  const network = { cniVersion: "0.4.0", name: "pods", plugins: [{ type: "bridge", isGateway: true, ipam }] };
  folder.write("cni/pods.conflist", JSON.stringify(network));
  const config = `version = 2
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "pause:1"
    disable_cgroup = true
    disable_apparmor = true
    restrict_oom_score_adj = true
    containerd.snapshotter = "native"
    cni = { bin_dir = "/usr/lib/cni", conf_dir = "${folder.path("cni")}" }`;
  daemon(folder.path("containerd.log"), "containerd", `--config=${folder.write("containerd.toml", config)}`);
  await patiently("containerd", () => run("ctr", "version"));

  await loadImage(folder, "pause:1", { Entrypoint: ["/busybox", "sleep", "1d"] }, 'cp "$(command -v busybox)" .');
  // What deploy/Dockerfile makes, from this machine's files: there is no registry to get its base from.
  const lines = (name: string): string[] => Deno.readTextFileSync(join(ROOT, "deploy", name)).split("\n");
  const instruction = (name: string): string =>
    lines("Dockerfile").find((line) => line.startsWith(`${name} `))!.slice(name.length + 1);
  const sources = lines("Dockerfile.dockerignore").filter((line) => line.startsWith("!")).map((line) => line.slice(1));
  const { npmCache } = JSON.parse(await run(Deno.execPath(), "info", "--json"));
  const settings = {
    Entrypoint: JSON.parse(instruction("ENTRYPOINT")),
    User: instruction("USER"),
    WorkingDir: instruction("WORKDIR"),
    Env: ["PATH=/bin", "DENO_DIR=/deno-dir", "DENO_NO_UPDATE_CHECK=1"],
  };
  const fill = `mkdir -p bin opt/kindling deno-dir; mkdir -m 1777 tmp
    cp "$1" bin/deno; cp -L --parents $(ldd "$1" | grep -o '/[^ ]*') .
    cp -r "$2" deno-dir/npm; chown -R ${settings.User} deno-dir
    shift 2; cp -r "$@" opt/kindling`;
  await loadImage(folder, IMAGE, settings, fill, Deno.execPath(), npmCache, ...sources.map((name) => join(ROOT, name)));
}

/** Makes an image of one layer, which the shell commands `fill` put in their working directory. */
async function loadImage(folder: Folder, name: string, config: object, fill: string, ...args: string[]): Promise<void> {
  const place = await Deno.makeTempDir({ dir: folder.root });
  await run("sh", "-ec", `mkdir "$0/root"; cd "$0/root"; ${fill}; tar -cf ../layer.tar .`, place, ...args);
  const digest = `sha256:${createHash("sha256").update(await Deno.readFile(join(place, "layer.tar"))).digest("hex")}`;
  const architecture = Deno.build.arch === "x86_64" ? "amd64" : "arm64";
  const files = {
    "config.json": { architecture, os: "linux", config, rootfs: { type: "layers", diff_ids: [digest] } },
    "manifest.json": [{ Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] }],
  };
  for (const [file, json] of Object.entries(files)) await Deno.writeTextFile(join(place, file), JSON.stringify(json));
  await run("tar", "-C", place, "-cf", join(place, "image.tar"), "layer.tar", ...Object.keys(files));
  await run("ctr", "--namespace=k8s.io", "images", "import", "--snapshotter=native", join(place, "image.tar"));
}
