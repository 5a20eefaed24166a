import { Buffer } from "node:buffer";
import { createHash, timingSafeEqual } from "node:crypto";
import { isLoopback, type UiOptions } from "./ui_options.ts";

/** The answer to a request that may not see the status, or `undefined` for one that may. */
export function refusal(request: Request, options: UiOptions): Response | undefined {
  if (!acceptsHost(request.headers.get("host") ?? new URL(request.url).host, options)) {
    return new Response("This Host is not allowed. Use a loopback address, or add the name to ui.allowedHosts.\n", {
      status: 403,
    });
  }
  if (options.token !== undefined && !timingSafeEqual(digest(presentedToken(request)), digest(options.token))) {
    return new Response("Send ui.token as a bearer token, or as the password with any user name.\n", {
      status: 401,
      headers: { "WWW-Authenticate": 'Basic realm="Kindling"' },
    });
  }
}

/** A foreign name means that some web page has pointed its own domain at this machine. */
function acceptsHost(header: string, { hostname, allowedHosts }: UiOptions): boolean {
  const host = header.replace(/:\d+$/, "").toLowerCase();
  if (isLoopback(host) || allowedHosts?.some((name) => name.toLowerCase() === host)) return true;
  // Beyond loopback the machine's names can't be known, and the token keeps such a page out.
  return hostname !== undefined && !isLoopback(hostname) && allowedHosts === undefined;
}

function presentedToken(request: Request): string {
  const [scheme, value = ""] = (request.headers.get("authorization") ?? "").split(/ +/);
  if (scheme.toLowerCase() === "bearer") return value;
  return scheme.toLowerCase() === "basic" ? Buffer.from(value, "base64").toString().replace(/^[^:]*:/, "") : "";
}

/** Digests have one length, so comparing them takes one time. */
function digest(text: string): Uint8Array {
  return createHash("sha256").update(text).digest();
}
