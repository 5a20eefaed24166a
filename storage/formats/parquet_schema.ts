// The Parquet types of JavaScript values. A type never depends on a value's size, so all parts of a save agree.

import { KindlingError } from "../../core/errors.ts";
import type { ParquetType } from "./options.ts";
import { isStruct } from "./rows.ts";

/** The key, in a file's metadata, of all its columns' names. A column of nothing but nulls is only named there. */
export const COLUMNS_KEY = "kindling.columns";

const MAX_FIELDS = 1000;
const MAX_DEPTH = 32;

/** A node of a Parquet schema, in the spelling of the format's own metadata. */
export interface SchemaElement {
  name: string;
  type?: "BOOLEAN" | "INT32" | "INT64" | "FLOAT" | "DOUBLE" | "BYTE_ARRAY";
  converted_type?: "UTF8" | "JSON" | "TIMESTAMP_MILLIS" | "LIST";
  repetition_type?: "OPTIONAL" | "REPEATED";
  num_children?: number;
}

const LEAVES: Record<ParquetType, Omit<SchemaElement, "name">> = {
  string: { type: "BYTE_ARRAY", converted_type: "UTF8" },
  double: { type: "DOUBLE" },
  float: { type: "FLOAT" },
  int32: { type: "INT32" },
  int64: { type: "INT64" },
  boolean: { type: "BOOLEAN" },
  timestamp: { type: "INT64", converted_type: "TIMESTAMP_MILLIS" },
  bytes: { type: "BYTE_ARRAY" },
  json: { type: "BYTE_ARRAY", converted_type: "JSON" },
};

type Kind = ParquetType | "list" | "struct";

function kindOf(value: unknown): Kind {
  if (typeof value === "string") return "string";
  if (typeof value === "number") return "double";
  if (typeof value === "bigint") return "int64";
  if (typeof value === "boolean") return "boolean";
  if (value instanceof Date) return "timestamp";
  if (value instanceof Uint8Array) return "bytes";
  return Array.isArray(value) ? "list" : isStruct(value) ? "struct" : "json";
}

function fits(type: ParquetType, value: unknown): boolean {
  if (type === "int32") return value === ((value as number) | 0);
  if (type === "int64" && Number.isSafeInteger(value)) return true;
  return kindOf(value) === (type === "float" ? "double" : type);
}

/** What has been seen of a column, or of a part of one. */
export class ColumnType {
  /** Absent while there have only been nulls. */
  kind: Kind | undefined;
  /** A dictionary would take -0 for 0. */
  hasNegativeZero = false;
  /** A struct's fields, or a list's `element`. */
  #children = new Map<string, ColumnType>();
  #top: ColumnType;

  constructor(readonly name: string, private readonly declared?: ParquetType, top?: ColumnType) {
    this.kind = declared;
    this.#top = top ?? this;
  }

  /** Takes a value into account. What has no Parquet type, such as a Map, makes the whole column JSON. */
  see(value: unknown, depth = 0): void {
    const top = this.#top;
    if (value === null || value === undefined || top.kind === "json") return;
    const kind = kindOf(value);
    if (Object.is(value, -0)) top.hasNegativeZero = true;
    if (kind === "timestamp" && Number.isNaN(+value)) throw this.#refuse("an invalid date");
    if (kind === "int64" && value !== BigInt.asIntN(64, value as bigint)) throw this.#refuse(`${value}, over 64 bits`);
    if (this.declared) {
      if (typeof value === "bigint" ? this.declared === "int64" : fits(this.declared, value)) return;
      throw this.#refuse(`${Deno.inspect(value)}, which is not ${this.declared}`);
    }
    if (kind === "json" || depth > MAX_DEPTH || this.#children.size > MAX_FIELDS) top.kind = "json";
    else if ((this.kind ??= kind) !== kind) {
      throw this.#refuse(`both ${this.kind} and ${kind} values. Convert them, or give it the type "json" in { types }`);
    } else if (kind === "list") {
      const element = this.#child("element");
      for (const item of value as unknown[]) element.see(item, depth + 1);
    } else if (kind === "struct") {
      for (const [name, item] of Object.entries(value)) this.#child(name).see(item, depth + 1);
    }
  }

  /** The column's part of the schema, once all values have been seen. */
  elements(): SchemaElement[] {
    const { name, kind = "string" } = this;
    const self = { name, repetition_type: "OPTIONAL" as const };
    // Parquet has no struct without fields.
    if (kind === "struct" && this.#children.size === 0) this.#top.kind = "json";
    const children = kind === "json" ? [] : [...this.#children.values()].flatMap((child) => child.elements());
    if (this.#top.kind === "json") return [{ ...self, ...LEAVES.json }];
    if (kind === "struct") return [{ ...self, num_children: this.#children.size }, ...children];
    if (kind !== "list") return [{ ...self, ...LEAVES[kind] }];
    const repeated = { name: "list", repetition_type: "REPEATED" as const, num_children: 1 };
    return [{ ...self, converted_type: "LIST", num_children: 1 }, repeated, ...children];
  }

  #child(name: string): ColumnType {
    let child = this.#children.get(name);
    if (!child) this.#children.set(name, child = new ColumnType(name, undefined, this.#top));
    return child;
  }

  #refuse(what: string): KindlingError {
    return new KindlingError(`Cannot save the column "${this.#top.name}" as Parquet: it holds ${what}`);
  }
}
