/**
 * What a careful programmer would write for one thread: block-wise reads and writes, and the same libraries.
 * @module
 */
import { Buffer } from "node:buffer";
import { deserialize, serialize } from "node:v8";
import { loadHyparquet, loadHyparquetWriter, loadPapaParse } from "../../deps.ts";
import { type Engine, lineAt, type Order, orderAt } from "./workload.ts";

const { default: Papa } = await loadPapaParse();
const BLOCK_RECORDS = 1000;
const COLUMNS = ["id", "customer", "city", "cents", "note"] as const;

function* blocks<T>(count: number, recordAt: (id: number) => T, size = BLOCK_RECORDS): Generator<T[]> {
  for (let start = 0; start < count; start += size) {
    const block: T[] = [];
    for (let id = start; id < Math.min(start + size, count); id++) block.push(recordAt(id));
    yield block;
  }
}

function writeAll(path: string, pieces: Iterable<Uint8Array>): Promise<void> {
  using file = Deno.createSync(path);
  for (const piece of pieces) for (let done = 0; done < piece.length;) done += file.writeSync(piece.subarray(done));
  return Promise.resolve();
}

function writeLines(path: string, count: number, lineOf: (id: number) => string): Promise<void> {
  return writeAll(path, blocks(count, lineOf).map((lines) => Buffer.from(lines.join("\n") + "\n")));
}

/** Sums what `sumOf` makes of each block of whole lines. */
function sumBlocks(path: string, sumOf: (text: string) => number): Promise<number> {
  using file = Deno.openSync(path);
  const [buffer, decoder] = [new Uint8Array(64 * 1024), new TextDecoder()];
  let [sum, kept] = [0, 0];
  for (let length; (length = file.readSync(buffer.subarray(kept)));) {
    const end = buffer.lastIndexOf(10, kept + length - 1);
    sum += sumOf(decoder.decode(buffer.subarray(0, end)));
    buffer.copyWithin(0, end + 1, kept + length);
    kept += length - end - 1;
  }
  return Promise.resolve(sum);
}

function amounts(orders: Order[]): number {
  return orders.reduce((sum, order) => sum + order.cents + order.note.length, 0);
}

function csvLine(id: number): string {
  const order = orderAt(id);
  const quote = (cell: string): string => /[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  return `${order.id},${quote(order.customer)},${quote(order.city)},${order.cents},${quote(order.note)}`;
}

function csvOrders(text: string): Order[] {
  const rows: string[][] = Papa.parse(text, { delimiter: ",", newline: "\n" }).data;
  return rows.map((row) => ({
    id: Number(row[0]),
    customer: row[1],
    city: row[2],
    cents: Number(row[3]),
    note: row[4],
  }));
}

/** The plain script. */
export const plainEngine: Engine = {
  text: {
    write: (path, count) => writeLines(path, count, lineAt),
    read: (path) => sumBlocks(path, (text) => text.split("\n").reduce((sum, line) => sum + line.length, 0)),
  },
  csv: {
    write: (path, count) => writeLines(path, count, csvLine),
    read: (path) => sumBlocks(path, (text) => amounts(csvOrders(text))),
  },
  jsonLines: {
    write: (path, count) => writeLines(path, count, (id) => JSON.stringify(orderAt(id))),
    read: (path) => sumBlocks(path, (text) => amounts(text.split("\n").map((line) => JSON.parse(line)))),
  },
  parquet: {
    async write(path, count): Promise<void> {
      const { fileWriter, ParquetWriter, schemaFromColumnData } = await loadHyparquetWriter();
      const columnsOf = (orders: Order[]) =>
        COLUMNS.map((name) => ({ name, data: orders.map((order) => order[name]) }));
      const schema = schemaFromColumnData({ columnData: columnsOf([orderAt(0)]) });
      const writer = new ParquetWriter({ writer: fileWriter(path), schema });
      for (const orders of blocks(count, orderAt, 65_536)) {
        writer.write({ columnData: columnsOf(orders), rowGroupSize: 65_536 });
      }
      writer.finish();
    },
    async read(path): Promise<number> {
      const { parquetMetadata, parquetReadObjects } = await loadHyparquet();
      const file = (await Deno.readFile(path)).buffer;
      const metadata = parquetMetadata(file);
      let [sum, rowStart] = [0, 0];
      for (const { num_rows } of metadata.row_groups) {
        const rowEnd = rowStart + Number(num_rows);
        sum += amounts(await parquetReadObjects({ file, metadata, rowStart, rowEnd }) as Order[]);
        rowStart = rowEnd;
      }
      return sum;
    },
  },
  object: {
    write: (path, count) =>
      writeAll(
        path,
        blocks(count, orderAt).map(serialize).flatMap((
          bytes,
        ) => [new Uint8Array(Uint32Array.of(bytes.length).buffer), bytes]),
      ),
    async read(path): Promise<number> {
      const bytes = Buffer.from((await Deno.readFile(path)).buffer);
      let sum = 0;
      for (let at = 0; at < bytes.length;) {
        sum += amounts(deserialize(bytes.subarray(at + 4, at += 4 + bytes.readUInt32LE(at))));
      }
      return sum;
    },
  },
};
