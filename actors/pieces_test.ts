import assert from "node:assert/strict";
import * as fc from "npm:fast-check@5.0.1";
import { type Batch, batched, readInOrder } from "./pieces.ts";

Deno.test("pieces from many hosts come in the order of the reads, up to the first that fails", async () => {
  const read = fc.record({
    host: fc.nat(20),
    pieces: fc.constantFrom(0, 1, 2, 300),
    fails: fc.nat(40).map((n) => n === 7),
  });
  const property = fc.asyncProperty(fc.array(read, { maxLength: 40, size: "max" }), async (reads) => {
    let open = 0;
    const reader = readInOrder(
      reads.map(({ host }, id) => ({ hostId: String(host), source: { kind: "payload", id } })),
      (_, sources) => {
        assert(++open <= 8);
        const { next } = batched(async function* (cursor) {
          for (; cursor.index < sources.length; cursor.index++) {
            const { id } = sources[cursor.index] as { id: number };
            for (let piece = 0; piece < reads[id].pieces; piece++) yield Uint8Array.of(id, piece % 256);
            if (reads[id].fails) throw new Error(`read ${id}`);
          }
        });
        return { next, close: () => open-- };
      },
    );
    const batches: Batch[] = [];
    while (!batches.at(-1)?.done) batches.push(await reader.next());
    const failed = reads.findIndex(({ fails }) => fails);
    assert.deepEqual(
      batches.flatMap(({ indexes, buffers }) => buffers.map((bytes, place) => `${indexes[place]},${bytes}`)),
      reads.slice(0, failed < 0 ? undefined : failed + 1)
        .flatMap(({ pieces }, id) => Array.from({ length: pieces }, (_, piece) => `${id},${id},${piece % 256}`)),
    );
    assert.deepEqual(batches.at(-1)!.failed, failed < 0 ? undefined : { index: failed, message: `read ${failed}` });
    assert.equal(open, 0);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
