// Every package, by full specifier: a module imported from a URL has no import map.
// Each loads on first use, so that a script or an executor pays only for what it needs.

/** The JavaScript parser that reads shipped functions. */
export const loadAcorn = () => import("npm:acorn@8.19.2");
/** Finds a function's free variables. */
export const loadEslintScope = () => import("npm:eslint-scope@9.1.3");

/** The status server's router. */
export const loadHono = () => import("npm:hono@5.0.7");
/** HTML templates that escape what they are given. */
export const loadHonoHtml = () => import("npm:hono@5.0.7/html");
/** Lays out a job's graph. */
export const loadDagre = () => import("npm:@dagrejs/dagre@3.1.5");

/** Makes an application's TLS certificate. */
export const loadSelfsigned = () => import("npm:selfsigned@5.5.0");
/** Reads a kubeconfig. */
export const loadYaml = () => import("npm:yaml@2.9.1");

/** Parses CSV. */
export const loadPapaParse = () => import("npm:papaparse@5.7.2");
/** Reads Parquet. */
export const loadHyparquet = () => import("npm:hyparquet@1.35.0");
/** Decompresses Parquet pages. */
export const loadHyparquetCompressors = () => import("npm:hyparquet-compressors@1.1.2");
/** Writes Parquet. */
export const loadHyparquetWriter = () => import("npm:hyparquet-writer@0.17.0");
/** Signs S3 requests. */
export const loadAws4Fetch = () => import("npm:aws4fetch@1.0.20");
/** Reads S3's answers. */
export const loadXmlParser = () => import("npm:fast-xml-parser@5.12.2");
