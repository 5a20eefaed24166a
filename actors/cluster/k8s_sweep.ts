/**
 * The entry point of the process that removes an application's pods and Secret for a driver that is exiting.
 * @module
 */
import { KubeApi } from "./k8s_api.ts";
import { removeApplication } from "./k8s_objects.ts";
import { findAccess } from "./kubeconfig.ts";

const { appId, ...choice } = JSON.parse(Deno.env.get("KINDLING_SWEEP")!);
await removeApplication(new KubeApi(await findAccess(choice)), appId);
