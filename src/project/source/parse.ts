import type { ParseResult } from "@babel/parser";
import type { CallExpression, File, Node } from "@babel/types";

const parseCache = new Map<string, ParseResult<File> | undefined>();
const nodeCache = new Map<string, Node[]>();

function parseWithRecovery(source: string, startIndex = 0): ParseResult<File> | undefined {
  // Loaded on first use, as most commands read no source code.
  const { parse }: typeof import("@babel/parser") = require("@babel/parser");
  try {
    return parse(source, {
      sourceType: "module",
      plugins: ["typescript", "decorators"],
      attachComment: false,
      errorRecovery: true,
      startIndex,
    });
  } catch {
    return undefined;
  }
}

const parseOnce = (source: string): ParseResult<File> | undefined =>
  parseCache.getOrInsertComputed(source, () => parseWithRecovery(source));

/** Returns undefined if `source` has a syntax error, which makes it unsafe to edit. */
export function parseCode(source: string): File | undefined {
  const file = parseOnce(source);
  return file?.errors?.length ? undefined : file;
}

/**
 * Lists every node in source order, or none without parsing if the text lacks `keyword`.
 * A syntax error hides only the top-level statement that contains it.
 */
export function listNodes(source: string, keyword: string | RegExp): Node[] {
  if (!(typeof keyword === "string" ? source.includes(keyword) : keyword.test(source))) return [];
  return nodeCache.getOrInsertComputed(source, () => {
    const files = parseOnce(source) ?? parseEachStatement(source);
    return [files]
      .flat()
      .flatMap(({ program }) => getDescendants(program))
      .sort((a, b) => getStart(a) - getStart(b));
  });
}

function parseEachStatement(source: string): File[] {
  const starts = [...source.matchAll(/^(?=[a-z\uFEFF])/gm)].map(({ index }) => index);
  return starts.flatMap(
    (start, index) => parseWithRecovery(source.slice(start, starts[index + 1]), start) ?? [],
  );
}

export function getChildNodes(node: Node): Node[] {
  return Object.values(node)
    .flat()
    .filter((child) => typeof child?.type === "string");
}

export function getDescendants(root: Node): Node[] {
  const nodes = [root];
  for (const node of nodes) for (const child of getChildNodes(node)) nodes.push(child);
  return nodes;
}

type Span = { start?: number | null; end?: number | null };

export const getStart = (node: Span): number => node.start ?? 0;
export const getEnd = (node: Span): number => node.end ?? 0;

/** Returns the value of a string literal, or of a template literal without expressions. */
export function getStringValue(node?: Node | null): string | undefined {
  if (node?.type === "StringLiteral") return node.value;
  const isStatic = node?.type === "TemplateLiteral" && node.expressions.length === 0;
  return (isStatic && node.quasis[0]?.value.cooked) || undefined;
}

/** Returns `name` for the expressions `name`, `object.name` and `"name"`. */
export function getName(node?: Node | null): string | undefined {
  if (node && "property" in node) return getName(node.property);
  return node?.type === "Identifier" ? node.name : getStringValue(node);
}

/** Returns the alias under which `name` is imported, or else `name`. */
export function getLocalName(nodes: Node[], name: string): string {
  const specifiers = nodes.filter((node) => node.type === "ImportSpecifier");
  return specifiers.find(({ imported }) => getName(imported) === name)?.local.name ?? name;
}

/** Finds the calls of the function or method `name`. */
export function findCalls(source: string, name: string): CallExpression[] {
  return listNodes(source, name)
    .filter((node) => node.type === "CallExpression")
    .filter(({ callee }) => getName(callee) === name);
}

export function hasIdentifier(source: string, name: string): boolean {
  return listNodes(source, name).some((node) => node.type === "Identifier" && node.name === name);
}

export function hasStringLiteral(source: string, value: string): boolean {
  return listNodes(source, value).some((node) => getStringValue(node) === value);
}
