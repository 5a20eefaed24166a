import { runExecutor } from "../executor.ts";
import { createRuntime } from "./fake_runtime.ts";

runExecutor(createRuntime);
