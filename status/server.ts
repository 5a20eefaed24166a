import { KindlingError } from "../core/errors.ts";
import type { UiOptions } from "./ui_options.ts";

const DEFAULT_PORT = 4040;

/** A listening status server. */
export interface Server {
  /** Its address, with no trailing slash. */
  readonly url: string;
  /** Stops listening and drops open connections. */
  close(): Promise<void>;
}

/** Listens at once, without keeping the script alive. */
export function serve(options: UiOptions, handler: (request: Request) => Promise<Response>): Server {
  const hostname = (options.hostname ?? "127.0.0.1").replace(/^\[(.*)\]$/, "$1");
  const closing = new AbortController();
  const listen = (port: number): Deno.HttpServer<Deno.NetAddr> => {
    try {
      return Deno.serve({ hostname, port, signal: closing.signal, onListen() {} }, handler);
    } catch (cause) {
      if (cause instanceof Deno.errors.AddrInUse && options.port === undefined && port !== 0) return listen(0);
      const reason = (cause as Error).message;
      throw new KindlingError(`Option ui: cannot serve the status pages on ${hostname}:${port}: ${reason}`, { cause });
    }
  };
  const server = listen(options.port ?? DEFAULT_PORT);
  server.unref();
  const host = hostname === "0.0.0.0" ? "127.0.0.1" : hostname === "::" ? "::1" : hostname;
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${server.addr.port}`,
    close(): Promise<void> {
      server.ref();
      closing.abort();
      return server.finished;
    },
  };
}
