/**
 * Reads between hosts. A reader sends its whole list of sources, and TCP's flow control paces the batches that answer.
 * @module
 */
import { Connection } from "./connection.ts";
import { type Network, proveSecret } from "./network.ts";
import type { Batch, BatchReader, Peers, Source } from "./pieces.ts";
import type { Address } from "./protocol.ts";
import { messageOf } from "./thrown.ts";

const MAX_IDLE_CONNECTIONS = 64;

/** What one host asks of another. */
export interface PeerRequest {
  readonly sources: readonly Source[];
}

type PeerConnection = Connection<Batch, PeerRequest>;

/** Answers one peer's requests until it hangs up. */
export async function servePeer(
  connection: Connection<PeerRequest, Batch>,
  serve: (sources: readonly Source[]) => BatchReader,
): Promise<void> {
  while (true) {
    const reader = serve((await connection.receive()).sources);
    try {
      for (let done = false; !done && !connection.closed;) {
        const batch = await reader.next();
        await connection.send(batch);
        done = batch.done ?? false;
      }
    } finally {
      reader.close();
    }
  }
}

/** How a {@link PeerClient} reaches other hosts. */
export interface PeerSetup {
  readonly network: Network;
  readonly secret: string;
  /** How long a host may be silent while a read waits for it. */
  readonly timeoutMillis: number;
  locate(hostId: string): Promise<Address | undefined>;
}

/** Reads from other hosts, over connections that it keeps for the next read. */
export class PeerClient implements Peers {
  readonly #addresses = new Map<string, Address>();
  /** Each open connection's host. */
  readonly #open = new Map<PeerConnection, string>();
  readonly #idle = new Set<PeerConnection>();

  constructor(private readonly setup: PeerSetup) {}

  open(hostId: string, sources: readonly Source[]): BatchReader {
    const connecting = this.#connect(hostId);
    connecting.then((connection) => connection.send({ sources }), () => {});
    let reached = 0;
    let finished = false;
    return {
      next: async () => {
        try {
          const connection = await connecting;
          const batch = await connection.receive().finally(connection.closeIfSilent(this.setup.timeoutMillis));
          reached = batch.indexes.at(-1) ?? reached;
          finished = batch.done ?? false;
          return batch;
        } catch (error) {
          const message = `Host ${hostId} could not be read: ${messageOf(error)}`;
          return { indexes: [], buffers: [], done: true, failed: { index: reached, message } };
        }
      },
      close: () => void connecting.then((each) => finished ? this.#keep(each) : this.#discard(each), () => {}),
    };
  }

  hostLost(hostId: string): void {
    this.#addresses.delete(hostId);
    for (const [connection, host] of this.#open) if (host === hostId) this.#discard(connection);
  }

  /** Ends every connection. */
  close(): void {
    for (const connection of this.#open.keys()) this.#discard(connection);
  }

  async #connect(hostId: string): Promise<PeerConnection> {
    const { network, secret, timeoutMillis, locate } = this.setup;
    const idle = this.#idle.values().find((connection) => this.#open.get(connection) === hostId);
    if (idle && this.#idle.delete(idle)) return idle;
    const address = this.#addresses.get(hostId) ?? await locate(hostId);
    if (!address) throw new Error("it was lost");
    this.#addresses.set(hostId, address);
    const connection: PeerConnection = new Connection(
      await network.connect(address, AbortSignal.timeout(timeoutMillis)),
    );
    this.#open.set(connection, hostId);
    try {
      await proveSecret(connection, secret).finally(connection.closeIfSilent(timeoutMillis));
      return connection;
    } catch (error) {
      this.#discard(connection);
      throw error;
    }
  }

  #keep(connection: PeerConnection): void {
    if (this.#open.has(connection)) this.#idle.add(connection);
    if (this.#idle.size > MAX_IDLE_CONNECTIONS) this.#discard(this.#idle.values().next().value!);
  }

  #discard(connection: PeerConnection): void {
    connection.close();
    this.#open.delete(connection);
    this.#idle.delete(connection);
  }
}
