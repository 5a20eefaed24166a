import { checkKeyDepth, className, Kind, kindOf, sortedItems, sortedNames, typedArrayName } from "./key_order.ts";

/** Ends a string or a list. It is less than anything that could come instead, so the shorter comes first. */
const END = 0;
const float = new DataView(new ArrayBuffer(8));

/** Spells a key as bytes that are in the keys' natural order. No key's bytes are the start of another's. */
export class OrderBytes {
  /** The bytes of the last key, up to `length`. */
  bytes: Uint8Array = new Uint8Array(256);
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;
  #wanted = 0;

  /** Spells `key`. It may stop once it has more than `wanted` bytes, and only those are then right. */
  spell(key: unknown, wanted: number): void {
    this.length = 0;
    this.#wanted = wanted;
    this.#part(key, 0);
  }

  /** Puts zeros after the last key, up to the bytes that were wanted. */
  pad(): void {
    const wanted = this.#wanted, bytes = this.#room(wanted - this.length);
    for (let at = this.length; at < wanted; at++) bytes[at] = 0;
  }

  #part(key: unknown, depth: number): void {
    if (typeof key === "number") this.#number(Kind.number, key);
    else if (typeof key === "string") this.#text(key);
    else this.#other(key, depth);
  }

  #other(key: unknown, depth: number): void {
    checkKeyDepth(depth);
    const kind = kindOf(key);
    if (kind === Kind.date) return this.#number(kind, (key as Date).getTime());
    this.#byte(kind + 1);
    switch (kind) {
      case Kind.array:
        return this.#items(key as unknown[], depth);
      case Kind.object:
        return this.#fields(key as Record<string, unknown>, depth);
      case Kind.boolean:
        return this.#byte(Number(key));
      case Kind.bigint:
        return this.#bigint(key as bigint);
      case Kind.typedArray:
        this.#text(typedArrayName(key));
        return this.#items(key as Uint8Array, depth);
      case Kind.map:
      case Kind.set:
        return this.#items(sortedItems(key as Iterable<unknown>), depth);
      case Kind.regExp:
        return this.#text(String(key));
    }
  }

  /** A float's bits are in order once the sign is flipped, and a negative one's other bits too. NaN comes last. */
  #number(kind: number, value: number): void {
    this.#room(9)[this.length] = kind + 1;
    float.setFloat64(0, value + 0); // Turns -0 into 0.
    const high = float.getInt32(0), sign = high >> 31;
    this.view.setInt32(this.length + 1, value !== value ? -1 : high ^ (sign | 1 << 31));
    this.view.setInt32(this.length + 5, value !== value ? -1 : float.getInt32(4) ^ sign);
    this.length += 9;
  }

  /** One, two or three bytes a code unit, the first of which tells how many. */
  #text(text: string): void {
    const count = Math.min(text.length, Math.max(0, this.#wanted - this.length)), bytes = this.#room(3 * count + 2);
    let at = this.length;
    bytes[at++] = Kind.string + 1;
    for (let i = 0; i < count; i++) {
      const code = text.charCodeAt(i);
      if (code < 0x7f) bytes[at++] = code + 1;
      else {
        if (code >= 0x7f00) bytes[at++] = 0xff;
        bytes[at++] = code >= 0x7f00 ? code >> 8 : 0x80 + (code >> 8);
        bytes[at++] = code;
      }
    }
    bytes[at++] = END;
    this.length = at;
  }

  /** The count of digits with the sign, then the digits, which for a negative number count up from the least. */
  #bigint(value: bigint): void {
    const digits = (value < 0n ? -value : value).toString(16).length;
    this.#number(Kind.number, value < 0n ? -digits : digits);
    this.#text(BigInt.asUintN(4 * digits, value).toString(16).padStart(digits, "0"));
  }

  #items(items: ArrayLike<unknown>, depth: number): void {
    for (let i = 0; i < items.length && this.length <= this.#wanted; i++) this.#part(items[i], depth + 1);
    this.#byte(END);
  }

  #fields(object: Record<string, unknown>, depth: number): void {
    this.#text(className(object));
    for (const name of sortedNames(object)) {
      if (this.length > this.#wanted) break;
      this.#text(name);
      this.#part(object[name], depth + 1);
    }
    this.#byte(END);
  }

  #byte(byte: number): void {
    this.#room(1)[this.length++] = byte;
  }

  #room(count: number): Uint8Array {
    if (this.length + count > this.bytes.length) {
      const longer = new Uint8Array(2 * (this.length + count));
      longer.set(this.bytes);
      this.bytes = longer;
      this.view = new DataView(longer.buffer);
    }
    return this.bytes;
  }
}
