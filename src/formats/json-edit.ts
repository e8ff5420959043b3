import { getValueAt, isDeepEqual, isJsonObject, type KeyPath } from "../util/json.ts";
import { detectLineEnding, getIndentation, getLineNumber, spliceText } from "../util/text.ts";
import { FormatError } from "./format.ts";
import { getRootOffset, type Member, type Outline, parseOutline } from "./json-outline.ts";
import { getLineEndingAt, removeRange } from "./line-endings.ts";

export interface JsonCodec {
  parse(text: string): unknown;
  /** Prints a string, number, boolean or null. */
  print(value: unknown): string;
}

/** The file's formatting, which inserted text follows. */
interface Style extends JsonCodec {
  lineEnd: string;
  indentUnit: string;
}

/** Edits valid JSONC by splicing text. Adding a member and removing it restores every byte. */
export function editJson(text: string, path: KeyPath, value: unknown, codec: JsonCodec): string {
  const lineEnd = detectLineEnding(text);
  const style = { ...codec, lineEnd, indentUnit: /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  " };
  const root = getRootOffset(text);
  if (root < text.length) return setPath(text, root, path, value, style);
  const separator = /(^\uFEFF?|\n)$/.test(text) ? "" : lineEnd;
  return text + separator + printValue(nestValue(path, value), "", style) + lineEnd;
}

export function hoistComments(text: string, path: KeyPath): string {
  const member = path.reduce<Member | undefined>(
    (parent, key) =>
      parent && parseOutline(text, parent.valueStart).members.find((child) => child.key === key),
    { key: undefined, start: 0, valueStart: getRootOffset(text), end: text.length },
  );
  if (!member) return text;
  const tokens =
    text.slice(member.start, member.end).match(/"(?:\\.|[^"\\])*"|\/\/.*|\/\*[\s\S]*?\*\//g) ?? [];
  const newline = getLineEndingAt(text, member.start) + getIndentation(text, member.start);
  const lines = tokens.filter((token) => token.startsWith("/")).map((comment) => comment + newline);
  return spliceText(text, member.start, member.start, lines.join(""));
}

function setPath(text: string, open: number, path: KeyPath, value: unknown, style: Style): string {
  const [key = "", ...rest] = path;
  const object = parseOutline(text, open);
  const [member, duplicate] = object.members.filter((candidate) => candidate.key === key);
  if (duplicate) {
    const cause = `duplicate key "${key}", of which clients read only one`;
    throw new FormatError(cause, getLineNumber(text, duplicate.start));
  }
  if (!member && value === undefined) return text;
  if (!member) return insertMember(text, object, key, nestValue(rest, value), style);
  if (rest.length === 0 && value === undefined) return removeMember(text, object, member);
  if (rest.length === 0) return patchValue(text, member, value, style);
  if (text[member.valueStart] !== "{")
    throw new FormatError(`"${key}" must be an object`, getLineNumber(text, member.start));
  return setPath(text, member.valueStart, rest, value, style);
}

/** Changes only the parts of a value that differ, to preserve the comments inside it. */
function patchValue(text: string, member: Member, value: unknown, style: Style): string {
  const { valueStart, end } = member;
  const current = style.parse(text.slice(valueStart, end));
  if (isDeepEqual(current, value)) return text;
  let edited = text;
  if (isJsonObject(current) && isJsonObject(value)) {
    for (const key of Object.keys({ ...value, ...current })) {
      const item = getValueAt(value, [key]);
      if (isDeepEqual(getValueAt(current, [key]), item)) continue;
      edited = setPath(edited, valueStart, [key], item, style);
    }
    return edited;
  }
  if (Array.isArray(current) && Array.isArray(value)) {
    for (let index = 0; index < Math.max(current.length, value.length); index++) {
      const array = parseOutline(edited, valueStart);
      const item = array.members[Math.min(index, value.length)];
      if (!item) edited = insertMember(edited, array, undefined, value[index], style);
      else if (index < value.length) edited = patchValue(edited, item, value[index], style);
      else edited = removeMember(edited, array, item);
    }
    return edited;
  }
  const lineEnd = getLineEndingAt(text, valueStart);
  const printed = printValue(value, getIndentation(text, valueStart), { ...style, lineEnd });
  return spliceText(text, valueStart, end, printed);
}

