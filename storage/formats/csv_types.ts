/**
 * Typed CSV cells. A spelling with two readings is settled by an option or by the file's first rows, never by a guess.
 * @module
 */
import type { CsvOptions, CsvType } from "./options.ts";

/** A cell that its column's type can't take. It is not an `Error`, whose stack would make skipping slow. */
export class BadCell {
  /** An ambiguous cell is not bad data, so `onError` does not pass over it. */
  constructor(readonly cause: string, readonly isAmbiguous = false) {}
}

type Mark = "." | ",";
type Order = "dmy" | "mdy";

const NO_VALUE = /^(|null|na|n\/a|#n\/a|none|\\n)$/i;
const PLAIN_NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const TWO_READINGS = /^[1-9]\d{0,2}[.,]\d{3}$/;
const GROUPED: Record<Mark, RegExp> = {
  ".": /^(\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?(e[-+]?\d+)?$/i,
  ",": /^(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,(\d*))?(e[-+]?\d+)?$/i,
};

/** Takes the sign, any currency symbol and a percent sign off a number. */
function undress(cell: string): { digits: string; sign: string; percent: boolean } {
  const text = cell.replace(/\s/g, " ").replace("−", "-").replace(/ ?\p{Sc} ?/u, "").replace(/^\((.*)\)$/, "-$1")
    .replace(/^([^-+].*)-$/, "-$1");
  const [, sign, digits, percent] = /^([-+]?)(.*?)( ?%)?$/.exec(text)!;
  return { digits, sign, percent: percent !== undefined };
}

/** The digits as JavaScript spells them, if they can be read with this decimal mark. */
function withMark(digits: string, mark: Mark): string | undefined {
  const [, whole, fraction = "", exponent = ""] = GROUPED[mark].exec(digits) ?? [];
  return whole || fraction ? `${whole.replace(/\D/g, "")}.${fraction}${exponent}` : undefined;
}

function markShownBy(cell: string): Mark | undefined {
  const { digits } = undress(cell.trim());
  const [point, comma] = [withMark(digits, "."), withMark(digits, ",")];
  return point && !comma ? "." : comma && !point ? "," : undefined;
}

/** A number as JavaScript spells it. `usual` is the mark to assume for `1.234` where nothing shows one. */
function plainNumber(cell: string, mark: Mark | undefined, usual: Mark | undefined): string {
  const { digits, sign, percent } = undress(cell);
  if (!mark && TWO_READINGS.test(digits) && !(usual && digits.includes(usual))) {
    throw new BadCell(
      'could have a decimal mark or a thousands separator. Pass { decimal: "." } or { decimal: "," }',
      true,
    );
  }
  const plain = mark ? withMark(digits, mark) : withMark(digits, ".") ?? withMark(digits, ",");
  if (!plain) {
    throw new BadCell(`is not a number${mark && markShownBy(cell) ? ` with "${mark}" as its decimal mark` : ""}`);
  }
  return sign + plain + (percent ? "e-2" : "");
}

function toNumber(cell: string, mark: Mark | undefined, usual: Mark | undefined): number {
  if (/^(nan|[-+]?inf(inity)?)$/i.test(cell)) return /nan/i.test(cell) ? NaN : cell[0] === "-" ? -Infinity : Infinity;
  const value = Number(plainNumber(cell, mark, usual));
  if (Number.isNaN(value)) throw new BadCell("is not a number");
  return value;
}

function toBigInt(cell: string, mark: Mark | undefined): bigint {
  const whole = /^([-+]?\d+)\.0*$/.exec(plainNumber(cell, mark, undefined))?.[1];
  if (whole === undefined) throw new BadCell("is not a whole number");
  return BigInt(whole);
}

function toBoolean(cell: string): boolean {
  if (/^(true|t|yes|y|1)$/i.test(cell)) return true;
  if (/^(false|f|no|n|0)$/i.test(cell)) return false;
  throw new BadCell("is not true or false");
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME = /(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?$/i;
/** Times, which seldom repeat, in the spellings that `Date` reads rightly. It would take 30 February, hence the 28. */
const PLAIN_MOMENT = /^[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{3})?Z?$/;
const YEAR_FIRST = /^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))$/;
const YEAR_LAST = /^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)$/;
const NAMED_MONTH =
  /^(?:[a-z]+,? )??(?:(\d\d?)(?:st|nd|rd|th|\.)?[- /]?([a-z]{3,})\.?|([a-z]{3,})\.?[- ](\d\d?)(?:st|nd|rd|th)?),?[- /]?(\d{4}|(?<=\D)\d\d)$/i;

function orderShownBy(cell: string): Order | undefined {
  const [, a, b] = YEAR_LAST.exec(cell.trim().replace(TIME, "")) ?? [];
  return +a > 12 && +b <= 12 ? "dmy" : +b > 12 && +a <= 12 ? "mdy" : undefined;
}

function dayOf(text: string, order: Order | undefined): [year: string, month: number, day: number] | undefined {
  let match;
  if ((match = YEAR_FIRST.exec(text))) return [match[1], +(match[2] ?? match[4]), +(match[3] ?? match[5])];
  if ((match = NAMED_MONTH.exec(text))) {
    const name = (match[2] ?? match[3]).toLowerCase();
    return [match[5], MONTHS.findIndex((month) => month.startsWith(name)) + 1, +(match[1] ?? match[4])];
  }
  if (!(match = YEAR_LAST.exec(text))) return undefined;
  const [a, b] = [+match[1], +match[2]];
  // With dots, the day comes first wherever dates are written so.
  order ??= orderShownBy(text) ?? (text.includes(".") || a === b || a > 12 ? "dmy" : undefined);
  if (!order) {
    throw new BadCell('could be day/month or month/day. Pass { dateOrder: "dmy" } or { dateOrder: "mdy" }', true);
  }
  return order === "dmy" ? [match[3], b, a] : [match[3], a, b];
}

/** A time without a zone is in UTC, so that every executor reads it alike. */
function toDate(cell: string, order: Order | undefined): Date {
  const time = TIME.exec(cell);
  const [year = "", month = 0, day = 0] = dayOf(time ? cell.slice(0, time.index) : cell, order) ?? [];
  const [, hour = 0, minute = 0, second = 0, fraction = "", half, sign, zoneHours = 0, zoneMinutes = 0] = time ?? [];
  const date = new Date(0);
  // Two digits mean 1969 to 2068, as in POSIX.
  date.setUTCFullYear(year.length === 2 ? +year + (+year < 69 ? 2000 : 1900) : +year, month - 1, day);
  const isTime = +hour <= (half ? 12 : 23) && +minute < 60 && +second < 60 && +zoneHours < 24 && +zoneMinutes < 60;
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day || !isTime) {
    throw new BadCell(`is not a date${order && orderShownBy(cell) ? ` in the order "${order}"` : ""}`);
  }
  const zone = (sign === "-" ? -1 : 1) * (60 * +zoneHours + +zoneMinutes);
  const hours = half ? +hour % 12 + (/p/i.test(half) ? 12 : 0) : +hour;
  date.setUTCHours(hours, +minute - zone, +second, +fraction.slice(0, 3).padEnd(3, "0"));
  return date;
}

