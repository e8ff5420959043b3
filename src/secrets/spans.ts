import { unescape as decodePercent } from "node:querystring";
import { parseJson } from "../util/json.ts";

export const MASK = "***";

export interface Span {
  start: number;
  end: number;
  /** For a value that is masked only because any variable or header may be a secret. */
  isGuess?: boolean;
}

export function shiftSpans(spans: Span[], offset: number): Span[] {
  return spans.map((span) => ({ ...span, start: span.start + offset, end: span.end + offset }));
}

/** Overlapping spans are merged, so that masking one secret exposes no part of another. */
export function maskSpans(text: string, spans: Span[]): string {
  let masked = "";
  let position = -1;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start > position) masked += text.slice(Math.max(position, 0), start) + MASK;
    position = Math.max(position, end);
  }
  return masked + text.slice(Math.max(position, 0));
}

/** Returns the span of the last capture group that matched. The pattern needs the `d` flag. */
export function getGroupSpan({ indices }: RegExpExecArray): Span {
  const [start = 0, end = 0] = indices?.findLast(Boolean) ?? [];
  return { start, end };
}

export const ESCAPINGS = {
  percent: {
    pattern: /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi,
    decode: (sequence: string) => decodePercent(sequence),
  },
  backslash: {
    pattern: /\\(?:u[\da-fA-F]{4}|["'\\/nrt])/g,
    decode: (sequence: string) => (sequence === "\\'" ? "'" : String(parseJson(`"${sequence}"`))),
  },
};

/** Runs `find` on the decoded text, and maps its spans back to `text`. */
export function findInDecoded(
  text: string,
  { pattern, decode }: typeof ESCAPINGS.percent,
  find: (decoded: string) => Span[],
): Span[] {
  const spans = find(text.replace(pattern, decode));
  if (spans.length === 0) return [];
  const offsets: number[] = [];
  let position = 0;
  for (const { 0: sequence, index } of text.matchAll(pattern)) {
    while (position < index) offsets.push(position++);
    offsets.push(...Array<number>(decode(sequence).length).fill(index));
    position += sequence.length;
  }
  const getOffset = (index: number): number => offsets[index] ?? position + index - offsets.length;
  return spans.map(({ start, end }) => ({ start: getOffset(start), end: getOffset(end) }));
}
