/**
 * Encodes any graph of data: cycles, shared references, any depth, class instances.
 *
 * This is a stored format. A value is a {@linkcode Tag} byte and then the fields listed there. Counts are LEB128,
 * and numbers are little-endian. Objects are numbered in the order in which they first appear, and appear again as
 * `Reference`. A container's contents do not follow its tag: they come after the root value, container by
 * container in order of appearance, so that neither side recurses.
 *
 * As with structured cloning, a record's getters are read and its non-enumerable properties are left out (an
 * error's are kept). A typed array keeps only the bytes that it views.
 *
 * @module
 */

import { GraphReader } from "./graph_reader.ts";
import { GraphWriter } from "./graph_writer.ts";

/** Encodes a record. What can't be kept (functions, symbols, host objects) is refused by name. */
export function encodeGraph(value: unknown): Uint8Array {
  const writer = new GraphWriter();
  writer.write(value);
  return writer.finish();
}

/** Decodes what {@linkcode encodeGraph} gave. The result shares no memory with `bytes`. */
export function decodeGraph(bytes: Uint8Array): unknown {
  return new GraphReader(bytes).read();
}
