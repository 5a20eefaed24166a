import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { KindlingError } from "../../core/errors.ts";
import { onExit } from "../../core/exit_hooks.ts";
import { messageOf } from "../thrown.ts";
import { KubeApi, unlessAbsent } from "./k8s_api.ts";
import { delayOf, endOf, podOf, podsOf, removeApplication, secretOf } from "./k8s_objects.ts";
import { findAccess, isInPod } from "./kubeconfig.ts";
import { type ClusterManager, denoArguments, type ManagerSetup } from "./manager.ts";
import type { Manifest } from "./options.ts";

const REWATCH_MILLIS = 1000;

/** `k8s`: each host is a pod, and the invitation is a Secret. */
export async function openKubernetes(setup: ManagerSetup): Promise<ClusterManager> {
  const { appId, options } = setup, access = await findAccess(options), api = new KubeApi(access);
  const driverPod = await findDriverPod(api, options.driverPod);
  const image = options.image ?? (options.podTemplate?.spec?.containers?.[0]?.image) ??
    driverPod?.spec.containers[0].image;
  if (!image) throw new KindlingError("Set cluster.image to an image that was built from deploy/Dockerfile.");
  // A driver that may not follow its pods is stopped before it makes any.
  await api.call("GET", podsOf(appId));

  const { kubeconfig, context } = options, { namespace } = access, cwd = Deno.cwd();
  const withdrawHook = onExit(() => sweep(cwd, { appId, kubeconfig, context, namespace }));
  const secret = await api.call("POST", "secrets", secretOf(setup, driverPod)).catch((error) => {
    withdrawHook();
    throw error;
  });
  // Deleting the owner deletes the rest.
  const pods = new Pods(api, setup, (hostId, slots) => podOf(setup, hostId, slots, image, driverPod ?? secret));
  const selection = `-n ${namespace} -l app.kubernetes.io/instance=${appId}`;
  return {
    advice: `\`kubectl describe pods ${selection}\` shows what Kubernetes is doing.`,
    launch: (hostId, slots) => pods.create(hostId, slots),
    remove: (hostId) => pods.delete(hostId),
    async stop(): Promise<void> {
      await pods.close();
      await removeApplication(api, appId).catch((error) => {
        console.error(`kindling: ${messageOf(error)}. To clean up, run: kubectl delete pods,secrets ${selection}`);
      });
      withdrawHook();
    },
  };
}

/** A pod's host name is its name, unless its spec says otherwise. */
async function findDriverPod(api: KubeApi, name: string | undefined): Promise<Manifest | undefined> {
  const get = (name: string): Promise<Manifest> => api.call("GET", `pods/${encodeURIComponent(name)}`);
  if (name !== undefined) return await get(name);
  return isInPod() ? await get(hostname()).catch(unlessAbsent) : undefined;
}

/** An exiting process can wait for a child but not for a request, so a child removes the application. */
function sweep(cwd: string, application: object): void {
  const entry = new URL("./k8s_sweep.ts", import.meta.url), env = { KINDLING_SWEEP: JSON.stringify(application) };
  try {
    new Deno.Command(Deno.execPath(), { args: denoArguments(entry), cwd, env, stderr: "inherit" }).outputSync();
  } catch (error) {
    console.error(`kindling: Could not remove the executors' pods: ${messageOf(error)}`);
  }
}

/** Makes, follows and deletes an application's pods. */
class Pods {
  /** Each wanted pod's creation. */
  readonly #wanted = new Map<string, Promise<unknown>>();
  /** The wanted pods that are known to have been made. */
  readonly #made = new Set<string>();
  readonly #requests = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();

  constructor(
    private readonly api: KubeApi,
    private readonly setup: ManagerSetup,
    private readonly manifestOf: (name: string, slots: number) => Manifest,
  ) {
    this.#follow();
  }

  async create(name: string, slots: number): Promise<void> {
    const creation = this.api.call("POST", "pods", this.manifestOf(name, slots));
    this.#wanted.set(name, this.#track(creation));
    await creation;
    if (this.#wanted.has(name)) this.#made.add(name);
  }

  /** A pod that this fails to delete goes with the others at the end. */
  delete(name: string): void {
    const creation = this.#wanted.get(name);
    this.#wanted.delete(name);
    this.#made.delete(name);
    if (creation) this.#track(creation.then(() => this.api.call("DELETE", `pods/${name}`)));
  }

  /** Stops following, and waits for requests that are under way. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#requests);
  }

  #track(request: Promise<unknown>): Promise<unknown> {
    const settled = request.catch(() => {}).finally(() => this.#requests.delete(settled));
    this.#requests.add(settled);
    return settled;
  }

  /** A watch ends now and then, and each new one starts from a listing, so that no change is missed. */
  async #follow(): Promise<void> {
    const { signal } = this.#closing, path = podsOf(this.setup.appId);
    while (!signal.aborted) {
      try {
        const missing = new Set(this.#made), listing = this.api.call("GET", path);
        this.#track(listing);
        const { items, metadata } = await listing;
        for (const pod of items) missing.delete(pod.metadata.name), this.#judge(pod);
        for (const name of missing) this.setup.ended(name, `pod ${name} was deleted`);
        for await (const { type, object } of this.api.watch(path, metadata.resourceVersion, signal)) {
          if (type === "ERROR") break;
          this.#judge(object, type === "DELETED");
        }
      } catch (error) {
        for (const name of this.#wanted.keys()) if (!signal.aborted) this.setup.delayed(name, messageOf(error));
      }
      await sleep(REWATCH_MILLIS, undefined, { ref: false, signal }).catch(() => {});
    }
  }

  #judge(pod: Manifest, deleted = false): void {
    const { name } = pod.metadata, end = endOf(pod) ?? (deleted ? `pod ${name} was deleted` : undefined);
    if (!this.#wanted.has(name)) return;
    if (end) return this.setup.ended(name, end);
    const delay = delayOf(pod);
    if (delay) this.setup.delayed(name, delay);
  }
}
