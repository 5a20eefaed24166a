/**
 * Connections whose two ends have proved to each other that they know the application's secret.
 * @module
 */
import { createHmac, timingSafeEqual } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { KindlingError } from "../core/errors.ts";
import { Connection, type Socket } from "./connection.ts";
import type { Address } from "./protocol.ts";

const TOKEN_BYTES = 32;
const HANDSHAKE_MILLIS = 30_000;

/** An open port. It never holds the process open. */
export interface Listener {
  readonly address: Address;
  close(): void | Promise<void>;
}

/** How sockets are made: plain TCP on loopback, or TLS between machines. */
export interface Network {
  listen(accept: (socket: Socket) => void): Promise<Listener>;
  connect(address: Address, signal?: AbortSignal): Promise<Socket>;
}

/** Plain TCP on one address. */
export function tcpNetwork(hostname: string): Network {
  const tune = (socket: Deno.TcpConn): Socket => {
    // Otherwise the second of two small writes waits 40 ms.
    socket.setNoDelay(true);
    socket.setKeepAlive(true);
    return socket;
  };
  function listen(accept: (socket: Socket) => void): Listener {
    const listener = Deno.listen({ hostname, port: 0 });
    listener.unref();
    let closed = false;
    const accepting = (async () => {
      while (!closed) {
        // A peer that hangs up at once, or a shortage of descriptors, fails one accept and not the listener.
        const socket = await listener.accept().then(tune).catch(() => undefined);
        if (socket) accept(socket);
        else if (!closed) await sleep(10);
      }
    })();
    return {
      address: { hostname, port: listener.addr.port },
      close(): Promise<void> {
        closed = true;
        listener.close();
        return accepting;
      },
    };
  }
  return {
    listen: (accept) => Promise.try(listen, accept),
    connect: async (address, signal) => tune(await Deno.connect({ ...address, signal })),
  };
}

/** A handshake failed: the two ends' secrets differ, or the connection broke. */
export class SecretRefused extends KindlingError {}

/** A secret for one application. */
export function newSecret(): string {
  return randomToken().toHex();
}

/** Accepts connections, and hands on only those that prove the secret. None of them holds the process open. */
export class Server<In, Out> {
  readonly #connections = new Map<Connection<In, Out>, Promise<void>>();
  #listener!: Listener;
  #closing: Promise<void> | undefined;

  private constructor(
    private readonly secret: string,
    private readonly serve: (connection: Connection<In, Out>) => Promise<void>,
  ) {}

  /** Starts to listen. A connection is closed when `serve` settles. */
  static async start<In, Out>(
    network: Network,
    secret: string,
    serve: (connection: Connection<In, Out>) => Promise<void>,
  ): Promise<Server<In, Out>> {
    const server = new Server(secret, serve);
    server.#listener = await network.listen((socket) => server.#accept(socket));
    return server;
  }

  get address(): Address {
    return this.#listener.address;
  }

  close(): Promise<void> {
    return this.#closing ??= this.#close();
  }

  async #close(): Promise<void> {
    const listening = this.#listener.close();
    for (const connection of this.#connections.keys()) connection.close();
    // What is awaited here doesn't hold the process open.
    const keepAlive = setInterval(() => {}, 1000);
    await Promise.all([listening, ...this.#connections.values()]);
    clearInterval(keepAlive);
  }

  #accept(socket: Socket): void {
    if (this.#closing) return socket.close();
    socket.unref();
    const connection = new Connection<In, Out>(socket);
    const ended = (): void => {
      connection.close();
      this.#connections.delete(connection);
    };
    this.#connections.set(connection, this.#admit(connection).then(ended, ended));
  }

  async #admit(connection: Connection<In, Out>): Promise<void> {
    const stopWatching = connection.closeIfSilent(HANDSHAKE_MILLIS);
    const ours = randomToken();
    await connection.writeBytes(ours);
    const theirs = await connection.readBytes(TOKEN_BYTES);
    if (!timingSafeEqual(await connection.readBytes(TOKEN_BYTES), proof(this.secret, "client", ours, theirs))) return;
    await connection.writeBytes(proof(this.secret, "server", ours, theirs));
    stopWatching();
    await this.serve(connection);
  }
}

/** The connecting side of the handshake. The secret itself never crosses the wire. */
export async function proveSecret(connection: Connection<unknown, never>, secret: string): Promise<void> {
  try {
    const theirs = await connection.readBytes(TOKEN_BYTES);
    const ours = randomToken();
    await connection.writeBytes(new Uint8Array([...ours, ...proof(secret, "client", theirs, ours)]));
    if (timingSafeEqual(await connection.readBytes(TOKEN_BYTES), proof(secret, "server", theirs, ours))) return;
  } catch (cause) {
    throw new SecretRefused(connection.close().message, { cause });
  }
  throw new SecretRefused(connection.close("it does not know the application's secret").message);
}

function randomToken(): Uint8Array {
  return crypto.getRandomValues(new Uint8Array(TOKEN_BYTES));
}

function proof(
  secret: string,
  role: "client" | "server",
  serverToken: Uint8Array,
  clientToken: Uint8Array,
): Uint8Array {
  return createHmac("sha256", secret).update(role).update(serverToken).update(clientToken).digest();
}
