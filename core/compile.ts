let compiled = 0;

/**
 * Runs `body` as a function of the names in `scope`, and gives what it returns.
 * The body is made of fixed fragments; anything that comes from a user goes in `scope`.
 */
export function compile<T>(label: string, scope: Record<string, unknown>, body: string): T {
  // V8 shares type feedback between identical sources, which makes the second user of a loop slow.
  const source = `"use strict";\n${body}\n//# sourceURL=kindling:${label}-${compiled++}`;
  return new Function(...Object.keys(scope), source)(...Object.values(scope));
}
