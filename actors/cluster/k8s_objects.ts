/**
 * The objects that an application makes in Kubernetes, and what their status means.
 * @module
 */
import { Buffer } from "node:buffer";
import { stripVTControlCharacters } from "node:util";
import { type KubeApi, unlessAbsent } from "./k8s_api.ts";
import { executorArguments, type ManagerSetup } from "./manager.ts";
import type { Manifest } from "./options.ts";

const APP_LABEL = "app.kubernetes.io/instance";
const SECRET_FOLDER = "/var/run/kindling";
const JOIN_FILE = "join.json";
/** The reasons for which a container waits that more waiting seldom cures. */
const HOPELESS = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainer|RunContainerError)/;

/** The path that lists an application's pods. */
export function podsOf(appId: string): string {
  return `pods?labelSelector=${encodeURIComponent(`${APP_LABEL}=${appId}`)}`;
}

/** Deletes an application's pods and its Secret. */
export async function removeApplication(api: KubeApi, appId: string): Promise<void> {
  await Promise.all([api.call("DELETE", podsOf(appId)), api.call("DELETE", `secrets/${appId}`).catch(unlessAbsent)]);
}

function metadataOf({ appId, appName }: ManagerSetup, name: string, owner?: Manifest, base: Manifest = {}): Manifest {
  return {
    ...base,
    name,
    labels: { ...base.labels, "app.kubernetes.io/managed-by": "kindling", [APP_LABEL]: appId },
    // A label could not hold every name.
    annotations: { ...base.annotations, "kindling/app-name": appName },
    ownerReferences: owner &&
      [{ apiVersion: "v1", kind: owner.kind, name: owner.metadata.name, uid: owner.metadata.uid }],
  };
}

/** The Secret that holds the join file. */
export function secretOf(setup: ManagerSetup, owner: Manifest | undefined): Manifest {
  const data = { [JOIN_FILE]: Buffer.from(setup.invitation).toString("base64") };
  return { apiVersion: "v1", kind: "Secret", metadata: metadataOf(setup, setup.appId, owner), immutable: true, data };
}

/** A host's pod. The user's template overrides the defaults, but not what makes it this application's executor. */
export function podOf(setup: ManagerSetup, hostId: string, slots: number, image: string, owner: Manifest): Manifest {
  const { podTemplate: { metadata, spec = {} } = {}, command, memoryOf } = setup.options;
  const [base = {}, ...sidecars] = spec.containers ?? [], { requests, limits } = base.resources ?? {};
  const memory = requests?.memory ?? limits?.memory ?? `${Math.ceil(memoryOf(slots) / 2 ** 20)}Mi`;
  const executor = {
    name: "executor",
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    // So that a host which fails to start has its own words in its status.
    terminationMessagePolicy: "FallbackToLogsOnError",
    ...base,
    image,
    command: command ?? base.command,
    args: executorArguments(`${SECRET_FOLDER}/${JOIN_FILE}`, hostId, slots),
    resources: {
      ...base.resources,
      requests: { cpu: limits?.cpu ?? String(slots), memory, ...requests },
      limits: { memory, ...limits },
    },
    volumeMounts: [...base.volumeMounts ?? [], { name: "kindling-join", mountPath: SECRET_FOLDER, readOnly: true }],
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: metadataOf(setup, hostId, owner, metadata),
    spec: {
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 5,
      ...spec,
      restartPolicy: "Never",
      containers: [executor, ...sidecars],
      volumes: [...spec.volumes ?? [], { name: "kindling-join", secret: { secretName: setup.appId } }],
    },
  };
}

function explained({ reason, message }: Manifest): string {
  return [reason, stripVTControlCharacters(message ?? "").trim()].filter(Boolean).join(": ");
}

/** Why a pod will never again run executors, in Kubernetes' words, if that is so. */
export function endOf({ metadata, spec, status = {} }: Manifest): string | undefined {
  const own = status.containerStatuses?.find(({ name }: Manifest) => name === spec.containers[0].name);
  const stuck = [...status.initContainerStatuses ?? [], ...status.containerStatuses ?? []]
    .map(({ state }) => state?.waiting).find((waiting) => HOPELESS.test(waiting?.reason));
  const pod = `pod ${metadata.name}`, terminated = own?.state?.terminated;
  if (status.phase === "Failed" && status.reason) return `${pod} failed: ${explained(status)}`;
  if (metadata.deletionTimestamp) return `${pod} was deleted`;
  if (terminated) return `${pod} exited with code ${terminated.exitCode}: ${explained(terminated)}`;
  if (stuck) return `${pod} is stuck: ${explained(stuck)}`;
  return status.phase === "Failed" ? `${pod} failed` : undefined;
}

/** Why a pod has no node yet, in Kubernetes' words, if the scheduler has said. */
export function delayOf({ metadata, status }: Manifest): string | undefined {
  const condition = status?.conditions?.find((it: Manifest) => it.type === "PodScheduled" && it.status === "False");
  return condition && `pod ${metadata.name} is not scheduled: ${explained(condition)}`;
}