/** Appends a member after any trailing comments, so that those stay next to their subject. */
function insertMember(
  text: string,
  { open, close, members }: Outline,
  key: string | undefined,
  value: unknown,
  fileStyle: Style,
): string {
  const inner = text.slice(open + 1, close);
  const offset = open + 1 + inner.trimEnd().length;
  const style = { ...fileStyle, lineEnd: getLineEndingAt(text, offset) };
  const label = key === undefined ? "" : `${style.print(key)}: `;
  const last = members.at(-1);
  const outerIndent = getIndentation(text, open);
  const lastStartsLine = last && /\n[ \t]*$/.test(text.slice(open, last.start).slice(-200));
  const indent = lastStartsLine ? getIndentation(text, last.start) : outerIndent + style.indentUnit;
  const ownLine = style.lineEnd + indent + label + printValue(value, indent, style);

  if (inner.trim() === "" && key !== undefined)
    return spliceText(text, offset, offset, ownLine + style.lineEnd + outerIndent);
  const isMultiline = lastStartsLine || text.slice(offset, close).includes("\n");
  const added = isMultiline
    ? ownLine
    : `${offset > open + 1 ? " " : ""}${label}${printValue(value, undefined, style)}`;
  if (!last) return spliceText(text, offset, offset, added);
  if (last.comma !== undefined) return spliceText(text, offset, offset, `${added},`);
  return spliceText(spliceText(text, offset, offset, added), last.end, last.end, ",");
}

/** The inverse of `insertMember`. Comments outside the member are preserved. */
function removeMember(text: string, { open, close, members }: Outline, member: Member): string {
  const before = text.slice(members[members.indexOf(member) - 1]?.end ?? open + 1, member.start);
  const { comma } = member;
  const rest = comma === undefined ? text : spliceText(text, comma, comma + 1);
  const after = rest.slice(member.end, comma === undefined ? close : close - 1);

  const lineStart = /\r?\n[ \t]*$/.exec(before)?.[0];
  const endsLine = /^[ \t]*\r?\n/.test(after);
  const isLast = after.trim() === "";
  // Joining two lines must not move anything into a line comment.
  const followsComment = /\/\/.*\r?\n[ \t]*$/.test(
    before.replace(/\/\/.*|(\/\*[\s\S]*?\*\/)/g, (comment, block) => (block ? "" : comment)),
  );
  let [start, end] = [member.start, member.end];
  if (lineStart && (endsLine || (isLast && !followsComment))) start -= lineStart.length;
  else if (!lineStart && (endsLine || isLast)) start -= before.endsWith(" ") ? 1 : 0;
  else end += /^[ \t]*/.exec(after)?.[0].length ?? 0;

  const closingLine = getLineEndingAt(text, member.end) + getIndentation(text, open);
  if (start === open + 1 && isLast && after.startsWith(closingLine)) end += closingLine.length;

  const edited = removeRange(rest, start, end);
  const lastComma = comma === undefined ? members.at(-2)?.comma : undefined;
  return lastComma === undefined ? edited : spliceText(edited, lastComma, lastComma + 1);
}

/** Prints objects with one member per line, or on a single line if `indent` is undefined. */
function printValue(value: unknown, indent: string | undefined, style: Style): string {
  const inner = indent === undefined ? undefined : indent + style.indentUnit;
  const printLines = (items: string[]): string =>
    items.map((item) => style.lineEnd + inner + item).join(",") + style.lineEnd + indent;
  if (Array.isArray(value)) {
    const isMultiline = indent !== undefined && value.some(isJsonObject);
    const items = value.map((item) => printValue(item, isMultiline ? inner : indent, style));
    return `[${isMultiline ? printLines(items) : items.join(", ")}]`;
  }
  if (!isJsonObject(value)) return style.print(value);
  const members = Object.entries(value).map(
    ([key, item]) => `${style.print(key)}: ${printValue(item, inner, style)}`,
  );
  if (members.length === 0) return "{}";
  return indent === undefined ? `{ ${members.join(", ")} }` : `{${printLines(members)}}`;
}

function nestValue(path: KeyPath, value: unknown): unknown {
  return path.reduceRight((child, key) => ({ [key]: child }), value);
}
