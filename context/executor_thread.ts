/**
 * The entry point of an executor's thread.
 * @module
 */
import { runExecutor } from "../actors/executor.ts";
import { createRuntime } from "./runtime.ts";

runExecutor(createRuntime);
