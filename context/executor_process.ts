/**
 * The entry point of a `local-cluster` executor's process.
 * @module
 */
import { runChildHost } from "../actors/host_process.ts";
import { createHost } from "./host.ts";

await runChildHost({ createHost, threadEntry: new URL("./executor_thread.ts", import.meta.url) });
