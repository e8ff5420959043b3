import { detectLineEnding, spliceText } from "../util/text.ts";

// A file may mix line endings, so an edit uses the ending of the line that it changes.

/** The line ending after `offset`, or the file's first line ending if there is none. */
export function getLineEndingAt(text: string, offset: number): string {
  const index = text.indexOf("\n", offset);
  if (index === -1) return detectLineEnding(text);
  return text[index - 1] === "\r" ? "\r\n" : "\n";
}

/** Removes a range. If it spans whole lines, the preceding line keeps its line ending. */
export function removeRange(text: string, start: number, end: number): string {
  const lineEnding = /^\r?\n/.exec(text.slice(start, end))?.[0];
  if (!lineEnding) return spliceText(text, start, end);
  return text.slice(0, start) + text.slice(end).replace(/^([ \t]*)\r?\n/, `$1${lineEnding}`);
}
