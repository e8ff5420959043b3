import { parse } from "dotenv";
import type { Format } from "../../../formats/format.ts";
import { jsonc } from "../../../formats/json.ts";
import { lstatIfExists, readText } from "../../../fs/read.ts";
import { getValueAt, type JsonObject, type KeyPath } from "../../../util/json.ts";
import type { BlockReason } from "../../client.ts";

// Files that affect servers without defining any. Clients ignore such a file if it is unreadable.

function parseFile<Data>(path: string, parseText: (text: string) => Data): Data | undefined {
  try {
    // Reading a pipe could block forever.
    return parseText((lstatIfExists(path)?.isFile() && readText(path)) || "");
  } catch {
    return undefined;
  }
}

export const readSettings = (path: string, format: Format = jsonc): JsonObject =>
  parseFile(path, (text) => format.parse(text)) ?? {};

export const readEnvFile = (path: string): Record<string, string> => parseFile(path, parse) ?? {};

/** The value at `key` in the last of `files` that defines it. */
export const getSetting = (files: { data: JsonObject }[], key: KeyPath): unknown =>
  files.map(({ data }) => getValueAt(data, key)).findLast((value) => value !== undefined);

/** Compiles a pattern in which only the keys of `wildcards` are special characters. */
export function compileWildcardPattern(pattern: string, wildcards: Record<string, string>): RegExp {
  return new RegExp(`^${pattern.replace(/\W/g, (char) => wildcards[char] ?? `\\${char}`)}$`);
}

export function createUntrustedReason(directory: string, fix: string): BlockReason {
  return { cause: `${directory} is not a trusted directory`, fix, promptsUser: true };
}
