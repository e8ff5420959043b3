import type { Readable } from "node:stream";

/**
 * Calls `onLine` for each line of `stream`, or with a placeholder for a line over `maxLength`.
 * readline has no length limit and also splits at U+2028, which JSON text may contain.
 */
export function readLines(
  stream: Readable,
  onLine: (line: string) => void,
  { separator = /\n/, maxLength = Infinity } = {},
): void {
  const placeholder = `[Omitted a line longer than ${maxLength / 1024} kB.]`;
  let pending: string | undefined = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    for (const [index, piece] of chunk.split(separator).entries()) {
      if (index > 0) {
        onLine(pending ?? placeholder);
        pending = "";
      }
      if (pending !== undefined)
        pending = pending.length + piece.length > maxLength ? undefined : pending + piece;
    }
  });
  stream.on("end", () => pending !== "" && onLine(pending ?? placeholder));
}
