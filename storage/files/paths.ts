import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { KindlingError } from "../../core/errors.ts";
import type { FileSystem } from "./file_system.ts";
import { localFiles } from "./local.ts";

/** A file, a folder, a glob or a URL (`file:`, `http:`, `https:`, `s3:`), or an array of those. */
export type Paths = string | URL | readonly (string | URL)[];

/** Where an absolute path leads. */
export function schemeOf(path: string): "local" | "http" | "s3" {
  return path.startsWith("s3://") ? "s3" : /^https?:\/\//.test(path) ? "http" : "local";
}

/** The form of a user's path that means the same on every executor. */
export function absolutePath(path: string | URL): string {
  if (!(path instanceof URL) && (typeof path !== "string" || path === "")) {
    throw new KindlingError(`A path must be a URL or a string that is not empty, but got ${Deno.inspect(path)}`);
  }
  const text = String(path);
  const scheme = /^(file(?=:\/)|[a-z][a-z\d+.-]+(?=:\/\/))/i.exec(text)?.[0].toLowerCase();
  switch (scheme) {
    case undefined:
      return resolve(text);
    case "file":
      return resolve(fileURLToPath(text));
    case "http":
    case "https":
      return new URL(text).href;
    case "s3":
    case "s3a": {
      // In a string, as for the AWS tools, the key is literal.
      const rest = text.slice(scheme.length + 3).replace(/\/+$/, "");
      return `s3://${path instanceof URL ? decodeURIComponent(rest) : rest}`;
    }
    default:
      throw new KindlingError(`Cannot use ${text}: a path is local, or starts with file:, http:, https: or s3:`);
  }
}

/** The file system that holds an absolute path. Remote ones load on first use. */
export async function fileSystemOf(path: string): Promise<FileSystem> {
  switch (schemeOf(path)) {
    case "local":
      return localFiles;
    case "http":
      return (await import("./http.ts")).httpFiles;
    case "s3":
      return await (await import("./s3.ts")).connectS3();
  }
}

/** The last name in a path. */
export function nameOf(path: string): string {
  return schemeOf(path) === "http" ? basename(new URL(path).pathname) : basename(path);
}

/** The folder that holds a local or S3 path. A root is its own parent. */
export function parentOf(path: string): string {
  return schemeOf(path) === "local" ? dirname(path) : path.replace(/^(s3:\/\/.+)\/[^/]*$/s, "$1");
}

/** The path of `name` in a local or S3 folder. */
export function childOf(folder: string, name: string): string {
  return schemeOf(folder) === "local" ? join(folder, name) : `${folder}/${name}`;
}
