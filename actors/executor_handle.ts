import { type MessagePort as NodePort, Worker } from "node:worker_threads";
import { ParcelLedger } from "./parcels.ts";
import {
  CANCEL_ALL,
  type ExecutorSetup,
  type FromExecutor,
  type HeapLimits,
  type Launch,
  OUT_OF_MEMORY,
  type ToExecutor,
  transferable,
} from "./protocol.ts";
import { captureThrown } from "./thrown.ts";

const CANCEL_NONE = -2;

/** A host's end of one executor's thread. It never holds the process open. */
export class ExecutorHandle {
  readonly #worker: Worker;
  /** Node's `on("message")` visits every element of every typed array in a message, and a web port's doesn't. */
  readonly #port: MessagePort;
  readonly #cancelled = new Int32Array(new SharedArrayBuffer(4)).fill(CANCEL_NONE);
  readonly #parcels = new ParcelLedger();
  /** Parcels to drop. They go with the next task, to save waking the thread. */
  readonly #forgotten: string[] = [];

  constructor(
    entry: URL,
    heapLimits: HeapLimits,
    setup: Omit<ExecutorSetup, "cancelled">,
    receive: (message: FromExecutor) => void,
  ) {
    // A worker can't start from an http URL, but it can import one.
    const loader = new URL(`data:text/javascript,${encodeURIComponent(`import ${JSON.stringify(entry.href)};`)}`);
    const { port1, port2: port } = new MessageChannel();
    const options = { workerData: { port }, transferList: [port as unknown as NodePort], resourceLimits: heapLimits };
    this.#worker = new Worker(entry.protocol === "file:" ? entry : loader, options);
    this.#port = port1;
    this.#port.postMessage({ ...setup, cancelled: this.#cancelled } satisfies ExecutorSetup);
    this.#port.onmessage = ({ data }) => receive(data);
    (this.#port as unknown as NodePort).unref();
    const ended = { type: "executorEnded", executorId: setup.executorId } as const;
    this.#worker.on("error", (error: Error & { code?: string }) => {
      if (error.code === "ERR_WORKER_OUT_OF_MEMORY") receive({ ...ended, reason: OUT_OF_MEMORY });
      else receive({ ...ended, reason: error.message, thrown: captureThrown(error) });
    });
    this.#worker.on("exit", (code) => receive({ ...ended, reason: `its thread exited with code ${code}` }));
    this.#worker.unref();
  }

  send(message: ToExecutor): void {
    this.#port.postMessage(message, message.type === "reply" ? transferable(message.buffers) : []);
  }

  /** Sends a task, with those of its parcels that the thread lacks. */
  launch({ task, plan, inputs }: Launch): void {
    this.send({
      type: "launch",
      task,
      plan: this.#parcels.pack(plan),
      inputs: inputs.map((input) => this.#parcels.pack(input)),
      forget: this.#forgotten.splice(0),
    });
  }

  forget(key: string): void {
    if (this.#parcels.forget(key)) this.#forgotten.push(key);
  }

  cancel(taskId: number): void {
    Atomics.store(this.#cancelled, 0, taskId);
  }

  /** Ends the thread. `terminate` doesn't interrupt running code, so the task is cancelled too. */
  async end(): Promise<void> {
    this.cancel(CANCEL_ALL);
    this.#port.close();
    await this.#worker.terminate();
  }
}
