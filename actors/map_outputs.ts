import { deserialize, serialize } from "node:v8";
import type { MapOutput } from "../core/execution.ts";
import { type Parcel, statusesKey } from "./parcels.ts";

/** Map statuses by column, with each executor and host named once. */
type Columns = [owners: [string, string][], ownerOf: number[], checksums: number[], addresses: unknown[]];

/** The outputs that {@link ShuffleOutputs.statuses} packed. */
export function unpackStatuses(bytes: Uint8Array): MapOutput[] {
  const [owners, ownerOf, checksums, addresses] = deserialize(bytes) as Columns;
  return ownerOf.map((owner, mapId) => {
    const [executorId, hostId] = owners[owner];
    return { executorId, hostId, checksum: checksums[mapId], address: addresses[mapId] };
  });
}

/** Which map outputs of one shuffle exist, and where. */
export class ShuffleOutputs {
  /** The number of the last change to its content, or to anything that it was computed from. */
  changedAt = 0;
  /** The number of the last upstream change that its outputs take into account. */
  builtAt = 0;
  readonly #outputs: (MapOutput | undefined)[];
  /** These outlive their outputs, to tell whether a recomputed one is the same. */
  readonly #checksums: (number | undefined)[];
  /** The action that computed each output first, and so has its effects. */
  readonly #actions: (number | undefined)[];
  #present = 0;
  #version = 0;
  #statuses: Parcel<Uint8Array> | undefined;

  constructor(readonly id: number, numMaps: number) {
    this.#outputs = new Array(numMaps).fill(undefined);
    this.#checksums = new Array(numMaps).fill(undefined);
    this.#actions = new Array(numMaps).fill(undefined);
  }

  get complete(): boolean {
    return this.#present === this.#outputs.length;
  }

  get(mapId: number): MapOutput | undefined {
    return this.#outputs[mapId];
  }

  missing(): number[] {
    return [...this.#outputs.keys()].filter((mapId) => !this.#outputs[mapId]);
  }

  /** The action that computed an output first, if any has. */
  actionOf(mapId: number): number | undefined {
    return this.#actions[mapId];
  }

  /** Registers a missing output, and says whether it differs from the one that it replaces. */
  add(mapId: number, output: MapOutput, actionId: number): boolean {
    const before = this.#checksums[mapId];
    this.#outputs[mapId] = output;
    this.#checksums[mapId] = output.checksum;
    this.#actions[mapId] ??= actionId;
    this.#present++;
    return before !== undefined && before !== output.checksum;
  }

  /** Drops the outputs that match, and says whether there were any. */
  drop(matches: (output: MapOutput) => boolean): boolean {
    const before = this.#present;
    this.#outputs.forEach((output, mapId) => {
      if (!output || !matches(output)) return;
      this.#outputs[mapId] = undefined;
      this.#present--;
      this.#statuses = undefined;
    });
    return this.#present < before;
  }

  /** Drops everything, because what it was computed from has changed. */
  invalidate(change: number): void {
    this.drop(() => true);
    this.#checksums.fill(undefined);
    this.builtAt = change;
    this.changedAt = Math.max(this.changedAt, change);
  }

  /** A complete shuffle's outputs, packed once for all the hosts that read them. */
  statuses(): Parcel<Uint8Array> {
    return this.#statuses ??= { key: statusesKey(this.id), version: ++this.#version, content: this.#pack() };
  }

  #pack(): Uint8Array {
    const columns: Columns = [[], [], [], []];
    const places = new Map<string, number>();
    for (const { executorId, hostId, checksum, address } of this.#outputs as MapOutput[]) {
      if (!places.has(executorId)) places.set(executorId, columns[0].push([executorId, hostId]) - 1);
      columns[1].push(places.get(executorId)!);
      columns[2].push(checksum);
      columns[3].push(address);
    }
    return new Uint8Array(serialize(columns));
  }
}
