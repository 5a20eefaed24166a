let loading: Promise<typeof import("./pages/document.ts")> | undefined;

/**
 * Loads the pages and their packages. All callers share one `import()`, because Deno resolves a second one early
 * while the first is still at a top-level `await`.
 */
export function loadPages(): NonNullable<typeof loading> {
  return loading ??= import("./pages/document.ts");
}