/** What the first of these groups of cells that shows anything shows most often. */
function shown<T>(groups: string[][], shownBy: (cell: string) => T | undefined): T | undefined {
  for (const cells of groups) {
    const votes = cells.filter((cell) => cell.length <= MAX_CELL_LENGTH).map(shownBy).filter((vote) => vote);
    const [winner] = [...Map.groupBy(votes, (vote) => vote)].sort(([, a], [, b]) => b.length - a.length);
    if (winner) return winner[0];
  }
}

const MAX_CELL_LENGTH = 1000;
const MAX_REMEMBERED_DATES = 10_000;

/**
 * Reads a column's cells as a type, throwing {@linkcode BadCell}. `evidence` is the column's first cells, then those of
 * all columns of its type.
 */
export function cellReader(
  type: Exclude<CsvType, "string">,
  evidence: string[][],
  options: CsvOptions & { delimiter: string },
): (cell: string) => unknown {
  const careful = <T>(read: (cell: string) => T) => (cell: string): T | null => {
    const text = cell.trim();
    if (text.length > MAX_CELL_LENGTH) throw new BadCell(`is too long for a ${type}`);
    return NO_VALUE.test(text) ? null : read(text);
  };
  if (type === "boolean") return careful(toBoolean);
  if (type === "date") {
    const order = options.dateOrder ?? shown(evidence, orderShownBy);
    const read = careful((cell) => toDate(cell, order).getTime());
    const times = new Map<string, number | null>();
    return (cell) => {
      if (PLAIN_MOMENT.test(cell)) return new Date(cell.endsWith("Z") ? cell : cell + "Z");
      let time = times.get(cell);
      if (time === undefined) {
        if (times.size === MAX_REMEMBERED_DATES) times.clear();
        times.set(cell, time = read(cell));
      }
      return time === null ? null : new Date(time);
    };
  }
  const mark = options.decimal ?? shown(evidence, markShownBy);
  if (type === "bigint") {
    const read = careful((cell) => toBigInt(cell, mark));
    return (cell) => /^-?\d{1,30}$/.test(cell) ? BigInt(cell) : read(cell);
  }
  // Semicolons are the sign of a place where 1.234 may well be over a thousand.
  const usual = options.delimiter === ";" ? undefined : ".";
  const read = careful((cell) => toNumber(cell, mark, usual));
  if (mark === ",") {
    return (cell) => smallInteger(cell) ?? (/^-?\d+(,\d+)?$/.test(cell) ? Number(cell.replace(",", ".")) : read(cell));
  }
  const plain = (mark ?? usual) === "." ? PLAIN_NUMBER : /^-?\d+$/;
  return (cell) => smallInteger(cell) ?? (plain.test(cell) ? Number(cell) : read(cell));
}

/** The commonest numbers, read several times faster than by `Number`. */
function smallInteger(cell: string): number | undefined {
  if (cell.length === 0 || cell.length > 9) return undefined;
  let value = 0;
  for (let i = 0; i < cell.length; i++) {
    const digit = cell.charCodeAt(i) - 48;
    if (digit < 0 || digit > 9) return undefined;
    value = value * 10 + digit;
  }
  return value;
}
