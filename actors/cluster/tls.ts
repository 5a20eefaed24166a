/**
 * TLS between hosts. Each application makes one certificate, and its connections trust that one and no other.
 * This uses `node:tls`, since Deno's own sockets add to the public roots and can't turn off Nagle's delay when accepted.
 * @module
 */
import { once } from "node:events";
import { type AddressInfo, createConnection, type Socket as NodeSocket } from "node:net";
import { connect, createServer, type TLSSocket } from "node:tls";
import { loadSelfsigned } from "../../deps.ts";
import type { Socket } from "../connection.ts";
import type { Listener, Network } from "../network.ts";
import type { Address } from "../protocol.ts";

/** Hosts are known by the certificate, not by name, so all go by this one. */
const NAME = "kindling.invalid";
const DAY_MILLIS = 86_400_000;
const CONNECT_MILLIS = 5000;
const KEEP_ALIVE_MILLIS = 60_000;

/** An application's certificate and its key, in PEM. */
export interface Identity {
  readonly cert: string;
  readonly key: string;
}

/** Makes an application's identity. */
export async function newIdentity(): Promise<Identity> {
  const made = await (await loadSelfsigned()).generate([{ name: "commonName", value: NAME }], {
    keyType: "ec",
    algorithm: "sha256",
    // Wide enough for a host whose clock is wrong.
    notBeforeDate: new Date(Date.now() - 365 * DAY_MILLIS),
    notAfterDate: new Date(Date.now() + 3650 * DAY_MILLIS),
    extensions: [
      { name: "basicConstraints", cA: false },
      { name: "subjectAltName", altNames: [{ type: 2, value: NAME }] },
    ],
  });
  return { cert: made.cert, key: made.private };
}

/** TLS that listens on `local`. Port 0 is any free one. */
export function tlsNetwork(identity: Identity, local: Address): Network {
  return {
    listen: (accept) => listen(identity, local, accept),
    connect: async (address, signal) => (await connectTls(identity, address, signal)).socket,
  };
}

/**
 * Connects to a holder of the identity, and tells this end's address too. Only `signal` limits the handshake, since a
 * driver whose script is busy takes connections but answers late.
 */
export async function connectTls(
  { cert }: Identity,
  { hostname, port }: Address,
  signal?: AbortSignal,
): Promise<{ socket: Socket; localAddress: string }> {
  const plain = createConnection({ host: hostname, port });
  let secure: TLSSocket | undefined;
  try {
    const timeout = AbortSignal.timeout(CONNECT_MILLIS);
    await once(plain, "connect", { signal: signal ?? timeout });
    tune(plain);
    secure = connect({ socket: plain, ca: cert, servername: NAME, minVersion: "TLSv1.3", rejectUnauthorized: true });
    const socket = asSocket(secure);
    await once(secure, "secureConnect", { signal });
    return { socket, localAddress: plain.localAddress! };
  } catch (error) {
    (secure ?? plain).destroy();
    throw (error as Error).name === "AbortError" ? new Error(`${hostname}:${port} did not answer`) : error;
  }
}

async function listen(identity: Identity, local: Address, accept: (socket: Socket) => void): Promise<Listener> {
  const server = createServer({ ...identity, minVersion: "TLSv1.3" }, (secure) => accept(asSocket(secure)));
  // Those still shaking hands are not the caller's yet, so they are closed from here.
  const sockets = new Set<NodeSocket>();
  server.on("connection", (plain: NodeSocket) => {
    sockets.add(tune(plain).unref());
    plain.once("close", () => sockets.delete(plain));
  });
  server.on("tlsClientError", (_, secure) => secure.destroy());
  await once(server.listen(local.port, local.hostname), "listening");
  // A shortage of descriptors fails one accept and not the listener.
  server.on("error", () => {}).unref();
  return {
    address: { hostname: local.hostname, port: (server.address() as AddressInfo).port },
    close(): void {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

function tune(socket: NodeSocket): NodeSocket {
  return socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MILLIS);
}

function asSocket(stream: TLSSocket): Socket {
  // Reads and writes report errors.
  stream.on("error", () => {});
  const chunks: AsyncIterator<Uint8Array> = stream[Symbol.asyncIterator]();
  let unread: Uint8Array = new Uint8Array();
  return {
    async read(target): Promise<number | null> {
      if (unread.length === 0) {
        const { done, value } = await chunks.next();
        if (done) return null;
        unread = value;
      }
      const piece = unread.subarray(0, target.length);
      target.set(piece);
      unread = unread.subarray(piece.length);
      return piece.length;
    },
    write: (bytes) =>
      new Promise((resolve, reject) => stream.write(bytes, (error) => error ? reject(error) : resolve(bytes.length))),
    close: () => void stream.destroy(),
    unref: () => void stream.unref(),
  };
}
