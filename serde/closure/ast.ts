/**
 * The parser, and just enough types and tree walking for the files that read users' code.
 * @module
 */
import { loadAcorn, loadEslintScope } from "../../deps.ts";

const [acorn, eslintScope] = await Promise.all([loadAcorn(), loadEslintScope()]);

/** An ESTree node, with a link to its parent. */
export interface Node {
  type: string;
  start: number;
  end: number;
  parent: Node;
  // deno-lint-ignore no-explicit-any
  [field: string]: any;
}

/** A use of a name that the code does not declare. */
export interface FreeReference {
  identifier: Node;
  isWrite(): boolean;
}

/** Parses code that V8 has already accepted, possibly cut out of its class or module. Undefined on failure. */
export function parse(code: string): Node | undefined {
  try {
    return acorn.parse(code, {
      ecmaVersion: "latest",
      sourceType: "module",
      ranges: true,
      allowSuperOutsideMethod: true,
      checkPrivateFields: false,
    }) as unknown as Node;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Every node of a tree, parents first. Sets each node's `parent`. */
export function nodesOf(root: Node): Node[] {
  const nodes = [root];
  for (const node of nodes) {
    for (const value of Object.values(node)) {
      if (typeof value !== "object") continue;
      for (const child of Array.isArray(value) ? value : [value]) {
        if (typeof child?.type !== "string") continue;
        // Hidden, or the scope analysis would walk up it.
        Object.defineProperty(child, "parent", { value: node, configurable: true });
        nodes.push(child);
      }
    }
  }
  return nodes;
}

/** The uses of names from outside a program, and apart from them the uses of `ownName`'s declaration. */
export function freeReferences(program: Node, ownName?: Node): { free: FreeReference[]; own: FreeReference[] } {
  const options = { ecmaVersion: 2026, sourceType: "module", ignoreEval: true, fallback: "iteration" };
  const { globalScope, scopes } = eslintScope.analyze(program as never, options as never);
  const own = scopes.find((scope) => scope.variables[0]?.identifiers[0] === ownName as unknown && ownName);
  return {
    free: globalScope!.through as unknown as FreeReference[],
    own: (own?.variables[0].references ?? []) as unknown as FreeReference[],
  };
}

/** Whether a node is a function of any kind. */
export function isFunction(node: Node): boolean {
  return /^(Arrow)?Function(Expression|Declaration)$/.test(node.type);
}

/** The nearest ancestor that passes a test. */
export function enclosing(node: Node, test: (ancestor: Node, child: Node) => boolean): Node | undefined {
  for (; node.parent; node = node.parent) if (test(node.parent, node)) return node.parent;
  return undefined;
}
