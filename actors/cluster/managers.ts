/**
 * All that a cluster's driver loads, and a local one doesn't.
 * @module
 */
import type { ClusterManager, ManagerSetup } from "./manager.ts";
import type { ClusterKind } from "./options.ts";

export { openReception } from "./reception.ts";

/** How each master's manager is opened. */
export const MANAGERS: Record<ClusterKind, (setup: ManagerSetup) => Promise<ClusterManager>> = {
  standalone: async (setup) => (await import("./standalone.ts")).openStandalone(setup),
  k8s: async (setup) => (await import("./k8s.ts")).openKubernetes(setup),
  slurm: async (setup) => new (await import("./slurm.ts")).Slurm(setup),
};
