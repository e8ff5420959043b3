import type { Node } from "@babel/types";
import { spliceText } from "../../util/text.ts";
import { resolveModule, toModuleId } from "./imports.ts";
import { getDescendants, getEnd, getStart, parseCode } from "./parse.ts";

/**
 * The inverse of `insertRegistrations`: removes the import of each module, and the statements that
 * call its bindings. A module that the file uses in any other way is kept.
 */
export function removeRegistrations(
  path: string,
  source: string,
  modules: readonly string[],
): string {
  const program = parseCode(source)?.program;
  if (!program) return source;
  const ids = modules.map(toModuleId);
  const nodes = getDescendants(program);
  const statements = nodes.flatMap((node) =>
    node.type === "BlockStatement" || node.type === "Program" ? node.body : [],
  );

  const removals = program.body.flatMap((node): Node[] => {
    if (node.type !== "ImportDeclaration") return [];
    if (!ids.includes(resolveModule(path, node.source.value) ?? "")) return [];
    const names = node.specifiers.map(({ local }) => local.name);
    const isImported = (other: Node): boolean =>
      other.type === "Identifier" && names.includes(other.name);
    const calls = statements.filter(
      (statement) =>
        statement.type === "ExpressionStatement" &&
        statement.expression.type === "CallExpression" &&
        isImported(statement.expression.callee),
    );
    const useCount =
      nodes.filter(isImported).length - getDescendants(node).filter(isImported).length;
    return useCount === calls.length ? [node, ...calls] : [];
  });
  // In reverse order, so that earlier offsets stay valid.
  return removals.sort((a, b) => getStart(b) - getStart(a)).reduce(removeNode, source);
}

/** Also removes the line, if it contains nothing else. */
export function removeNode(source: string, node: Node): string {
  const [before, after] = [source.slice(0, getStart(node)), source.slice(getEnd(node))];
  const indentation = before.slice(before.lastIndexOf("\n") + 1);
  const lineEnd = /^[ \t]*(\r?\n|$)/.exec(after)?.[0];
  if (indentation.trim() === "" && lineEnd !== undefined)
    return spliceText(source, getStart(node) - indentation.length, getEnd(node) + lineEnd.length);
  return before.replace(/ $/, "") + after;
}
