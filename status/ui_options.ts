import { isRecord } from "../core/arguments.ts";

/** Where the status pages are served, and to whom. */
export interface UiOptions {
  /** The port. By default 4040, or any free port when that one is busy. 0 means any free port. */
  port?: number;
  /** The address to listen on, `127.0.0.1` by default. One beyond loopback needs a `token`. */
  hostname?: string;
  /** A secret that requests must carry: as a bearer token, or as the password that a browser asks for. */
  token?: string;
  /** Names beside loopback that a request's `Host` may have, such as a proxy's. */
  allowedHosts?: readonly string[];
}

const isText = (value: unknown): boolean => typeof value === "string" && value !== "";

const RULES: Record<string, [expected: string, accepts: (value: unknown) => boolean]> = {
  port: ["a whole number from 0 to 65535", (value) => typeof value === "number" && value === (value & 0xffff)],
  hostname: ["a host name or an address", isText],
  token: ["a string of printable ASCII with no spaces", (value) => typeof value === "string" && /^[!-~]+$/.test(value)],
  allowedHosts: ["an array of host names", (value) => Array.isArray(value) && value.every(isText)],
};

/** Whether a host name or address can only mean this machine. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(hostname);
}

/** Checks the `ui` option, and gives `undefined` when it is off. */
export function checkUiOptions(value: unknown): UiOptions | undefined {
  if (value === undefined || value === false) return undefined;
  if (value === true) return {};
  const names = Object.keys(RULES).join(", ");
  if (!isRecord(value)) {
    throw new TypeError(`Option ui must be true, false or { ${names} }, but is ${Deno.inspect(value)}`);
  }
  for (const [name, given] of Object.entries(value)) {
    if (!Object.hasOwn(RULES, name)) throw new TypeError(`Unknown option ui.${name}. The valid ones are ${names}`);
    const [expected, accepts] = RULES[name];
    if (given === undefined || accepts(given)) continue;
    throw new TypeError(
      `Option ui.${name} must be ${expected}${name === "token" ? "" : `, but is ${Deno.inspect(given)}`}`,
    );
  }
  const options: UiOptions = { ...value };
  if (options.hostname !== undefined && !isLoopback(options.hostname) && options.token === undefined) {
    throw new TypeError(`Option ui.hostname is ${options.hostname}, which other machines may reach: set ui.token too`);
  }
  return options;
}
