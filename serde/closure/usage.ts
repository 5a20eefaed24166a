/**
 * What one mention of a captured variable does with it.
 * @module
 */
import { enclosing, isFunction, type Node } from "./ast.ts";

/** One mention of a variable or of `this`. */
export interface Use {
  /** Where the name stands in the function's source. */
  start: number;
  end: number;
  /** Whether it stands as `{ name }`, so that renaming it must keep the key. */
  isShorthand: boolean;
  /** The properties that are taken from it in turn; undefined for a computed one. */
  path: (string | undefined)[];
  /** What is done with the end of the path. `fill` is `??=` or `||=`, as in lazy initialisation. */
  action: "read" | "call" | "assign" | "fill";
  /** What becomes of the value that was read, or of the outcome of the call or assignment. */
  outcome: "dropped" | "returned" | "used";
  /** Whether the function around it hands back something other than the outcome of a change. */
  isInQuery: boolean;
}

/** The methods by which arrays, maps and sets change. */
export const MUTATORS: ReadonlySet<string | undefined> = new Set(
  ["push", "unshift", "splice", "pop", "shift", "fill", "set", "add", "delete", "clear"],
);

function keyOf(member: Node): string | undefined {
  const { property, computed } = member;
  if (computed) return typeof property.value === "string" ? property.value : undefined;
  return property.type === "PrivateIdentifier" ? `#${property.name}` : property.name;
}

function actionOn(node: Node): Use["action"] {
  const { parent } = node;
  switch (parent.type) {
    case "CallExpression":
      return parent.callee === node ? "call" : "read";
    case "AssignmentExpression":
      return parent.left !== node ? "read" : /^(\?\?|\|\|)=$/.test(parent.operator) ? "fill" : "assign";
    case "AssignmentPattern":
    case "ForInStatement":
    case "ForOfStatement":
      return parent.left === node ? "assign" : "read";
    case "Property":
      return parent.value === node && parent.parent.type === "ObjectPattern" ? "assign" : "read";
    case "UnaryExpression":
      return parent.operator === "delete" ? "assign" : "read";
    default:
      return /^(UpdateExpression|ArrayPattern|RestElement)$/.test(parent.type) ? "assign" : "read";
  }
}

/** What becomes of an expression's value. */
function fateOf(node: Node): Use["outcome"] {
  const { parent } = node;
  switch (parent.type) {
    case "ExpressionStatement":
      return "dropped";
    case "ReturnStatement":
    case "ArrowFunctionExpression":
      return "returned";
    case "UnaryExpression":
      return parent.operator === "void" ? "dropped" : "used";
    case "SequenceExpression":
      return parent.expressions.at(-1) === node ? fateOf(parent) : "dropped";
    case "AwaitExpression":
    case "ChainExpression":
      return fateOf(parent);
    case "LogicalExpression":
    case "ConditionalExpression":
      return node === (parent.left ?? parent.test) ? "used" : fateOf(parent);
    default:
      return "used";
  }
}

function isChange(node: Node): boolean {
  if (node.type === "CallExpression") {
    return node.callee.type === "MemberExpression" && MUTATORS.has(keyOf(node.callee));
  }
  return node.type === "UpdateExpression" || (node.type === "AssignmentExpression" && actionOn(node.left) === "assign");
}

/** The functions among `nodes` that hand back something other than the outcome of a change. */
export function queriesAmong(nodes: Node[]): Set<Node | undefined> {
  const results: Node[] = nodes.map((node) =>
    node.type === "ReturnStatement" ? node.argument : isFunction(node) && node.expression && node.body
  );
  return new Set(results.filter((it) => it && !isChange(it)).map((it) => enclosing(it, isFunction)));
}

/** Describes the mention at `name`, whose source starts `shift` characters into what was parsed. */
export function describeUse(name: Node, shift: number, queries: Set<Node | undefined>): Use {
  const path: Use["path"] = [];
  let node = name;
  for (; node.parent.type === "MemberExpression" && node.parent.object === node; node = node.parent) {
    path.push(keyOf(node.parent));
  }
  const action = actionOn(node);
  const property = name.parent.type === "AssignmentPattern" && name.parent.left === name
    ? name.parent.parent
    : name.parent;
  return {
    start: name.start - shift,
    end: name.end - shift,
    isShorthand: property.shorthand === true,
    path,
    action,
    outcome: action === "read" ? "used" : /Expression$/.test(node.parent.type) ? fateOf(node.parent) : "dropped",
    isInQuery: queries.has(enclosing(name, isFunction)),
  };
}
