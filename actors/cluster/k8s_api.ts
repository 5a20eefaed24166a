/**
 * The few calls of the Kubernetes API that are needed. It uses `node:https`, since a watch must not hold the process
 * open, and one made by `fetch` would.
 * @module
 */
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { KindlingError } from "../../core/errors.ts";
import { messageOf } from "../thrown.ts";
import type { KubeAccess } from "./kubeconfig.ts";
import type { Manifest } from "./options.ts";

const CALL_MILLIS = 20_000;
const WATCH_SECONDS = 300;
const MAX_TRIES = 5;
const MAX_SOCKETS = 16;

/** The API server's refusal. */
class KubeError extends KindlingError {
  constructor(message: string, readonly status: number) {
    super(message);
  }
}

/** One namespace of an API server. Paths start below it, as in `pods/NAME`. */
export class KubeApi {
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(private readonly access: KubeAccess) {
    this.#transport = access.server.startsWith("http:") ? http : https;
    this.#agent = new this.#transport.Agent({ maxSockets: MAX_SOCKETS });
  }

  /** Makes a request, again if the server asks for that, and gives its answer. */
  async call(method: "GET" | "POST" | "DELETE", path: string, body?: Manifest): Promise<Manifest> {
    for (let tries = 1;; tries++) {
      const response = await this.#send(method, path, body), pause = Number(response.headers["retry-after"]);
      if (response.statusCode! < 300) return JSON.parse(await text(response));
      const refusal = await refusalOf(response);
      if (!(pause >= 0) || tries === MAX_TRIES) throw refusal;
      await sleep(1000 * pause);
    }
  }

  /** Changes to what a path with a query lists, from a version on, until the server or `signal` ends the watch. */
  async *watch(path: string, version: string, signal: AbortSignal): AsyncGenerator<{ type: string; object: Manifest }> {
    const query = `watch=true&resourceVersion=${version}&timeoutSeconds=${WATCH_SECONDS}`;
    const response = await this.#send("GET", `${path}&${query}`, undefined, signal);
    if (response.statusCode! >= 300) throw await refusalOf(response);
    for await (const line of createInterface({ input: response })) yield JSON.parse(line);
  }

  async #send(method: string, path: string, body?: Manifest, watching?: AbortSignal): Promise<IncomingMessage> {
    const { server, namespace, tls } = this.access, { token, ...client } = await this.access.credentials();
    const content = body && new TextEncoder().encode(JSON.stringify(body));
    const url = `${server.replace(/\/$/, "")}/api/v1/namespaces/${encodeURIComponent(namespace)}/${path}`;
    const request = this.#transport.request(url, {
      ...tls,
      ...client,
      method,
      agent: this.#agent,
      signal: watching,
      timeout: CALL_MILLIS + (watching ? 1000 * WATCH_SECONDS : 0),
      headers: {
        "user-agent": "kindling",
        ...token && { authorization: `Bearer ${token}` },
        ...content && { "content-type": "application/json", "content-length": content.length },
      },
    });
    request.on("timeout", () => request.destroy(new Error("it did not answer")));
    // Once there is a response, that reports errors.
    request.on("error", () => {});
    if (watching) request.on("socket", (socket) => socket.unref());
    try {
      return (await once(request.end(content), "response"))[0];
    } catch (cause) {
      throw new KindlingError(`Could not reach Kubernetes at ${server}: ${messageOf(cause)}`, { cause });
    }
  }
}

async function refusalOf(response: IncomingMessage): Promise<KubeError> {
  const { statusCode, statusMessage } = response;
  const message = await text(response).then((body) => JSON.parse(body).message).catch(() => undefined);
  const hint = /forbidden: User/.test(message) ? ". deploy/rbac.yaml has the rights that a driver needs" : "";
  return new KubeError(`Kubernetes refused: ${message ?? `${statusCode} ${statusMessage}`}${hint}`, statusCode!);
}

/** Gives undefined for an object that is not there. Use it as a `catch` handler. */
export function unlessAbsent(error: unknown): undefined {
  if (!(error instanceof KubeError && error.status === 404)) throw error;
}
