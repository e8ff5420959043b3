import type { AST } from "toml-eslint-parser";
import type { JsonObject, KeyPath } from "../util/json.ts";
import { getValueAt, isDeepEqual, isJsonObject } from "../util/json.ts";
import { detectLineEnding, getIndentation, spliceText } from "../util/text.ts";
import { type Format, FormatError } from "./format.ts";
import { getLineEndingAt, removeRange } from "./line-endings.ts";

/** Evaluating the parser takes 3 ms, and most runs read no TOML. */
const loadParser = (): typeof import("toml-eslint-parser") => require("toml-eslint-parser");

type Container = AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable;

/** The syntax nodes, each with the full key path that it defines. */
interface NodeIndex {
  containers: { node: Container; path: KeyPath }[];
  pairs: { node: AST.TOMLKeyValue; path: KeyPath }[];
}

/** A table can be written with a header, with dotted keys or inline. Edits keep that syntax. */
export const toml: Format = {
  parse: (text) => loadParser().getStaticTOMLValue(parseProgram(text)) as JsonObject,
  hoistComments(text: string, path: KeyPath): string {
    const program = parseProgram(text);
    const { containers, pairs } = indexNodes(program);
    const ranges = [...containers, ...pairs]
      .filter((item) => hasPrefix(item.path, path))
      .map(({ node }) => node.range);
    const inside = program.comments.filter(({ range: [offset] }) =>
      ranges.some(([start, end]) => offset > start && offset < findLineEnd(text, end)),
    );
    const offset = text.lastIndexOf("\n", Math.min(...ranges.map(([start]) => start))) + 1;
    const lines = inside.map(({ range }) => text.slice(...range) + detectLineEnding(text));
    return spliceText(text, offset, offset, lines.join(""));
  },
  edit: (text, path, value) => patchValue(text, path, getValueAt(toml.parse(text), path), value),
};

function parseProgram(text: string): AST.TOMLProgram {
  try {
    return loadParser().parseTOML(text.replace(/^\uFEFF/, " "), { tomlVersion: "1.1" });
  } catch (error) {
    if (!(error instanceof loadParser().ParseError)) throw error;
    throw new FormatError(`not valid TOML (${error.message.toLowerCase()})`, error.lineNumber);
  }
}

function patchValue(text: string, path: KeyPath, current: unknown, value: unknown): string {
  if (isDeepEqual(current, value)) return text;
  if (isJsonObject(current) && isJsonObject(value)) {
    return Object.keys({ ...value, ...current }).reduce(
      (edited, key) =>
        patchValue(edited, [...path, key], getValueAt(current, [key]), getValueAt(value, [key])),
      text,
    );
  }
  if (value === undefined) return removePath(text, path);

  const { containers, pairs } = indexNodes(parseProgram(text));
  const pair = pairs.find((candidate) => isDeepEqual(candidate.path, path))?.node;
  if (pair?.value.type === "TOMLArray" && Array.isArray(value))
    return patchArray(text, pair.value, value);
  if (pair) return spliceText(text, ...pair.value.range, printValue(value));
  const scalar = pairs.find(
    (other) => hasPrefix(path, other.path) && other.node.value.type !== "TOMLInlineTable",
  );
  if (scalar)
    throw new FormatError(`"${scalar.path.join(".")}" must be a table`, scalar.node.loc.start.line);

  const parent = path.slice(0, -1);
  const table = containers.findLast(
    ({ node, path: prefix }) =>
      hasPrefix(parent, prefix) &&
      (node.type === "TOMLInlineTable" ||
        prefix.length === parent.length ||
        pairs.some((other) => other.node.parent === node && hasPrefix(other.path, parent))),
  );
  const isNewServer = isJsonObject(value) && path.length <= 2;
  if (isNewServer && table?.node.type !== "TOMLInlineTable") return appendTable(text, path, value);
  if (!table) return appendTable(text, parent, { [path.at(-1) ?? ""]: value });
  return insertPair(text, table.node, printPair(path.slice(table.path.length), value));
}

function indexNodes(program: AST.TOMLProgram): NodeIndex {
  const { containers, pairs }: NodeIndex = { containers: [], pairs: [] };
  const visitTable = (container: Container, base: KeyPath): void => {
    containers.push({ node: container, path: base });
    for (const node of container.body) {
      const path = [...base, ...loadParser().getStaticTOMLValue(node.key)];
      if (node.type === "TOMLKeyValue") pairs.push({ node, path });
      if (node.type === "TOMLTable") visitTable(node, path);
      else if (node.value.type === "TOMLInlineTable") visitTable(node.value, path);
    }
  };
  visitTable(program.body[0], []);
  return { containers, pairs };
}

