/** How many records each format gets at size 1. */
export const RECORDS = { text: 4_000_000, csv: 2_000_000, jsonLines: 1_500_000, parquet: 1_000_000, object: 1_000_000 };

/** A format that is measured. */
export type Format = keyof typeof RECORDS;

/** A way to write `count` generated records, and to read them back into a checksum. */
export type Engine = Record<
  Format,
  { write(path: string, count: number): Promise<void>; read(path: string): Promise<number> }
>;

/** A record of the formats that have columns. */
export interface Order {
  id: number;
  customer: string;
  city: string;
  cents: number;
  note: string;
}

const CITIES = ["Lisbon", "Oslo", "Nairobi", "Quito", "Hanoi", "Perth", "Tunis"];

/** Record number `id`. One note in 16 has a comma, and so is quoted in CSV. */
export function orderAt(id: number): Order {
  const mixed = id * 48271 % 2147483647;
  const note = (id % 16 === 0 ? "fragile, leave with parcel " : "leave at the door with parcel ") + mixed;
  return { id, customer: "customer-" + mixed % 100000, city: CITIES[mixed % 7], cents: mixed % 50000, note };
}

/** Line number `id`, of about 90 bytes. */
export function lineAt(id: number): string {
  return id + " GET /articles/" + id * 48271 % 2147483647 +
    " 200 Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox";
}
