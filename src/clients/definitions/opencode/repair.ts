import { existsSync } from "node:fs";
import {
  isJsonObject,
  type JsonObject,
  mapValues,
  omitEmptyValues,
  omitKeys,
} from "../../../util/json.ts";
import type { EntryRepair } from "../../client.ts";
import { toStringRecord } from "../shared/standard-entry.ts";
import { findEntryError } from "./entry.ts";

/** Converts a standard entry, or a mix of both shapes, to OpenCode's shape. */
export function repairEntry(entry: JsonObject): EntryRepair | undefined {
  const { command, url, disabled, timeout } = entry;
  if (command === undefined && url === undefined) return undefined;
  if (entry.type === "remote" && !findEntryError(entry, {})) return undefined;
  const type = command === undefined ? "remote" : "local";
  const errors: string[] = [];
  if (entry.type !== type) errors.push(`"type" must be "${type}"`);
  if (typeof command === "string") errors.push('"command" must be a list');
  if ("args" in entry) errors.push('it drops "args", which belong in "command"');
  if ("env" in entry) errors.push('it drops "env", which it calls "environment"');
  const args = convertReferences(entry.args === undefined ? [] : entry.args);
  if (errors.length === 0 || !Array.isArray(args)) return undefined;

  const repaired = omitKeys(entry, ["args", "env", "disabled"]);
  repaired.type = type;
  repaired.headers = convertReferences(entry.headers);
  if (type === "local") {
    const prefix = args.length === 0 ? splitCommand(command) : [command].flat();
    repaired.command = [...prefix, ...args].map(String);
    const env = toStringRecord(convertReferences(entry.env));
    repaired.environment = { ...env, ...toStringRecord(entry.environment) };
  }
  if (disabled === true) repaired.enabled = false;
  // Other clients use seconds, and a timeout below one second is never intended.
  if (typeof timeout === "number" && timeout < 1000) repaired.timeout = timeout * 1000;
  return { cause: errors.join("; "), entry: omitEmptyValues(repaired) };
}

/** Splits a command line, unless it contains quotes or is the path of a file. */
function splitCommand(command: unknown): unknown[] {
  const isLine = typeof command === "string" && !/["'\\]/.test(command) && !existsSync(command);
  return isLine ? command.trim().split(/\s+/) : [command].flat();
}

/** Other clients use `${NAME}` or `${env:NAME}`, which OpenCode would pass as literal text. */
function convertReferences(value: unknown): unknown {
  if (typeof value === "string")
    return value.replace(/\$\{(?:env:)?([A-Z_][A-Z\d_]*)\}/g, "{env:$1}");
  if (Array.isArray(value)) return value.map(convertReferences);
  return isJsonObject(value) ? mapValues(value, convertReferences) : value;
}
