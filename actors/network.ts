/**
 * Connections whose two ends have proved to each other that they know the application's secret.
 * @module
 */
import { createHmac, timingSafeEqual } from "node:crypto";
import { Connection, type Socket } from "./connection.ts";
import type { Address } from "./protocol.ts";

const TOKEN_BYTES = 32;
const HANDSHAKE_MILLIS = 30_000;

/** How sockets are made: plain TCP on loopback, or something safer between machines. */
export interface Network {
  listen(): { readonly address: Address; accept(): Promise<Socket>; close(): void };
  connect(address: Address, signal?: AbortSignal): Promise<Socket>;
}

/** Plain TCP on one address. Its listeners never hold the process open. */
export function tcpNetwork(hostname: string, port = 0): Network {
  const tune = (socket: Deno.TcpConn): Socket => {
    // Otherwise the second of two small writes waits 40 ms.
    socket.setNoDelay(true);
    socket.setKeepAlive(true);
    return socket;
  };
  return {
    listen: () => {
      const listener = Deno.listen({ hostname, port });
      listener.unref();
      const address = { hostname, port: listener.addr.port };
      return { address, accept: async () => tune(await listener.accept()), close: () => listener.close() };
    },
    connect: async (address, signal) => tune(await Deno.connect({ ...address, signal })),
  };
}

/** A secret for one application. */
export function newSecret(): string {
  return randomToken().toHex();
}

/** Accepts connections, and hands on only those that prove the secret. None of them holds the process open. */
export class Server<In, Out> {
  readonly address: Address;
  readonly #listener: ReturnType<Network["listen"]>;
  readonly #connections = new Map<Connection<In, Out>, Promise<void>>();
  readonly #accepting: Promise<void>;
  #closed = false;

  /** A connection is closed when `serve` settles. */
  constructor(
    network: Network,
    private readonly secret: string,
    private readonly serve: (connection: Connection<In, Out>) => Promise<void>,
  ) {
    this.#listener = network.listen();
    this.address = this.#listener.address;
    this.#accepting = this.#accept();
  }

  async close(): Promise<void> {
    if (!this.#closed) this.#listener.close();
    this.#closed = true;
    for (const connection of this.#connections.keys()) connection.close();
    // What is awaited here doesn't hold the process open.
    const keepAlive = setInterval(() => {}, 1000);
    await Promise.all([this.#accepting, ...this.#connections.values()]);
    clearInterval(keepAlive);
  }

  async #accept(): Promise<void> {
    while (!this.#closed) {
      // A peer that hangs up at once, or a shortage of descriptors, fails one accept and not the listener.
      const socket = await this.#listener.accept().catch(() => undefined);
      if (this.#closed) return socket?.close();
      if (!socket) {
        await new Promise((resolve) => setTimeout(resolve, 10));
        continue;
      }
      socket.unref();
      const connection = new Connection<In, Out>(socket);
      const ended = (): void => {
        connection.close();
        this.#connections.delete(connection);
      };
      this.#connections.set(connection, this.#admit(connection).then(ended, ended));
    }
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
  const theirs = await connection.readBytes(TOKEN_BYTES);
  const ours = randomToken();
  await connection.writeBytes(new Uint8Array([...ours, ...proof(secret, "client", theirs, ours)]));
  const answer = await connection.readBytes(TOKEN_BYTES);
  if (!timingSafeEqual(answer, proof(secret, "server", theirs, ours))) {
    throw connection.close("it does not know the application's secret");
  }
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
