/** An environment variable, or undefined if the script may not read it: it needs no permission that it doesn't use. */
export function permittedVariable(variable: string): string | undefined {
  return Deno.permissions.querySync({ name: "env", variable }).state === "granted" ? Deno.env.get(variable) : undefined;
}
