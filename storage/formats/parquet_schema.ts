/**
 * The Parquet types of JavaScript values. A type never depends on a value's size, so parts can be merged.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import type { ParquetType } from "./options.ts";
import { isStruct, MAX_COLUMNS } from "./rows.ts";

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

/** What has been seen of a column, as plain data. */
export interface SeenType {
  name: string;
  kind?: Kind;
  children: SeenType[];
}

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
    if (!this.#admit(kind, depth)) return;
    if (kind === "list") {
      const element = this.#child("element");
      for (const item of value as unknown[]) element.see(item, depth + 1);
    } else if (kind === "struct") {
      for (const name of Object.keys(value)) this.#child(name).see((value as Record<string, unknown>)[name], depth + 1);
    }
  }

  /** Takes into account what another part has seen. */
  merge({ kind, children }: SeenType, depth = 0): void {
    if (kind === undefined || this.#top.kind === "json" || !this.#admit(kind, depth)) return;
    for (const child of children) this.#child(child.name).merge(child, depth + 1);
  }

  /** What has been seen so far. */
  seen(): SeenType {
    const children = this.kind === "json" ? [] : [...this.#children.values()].map((child) => child.seen());
    return { name: this.name, kind: this.kind, children };
  }

  /** Whether it is saved as JSON. Parquet has no struct without fields, but another part may yet show some. */
  get isJson(): boolean {
    const children = [...this.#children.values()];
    return this.kind === "json" || (this.kind === "struct" && children.length === 0) || children.some((c) => c.isJson);
  }

  /** The column's part of the schema, once all values have been seen. */
  elements(): SchemaElement[] {
    const { name, kind = "string" } = this;
    const self = { name, repetition_type: "OPTIONAL" as const };
    if (this.isJson) return [{ ...self, ...LEAVES.json }];
    const children = [...this.#children.values()].flatMap((child) => child.elements());
    if (kind === "struct") return [{ ...self, num_children: this.#children.size }, ...children];
    if (kind !== "list") return [{ ...self, ...LEAVES[kind] }];
    const repeated = { name: "list", repetition_type: "REPEATED" as const, num_children: 1 };
    return [{ ...self, converted_type: "LIST", num_children: 1 }, repeated, ...children];
  }

  /** Notes a kind of value. Gives false if that makes the column JSON. */
  #admit(kind: Kind, depth: number): boolean {
    if (kind === "json" || depth > MAX_DEPTH || this.#children.size > MAX_FIELDS) this.#top.kind = "json";
    else if ((this.kind ??= kind) !== kind) {
      throw this.#refuse(`both ${this.kind} and ${kind} values. Convert them, or give it the type "json" in { types }`);
    }
    return this.#top.kind !== "json";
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

/** The columns of a save, in the order in which they were first seen. */
export class TableType {
  #columns = new Map<string, ColumnType>();

  /** `types` are those that the user declared. */
  constructor(private readonly types: Readonly<Record<string, ParquetType>> = {}) {}

  /** Takes a record into account. */
  see(row: Record<string, unknown>): void {
    for (const name in row) this.#column(name).see(row[name]);
  }

  /** Takes into account what another part has seen. */
  merge(seen: SeenType[]): void {
    for (const column of seen) this.#column(column.name).merge(column);
  }

  /** What has been seen so far. */
  seen(): SeenType[] {
    return this.columns().map((column) => column.seen());
  }

  /** All the columns, those that are only declared included. */
  columns(): ColumnType[] {
    for (const name of Object.keys(this.types)) this.#column(name);
    return [...this.#columns.values()];
  }

  #column(name: string): ColumnType {
    let column = this.#columns.get(name);
    if (column) return column;
    if (this.#columns.size === MAX_COLUMNS) {
      throw new KindlingError(`Cannot save over ${MAX_COLUMNS} columns. Put such data in one property`);
    }
    this.#columns.set(
      name,
      column = new ColumnType(name, Object.hasOwn(this.types, name) ? this.types[name] : undefined),
    );
    return column;
  }
}
