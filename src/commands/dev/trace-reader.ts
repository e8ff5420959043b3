import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { TraceEvent } from "../../dev/trace/events.ts";
import { getTracePaths } from "../../fs/dev-directory.ts";
import { getErrorCode } from "../../util/errors.ts";
import { isJsonObject, parseJson } from "../../util/json.ts";

const FILE_ID_BYTES = 256;

/** Returns a function that reads each event once, while launchers append to the trace and rotate it. */
export function createTraceReader(root: string): () => TraceEvent[] {
  /** By the start of each file's first line, as a rotation changes its name. */
  const offsets = new Map<string, number>();

  function readNewLines(path: string): string[] {
    let descriptor: number;
    try {
      descriptor = openSync(path, "r");
    } catch (error) {
      if (getErrorCode(error) === "ENOENT") return [];
      throw error;
    }
    using _ = { [Symbol.dispose]: () => closeSync(descriptor) };
    const readBytes = (position: number, length: number): Buffer => {
      const buffer = Buffer.alloc(Math.max(length, 0));
      return buffer.subarray(0, readSync(descriptor, buffer, { position }));
    };
    const [fileId = ""] = readBytes(0, FILE_ID_BYTES).toString().split("\n");
    const offset = offsets.get(fileId) ?? 0;
    const bytes = readBytes(offset, fstatSync(descriptor).size - offset);
    const end = bytes.lastIndexOf("\n") + 1;
    if (end > 0) offsets.set(fileId, offset + end);
    return bytes.toString("utf8", 0, end).split("\n");
  }

  return () => {
    const lines = getTracePaths(root).flatMap(readNewLines);
    for (const fileId of [...offsets.keys()].slice(0, -4)) offsets.delete(fileId);
    return lines.map(parseJson).filter((event): event is TraceEvent => isJsonObject(event));
  };
}