/** Changes an array item by item, to preserve the comments between its items. */
function patchArray(text: string, { elements, range }: AST.TOMLArray, values: unknown[]): string {
  const last = elements.at(-1);
  const isMultiline = last && text.slice(...range).includes("\n");
  if (!isMultiline) return spliceText(text, ...range, printValue(values));
  const leading = getLineEndingAt(text, last.range[1]) + getIndentation(text, last.range[0]);
  return elements.reduceRight((edited, element, index) => {
    const [start, end] = element.range;
    const items = values.slice(index, element === last ? undefined : index + 1);
    if (isDeepEqual([loadParser().getStaticTOMLValue(element)], items)) return edited;
    if (items.length > 0)
      return spliceText(edited, start, end, items.map(printValue).join(`,${leading}`));
    const rest = edited.slice(end).replace(/^((?:\s|#[^\n]*\n)*),/, "$1");
    const before = edited.slice(0, start);
    const kept = /^[ \t]*\r?\n/.test(rest) ? before.replace(/\r?\n[ \t]*$/, "") : before;
    return removeRange(before + rest, kept.length, start);
  }, text);
}

function appendTable(text: string, path: KeyPath, table: JsonObject): string {
  const lineEnd = detectLineEnding(text);
  const pairs = Object.entries(table).map(([key, value]) => printPair([key], value));
  const block = [`[${printKey(path)}]`, ...pairs].join(lineEnd);
  if (/^\uFEFF?$/.test(text)) return text + block + lineEnd;
  return text.endsWith("\n") ? text + lineEnd + block + lineEnd : text + lineEnd + lineEnd + block;
}

function insertPair(text: string, container: Container, pair: string): string {
  const last = container.body.findLast((node) => node.type === "TOMLKeyValue");
  if (container.type === "TOMLInlineTable") {
    const offset = last ? last.range[1] : container.range[0] + 1;
    return spliceText(text, offset, offset, last ? `, ${pair}` : pair);
  }
  const [start, end] = (last ?? container).range;
  const offset = findLineEnd(text, end);
  return spliceText(
    text,
    offset,
    offset,
    getLineEndingAt(text, offset) + getIndentation(text, start) + pair,
  );
}

/** Removes every table and pair under `path`, one at a time since each removal shifts the offsets. */
function removePath(text: string, path: KeyPath): string {
  const { containers, pairs } = indexNodes(parseProgram(text));
  const node = [...containers.filter(({ node }) => node.type === "TOMLTable"), ...pairs].find(
    (candidate) => hasPrefix(candidate.path, path),
  )?.node;
  if (!node) return text;
  const [start, end] = node.range;
  if (node.type === "TOMLKeyValue" && node.parent.type === "TOMLInlineTable") {
    const index = node.parent.body.indexOf(node);
    const [previous, next] = [node.parent.body[index - 1], node.parent.body[index + 1]];
    const [from, to] = previous ? [previous.range[1], end] : [start, next?.range[0] ?? end];
    return removePath(spliceText(text, from, to), path);
  }
  const leading = node.type === "TOMLTable" ? /(\r?\n){0,2}[ \t]*$/ : /(\r?\n)?[ \t]*$/;
  const before = text.slice(0, start).replace(leading, "");
  const lineEnd = findLineEnd(text, end);
  const isFirstLine = !text.slice(0, start).includes("\n");
  if (isFirstLine) return removePath(before + text.slice(lineEnd).replace(/^\r?\n/, ""), path);
  return removePath(removeRange(text, before.length, lineEnd), path);
}

function findLineEnd(text: string, offset: number): number {
  return offset + text.slice(offset).search(/\r?\n|$/);
}

function hasPrefix(path: KeyPath, prefix: KeyPath): boolean {
  return prefix.every((key, index) => path[index] === key);
}

function printKey(path: KeyPath): string {
  return path.map((key) => (/^[\w-]+$/.test(key) ? key : printValue(key))).join(".");
}

function printPair(path: KeyPath, value: unknown): string {
  return `${printKey(path)} = ${printValue(value)}`;
}

function printValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(printValue).join(", ")}]`;
  if (isJsonObject(value)) {
    const pairs = Object.entries(value).map(([key, item]) => printPair([key], item));
    return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "{}";
  }
  // A JSON string is a TOML basic string, except that TOML requires DEL to be escaped.
  return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
}
