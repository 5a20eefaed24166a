/**
 * Reads a function's source: what it takes from outside, and what must change for it to stand alone.
 * @module
 */
import { enclosing, freeReferences, type Node, nodesOf, parse } from "./ast.ts";
import { describeUse, queriesAmong, type Use } from "./usage.ts";

/** Replaces a stretch of a function's source. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

/** Names for what a function takes from outside that is no variable. */
export const THIS = "this", META = "import.meta", IMPORT = "import", PARENT = "extends";

/** The static method that a shipped class gets for setting its static `#private` fields. */
const SET_STATICS = 'Symbol.for("kindling.statics")';

/** What is known of a function from its source alone. */
export interface Syntax {
  source: string;
  kind: "arrow" | "function" | "class" | "method";
  /** The mentions of each outside name, which include {@linkcode THIS} and its like. */
  free: Map<string, Use[]>;
  edits: Edit[];
  /** A `function`'s name and its mentions of itself, which may mean a variable that has since been reassigned. */
  own?: { name: Edit; uses: Use[] };
  /** The mentions of a method's or `function`'s own `this`. */
  receiver: Use[];
  /** Whether it has `this.#name` outside the class that declares the name. */
  usesPrivate: boolean;
  /** The source of each method that a class's shipped code defines. */
  methods: Set<string>;
  /** The bodies of a class's named methods. */
  bodies: { name: string; start: number; end: number }[];
  /** Where each name stands as a property that is read, or as a string. */
  propertyUses: Map<string, number[]>;
  /** A class's static `#private` fields. */
  privateStatics: string[];
  /** Why it can't be shipped, and where. */
  obstacle?: { at: number; reason: string };
}

const MAX_CACHED = 4096;
const cache = new Map<string, Syntax>();

/** The ways to make a program of a function's source. The outer function makes `new.target` parse. */
const WRAPPERS = [["(function(){(", "\n)})"], ["(function(){({", "\n})})"], ["(function(){(class{", "\n})})"]];

/** The function or class member whose `this` a node sees. */
function ownerOfThis(node: Node): Node | undefined {
  return enclosing(
    node,
    ({ type, value }, child) =>
      /^(Function(Expression|Declaration)|StaticBlock)$/.test(type) ||
      (type === "PropertyDefinition" && value === child),
  );
}

function declaresPrivate(ancestor: Node, name: string): boolean {
  return ancestor.type === "ClassBody" &&
    ancestor.body.some(({ key }: Node) => key?.type === "PrivateIdentifier" && key.name === name);
}

class Analysis {
  readonly syntax: Syntax;
  readonly #nodes: Node[];
  readonly #queries: Set<Node | undefined>;
  /** Stretches that are not shipped, so whatever they mention is not captured. */
  readonly #dropped: { start: number; end: number }[] = [];

  constructor(source: string, readonly program: Node, readonly shift: number) {
    this.#nodes = nodesOf(program);
    this.#queries = queriesAmong(this.#nodes);
    this.syntax = {
      source,
      kind: "method",
      free: new Map(),
      edits: [],
      receiver: [],
      usesPrivate: false,
      methods: new Set(),
      bodies: [],
      propertyUses: new Map(),
      privateStatics: [],
    };
  }

  run(isMethod: boolean): Syntax {
    const { syntax } = this;
    const wrapper: Node = this.program.body[0].expression;
    let root: Node = wrapper.body.body[0].expression;
    if (isMethod) {
      const method: Node = (root.properties ?? root.body.body)[0];
      root = method.value;
      // The key may be computed or private, and the method gets its name from elsewhere.
      if (method.computed) this.#drop(method.key, '"method"');
      else if (method.key.type === "PrivateIdentifier") this.#drop(method.key, method.key.name);
    } else if (root.type === "ClassExpression") this.#trimClass(root);
    else syntax.kind = root.type === "FunctionExpression" ? "function" : "arrow";

    const { free, own } = freeReferences(this.program, syntax.kind === "function" ? root.id : undefined);
    for (const { identifier } of free) {
      if (!this.#isShipped(identifier)) continue;
      if (identifier.name === "eval") this.#refuse(identifier, "it calls eval, which hides the variables it needs");
      this.#mention(identifier.name, identifier);
    }
    if (own.length > 0) {
      syntax.own = { name: this.#edit(root.id, ""), uses: own.map(({ identifier }) => this.#use(identifier)) };
    }
    for (const node of this.#nodes) if (this.#isShipped(node)) this.#visit(node, root, wrapper);
    return syntax;
  }

  #isShipped(node: Node): boolean {
    return !this.#dropped.some(({ start, end }) => node.start >= start && node.end <= end);
  }

  #use(node: Node): Use {
    return describeUse(node, this.shift, this.#queries);
  }

  #mention(name: string, node: Node): void {
    this.syntax.free.getOrInsert(name, []).push(this.#use(node));
  }

  #edit({ start, end }: { start: number; end: number }, text: string): Edit {
    return { start: start - this.shift, end: end - this.shift, text };
  }

  #drop(stretch: { start: number; end: number }, text: string): void {
    this.#dropped.push(stretch);
    this.syntax.edits.push(this.#edit(stretch, text));
  }

  #refuse(node: Node, reason: string): void {
    this.syntax.obstacle ??= { at: node.start - this.shift, reason };
  }

