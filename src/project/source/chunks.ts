import { crc32 } from "node:zlib";
import type { Node } from "@babel/types";
import { parseJson } from "../../util/json.ts";
import { isCodeFile } from "./files.ts";
import { getChildNodes, getEnd, getStart, parseCode } from "./parse.ts";

/** A segment of a file. Chunks with equal keys differ at most in formatting. */
export interface Chunk {
  text: string;
  key: string;
}

const BLOCK_TYPES = ["Program", "BlockStatement", "ClassBody", "TSInterfaceBody"];
const FORMATTING_FIELDS = ["start", "end", "shorthand"];

export function splitIntoLines(text: string): Chunk[] {
  return text.split(/(?<=\n)/).map((line) => ({ text: line, key: line }));
}

/**
 * Splits code before each statement, comment and block end. The boundaries and keys do not depend
 * on quotes, semicolons, brackets and line breaks.
 */
export function splitIntoStatements(source: string): Chunk[] | undefined {
  const file = parseCode(source);
  if (!file) return undefined;
  const markers: { offset: number; key: string; isBoundary: boolean }[] = [];
  const visit = (node: Node, depth: number, isBoundary: boolean): void => {
    if (node.type === "EmptyStatement") return;
    const isBlock = BLOCK_TYPES.includes(node.type);
    if (depth > 0)
      markers.push({ offset: getStart(node), key: `${depth} ${serializeNode(node)}`, isBoundary });
    for (const child of getChildNodes(node)) visit(child, depth + 1, isBlock);
    if (isBlock && depth > 0)
      markers.push({ offset: getEnd(node) - 1, key: `${depth} }`, isBoundary: true });
  };
  visit(file.program, 0, false);
  for (const comment of file.comments ?? [])
    markers.push({
      offset: getStart(comment),
      key: comment.value.replace(/\s+/g, " "),
      isBoundary: true,
    });

  const chunks = [{ start: 0, key: "" }];
  for (const { offset, key, isBoundary } of markers.sort((a, b) => a.offset - b.offset)) {
    const last = chunks.at(-1);
    if (isBoundary || !last) chunks.push({ start: findWhitespaceStart(source, offset), key });
    else last.key += `\n${key}`;
  }
  chunks.push({ start: findWhitespaceStart(source, source.length), key: "the end" });
  return chunks.map(({ start, key }, index) => ({
    key,
    text: source.slice(start, chunks[index + 1]?.start),
  }));
}

/** Serializes a node's scalar fields, such as its type, name, value and operator. */
function serializeNode(node: Node): string {
  if (node.type === "TemplateElement") return node.value.raw;
  const fields = Object.entries(node).filter(
    ([name, value]) => typeof value !== "object" && !FORMATTING_FIELDS.includes(name),
  );
  return JSON.stringify(fields, (_, value) => (typeof value === "bigint" ? `${value}n` : value));
}

function findWhitespaceStart(source: string, offset: number): number {
  let start = offset;
  while (start > 0 && /\s/.test(source.charAt(start - 1))) start--;
  return start;
}

/** Strips the BOM and converts CRLF to LF. */
export function normalizeText(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

/** Equal for two versions of a file that differ only in formatting or line endings. */
function toCanonicalForm(path: string, text: string): string {
  const normalized = normalizeText(text);
  const keys = isCodeFile(path)
    ? splitIntoStatements(normalized)?.map(({ key }) => key)
    : undefined;
  const data = keys ?? (path.endsWith(".json") ? parseJson(normalized) : undefined);
  if (data !== undefined) return JSON.stringify(data);
  // Markdown tables are padded with dashes, and YAML takes either quote.
  return normalized.replace(/\s|(?<=-)-/g, "").replaceAll("'", '"');
}

export function hashContent(path: string, text: string): string {
  return crc32(toCanonicalForm(path, text)).toString(16);
}

export function isSameContent(path: string, a: string, b: string): boolean {
  return (
    normalizeText(a) === normalizeText(b) || toCanonicalForm(path, a) === toCanonicalForm(path, b)
  );
}
