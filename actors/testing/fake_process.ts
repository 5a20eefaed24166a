import { runChildHost } from "../host_process.ts";
import { createHost } from "./fake_runtime.ts";

await runChildHost({ createHost, threadEntry: new URL("./fake_thread.ts", import.meta.url) });