  #visit(node: Node, root: Node, wrapper: Node): void {
    const { syntax } = this;
    const key = node.type === "MemberExpression"
      ? node.property
      : node.parent?.type === "ObjectPattern"
      ? node.key
      : node;
    const property = key === node ? node.value : key?.name;
    if (typeof property === "string") syntax.propertyUses.getOrInsert(property, []).push(node.start - this.shift);
    if (node.type === "ThisExpression") {
      const owner = ownerOfThis(node);
      if (owner === wrapper) this.#mention(THIS, node);
      else if (owner === root) syntax.receiver.push(this.#use(node));
    } else if (node.type === "Super" && [wrapper, root].includes(ownerOfThis(node)!)) {
      this.#refuse(node, "it uses `super` apart from its class. Call a method of the class that does so instead");
    } else if (node.type === "MetaProperty") {
      if (node.meta.name === "import") this.#mention(META, node);
      else if (ownerOfThis(node) === wrapper) this.#refuse(node, "it uses an outer `new.target`. Put that in a const");
    } else if (node.type === "ImportExpression") {
      this.#mention(IMPORT, { ...node, end: node.start + IMPORT.length, parent: node });
      // The specifier, where it is written out, stands in for a path.
      syntax.free.get(IMPORT)!.at(-1)!.path = [node.source.value];
    } else if (node.type === "Identifier" && node.name === "arguments" && !node.parent.key && !node.parent.property) {
      if (ownerOfThis(node) === wrapper) this.#refuse(node, "it uses an outer `arguments`. Use a rest parameter");
    } else if (node.type === "PrivateIdentifier" && !enclosing(node, (it) => declaresPrivate(it, node.name))) {
      this.#foreignPrivate(node);
    }
  }

  /** `this.#name` becomes `this["#name"]`, which a stand-in for `this` provides. */
  #foreignPrivate(node: Node): void {
    const { object, optional } = node.parent;
    if (object?.type !== "ThisExpression" || optional) {
      return this.#refuse(
        node,
        `it uses #${node.name} apart from its class. Call a method of the class that does so instead`,
      );
    }
    this.syntax.usesPrivate = true;
    this.syntax.edits.push(this.#edit({ start: object.end, end: node.end }, `["#${node.name}"]`));
  }

  /**
   * Takes out all that would run when the class is defined. The parent class, the values of static fields and the
   * methods with computed keys are shipped as they are now instead.
   */
  #trimClass(root: Node): void {
    const { syntax } = this;
    syntax.kind = "class";
    if (root.superClass) {
      this.#dropped.push(root.superClass);
      this.#mention(PARENT, root.superClass);
    }
    for (const member of root.body.body as Node[]) {
      const { key, type } = member;
      const hasComputedKey = member.computed && key.type !== "Literal" && key.object?.name !== "Symbol";
      if (type === "StaticBlock" || (type === "MethodDefinition" && hasComputedKey)) this.#drop(member, ";");
      else if (type === "MethodDefinition") {
        const text = syntax.source.slice(member.start - this.shift, member.end - this.shift);
        syntax.methods.add(member.static ? text.replace(/^static\s*/, "") : text);
        const { start, end } = this.#edit(member.value.body, "");
        if (member.kind !== "constructor" && !member.computed && key.name) {
          syntax.bodies.push({ name: key.name, start, end });
        }
      } else if (member.static) {
        const isPrivate = key.type === "PrivateIdentifier";
        if (isPrivate) syntax.privateStatics.push(`#${key.name}`);
        this.#drop(member, isPrivate ? `static #${key.name};` : ";");
      } else if (hasComputedKey) {
        this.#refuse(key, "it has a field with a computed key. Assign that field in the constructor instead");
      }
    }
    if (syntax.privateStatics.length === 0) return;
    const fields = syntax.privateStatics.map((name) => `this.${name}`).join(", ");
    const end = { start: root.end - 1, end: root.end - 1 };
    syntax.edits.push(this.#edit(end, `;static set [${SET_STATICS}](values) { [${fields}] = values; }`));
  }
}

/** Analyses a function's source. Undefined if it is not JavaScript, as for a native function. */
export function syntaxOf(source: string): Syntax | undefined {
  if (cache.has(source)) return cache.get(source);
  for (const [index, [before, after]] of WRAPPERS.entries()) {
    const program = parse(before + source + after);
    if (!program) continue;
    if (cache.size === MAX_CACHED) cache.clear();
    return cache.getOrInsert(source, new Analysis(source, program, before.length).run(index > 0));
  }
  return undefined;
}
