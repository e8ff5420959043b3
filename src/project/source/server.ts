import { capitalCase } from "change-case";
import type { PrimitiveKind } from "../primitive.ts";
import { listExports } from "./imports.ts";
import { findCalls, getLocalName, getName, getStringValue, listNodes } from "./parse.ts";

export function findRegisteredNames(kind: PrimitiveKind, source: string): string[] {
  return findCalls(source, `register${capitalCase(kind)}`).flatMap(
    ({ callee, arguments: [name] }) => ("property" in callee && getStringValue(name)) || [],
  );
}

/** Returns the one file that constructs an `McpServer`, preferring one that exports `createServer`. */
export function findServerFile(sources: Map<string, string>): string | undefined {
  const candidates = [...sources].filter(([, source]) => usesClass(source, "McpServer", false));
  const factories = candidates.filter(([, source]) => listExports(source).includes("createServer"));
  const [first, second] = factories.length > 0 ? factories : candidates;
  return second ? undefined : first?.[0];
}

/** Whether `source` constructs or extends `className`, under that name or an import alias. */
export function usesClass(source: string, className: string, includeExtends = true): boolean {
  // Every tool file imports the type, so the class name alone would exclude no file from parsing.
  const keyword = new RegExp(`(new|extends)\\s+${className}\\b|\\b${className}\\s+as\\s`);
  const nodes = listNodes(source, keyword);
  const localName = getLocalName(nodes, className);
  return nodes.some((node) => {
    const superClass = includeExtends && "superClass" in node ? node.superClass : undefined;
    return getName(node.type === "NewExpression" ? node.callee : superClass) === localName;
  });
}
