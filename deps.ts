/**
 * Every package, by full specifier: a module imported from a URL has no import map.
 * Each loads on first use, so that a script or an executor pays only for what it needs.
 * Each is named twice, for its types and to load it. `deno check deps.ts` downloads them all.
 * @module
 */
import { packageLoader } from "./core/load_package.ts";

/** The JavaScript parser that reads shipped functions. */
export const loadAcorn = packageLoader<typeof import("npm:acorn@8.19.2")>("npm:acorn@8.19.2");
/** Finds a function's free variables. */
export const loadEslintScope = packageLoader<typeof import("npm:eslint-scope@9.1.3")>("npm:eslint-scope@9.1.3");

/** The status server's router. */
export const loadHono = packageLoader<typeof import("npm:hono@5.0.7")>("npm:hono@5.0.7");
/** HTML templates that escape what they are given. */
export const loadHonoHtml = packageLoader<typeof import("npm:hono@5.0.7/html")>("npm:hono@5.0.7/html");
/** Lays out a job's graph. */
export const loadDagre = packageLoader<typeof import("npm:@dagrejs/dagre@3.1.5")>("npm:@dagrejs/dagre@3.1.5");

/** Makes an application's TLS certificate. */
export const loadSelfsigned = packageLoader<typeof import("npm:selfsigned@5.5.0")>("npm:selfsigned@5.5.0");
/** Reads a kubeconfig. */
export const loadYaml = packageLoader<typeof import("npm:yaml@2.9.1")>("npm:yaml@2.9.1");

/** Parses CSV. */
export const loadPapaParse = packageLoader<typeof import("npm:papaparse@5.7.2")>("npm:papaparse@5.7.2");
/** Reads Parquet. */
export const loadHyparquet = packageLoader<typeof import("npm:hyparquet@1.35.0")>("npm:hyparquet@1.35.0");
/** Decompresses Parquet pages. */
export const loadHyparquetCompressors = packageLoader<typeof import("npm:hyparquet-compressors@1.1.2")>(
  "npm:hyparquet-compressors@1.1.2",
);
/** Writes Parquet. */
export const loadHyparquetWriter = packageLoader<typeof import("npm:hyparquet-writer@0.17.0")>(
  "npm:hyparquet-writer@0.17.0",
);
/** Signs S3 requests. */
export const loadAws4Fetch = packageLoader<typeof import("npm:aws4fetch@1.0.20")>("npm:aws4fetch@1.0.20");
/** Reads S3's answers. */
export const loadXmlParser = packageLoader<typeof import("npm:fast-xml-parser@5.12.2")>("npm:fast-xml-parser@5.12.2");
