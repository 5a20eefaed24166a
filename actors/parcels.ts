/**
 * Stage plans and map statuses are large and shared by many tasks, so each crosses a link once.
 * The sender keeps a {@link ParcelLedger} for each link, and the receiver a {@link ParcelStore}.
 * @module
 */

/** Named content. Without `content`, it refers to the copy that the receiver holds. */
export interface Parcel<Content> {
  readonly key: string;
  readonly version: number;
  readonly content?: Content;
}

/** The key of a stage's plan. */
export function planKey(stageId: number): string {
  return `plan ${stageId}`;
}

/** The key of a shuffle's map statuses. */
export function statusesKey(shuffleId: number): string {
  return `statuses ${shuffleId}`;
}

/** What the other end of one link holds. */
export class ParcelLedger {
  readonly #versions = new Map<string, number>();

  /** The parcel as it must be sent. */
  pack<Content>(parcel: Parcel<Content>): Parcel<Content> {
    const { key, version } = parcel;
    if (this.#versions.get(key) === version) return { key, version };
    this.#versions.set(key, version);
    return parcel;
  }

  /** Says whether the other end held it, and so must be told to forget it. */
  forget(key: string): boolean {
    return this.#versions.delete(key);
  }
}

/** The parcels that came over one link. */
export class ParcelStore {
  readonly #parcels = new Map<string, Parcel<unknown>>();

  /** The parcel with its content: the same object each time, until another version arrives. */
  unpack<Content>(parcel: Parcel<Content>): Required<Parcel<Content>> {
    if (parcel.content !== undefined) this.#parcels.set(parcel.key, parcel);
    return this.#parcels.get(parcel.key) as Required<Parcel<Content>>;
  }

  forget(key: string): void {
    this.#parcels.delete(key);
  }
}
