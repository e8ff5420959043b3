import { getObjectAt, isJsonObject, type JsonObject, omitEmptyValues } from "../../../util/json.ts";
import type { Client, ConfigSource } from "../../client.ts";
import {
  createEnumType,
  type FieldTypes,
  findTypeError,
  toEntryError,
} from "../shared/validation.ts";

// Version 1 has a flat shape with `enabled`, and version 2 a nested shape with `disabled`. Each
// version reads both shapes, with different rules.

type EntryRules = Pick<Client, "parseEntry" | "validateEntry">;

export const isNested = (source: ConfigSource): boolean => source.key.length > 1;

/** With `enabled`, an invalid entry is accepted as a toggle for a server defined elsewhere. */
export const isToggle = (entry: unknown): boolean =>
  isJsonObject(entry) && typeof entry.enabled === "boolean";

const LOCAL: FieldTypes = { command: "stringArray", cwd: "string", environment: "stringRecord" };
const REMOTE: FieldTypes = {
  url: "string",
  headers: "stringRecord",
  oauth: ["an object or false", (value) => value === false || isJsonObject(value)],
};
const TIMEOUTS: FieldTypes = {
  startup: "positiveInteger",
  catalog: "positiveInteger",
  execution: "positiveInteger",
};
export const FLAT: FieldTypes = { enabled: "boolean", timeout: "positiveInteger" };
const NESTED: FieldTypes = {
  disabled: "boolean",
  codemode: "boolean",
  timeout: [
    'an object of "startup", "catalog" and "execution"',
    (v) => !findTypeError(v, TIMEOUTS),
  ],
};

/** Validates the fields of the entry's type, and then those in `options`. */
export function findEntryError(
  entry: unknown,
  options: FieldTypes,
  local = LOCAL,
): string | undefined {
  if (!isJsonObject(entry)) return "it must be an object";
  if (entry.type === "local") return findTypeError(entry, { ...local, ...options }, "command");
  if (entry.type === "remote") return findTypeError(entry, { ...REMOTE, ...options }, "url");
  return 'it needs "type": "local" with "command" as one list, or "type": "remote" with a "url"';
}

/** Before merging, it drops the fields that do not belong to the entry's type. */
export function pickKnownFields(entry: JsonObject, options: string[]): JsonObject {
  const names = ["type", ...Object.keys(entry.type === "local" ? LOCAL : REMOTE), ...options];
  return omitEmptyValues(Object.fromEntries(names.map((name) => [name, entry[name]])));
}

/** Version 1 converts a valid entry of the nested shape to the flat shape. */
function flattenEntry(raw: unknown, source: ConfigSource): unknown {
  if (!isJsonObject(raw)) return isNested(source) ? undefined : raw;
  const hasNestedShape = isNested(source)
    ? !isToggle(raw) || "disabled" in raw
    : "disabled" in raw || "codemode" in raw || typeof raw.timeout === "object";
  if (!hasNestedShape) return raw;
  if (findEntryError(raw, NESTED)) return isNested(source) ? undefined : raw;
  const { startup, catalog, execution } = getObjectAt(raw, ["timeout"]);
  const timeout = startup === undefined && catalog === execution ? catalog : undefined;
  const { enabled = raw.disabled !== true } = raw;
  return { ...raw, enabled, timeout };
}

export const version1Rules: EntryRules = {
  parseEntry(raw, source) {
    const entry = flattenEntry(raw, source);
    if (entry === undefined) return undefined;
    if (!isJsonObject(entry)) return {};
    if (!findEntryError(entry, FLAT)) return pickKnownFields(entry, ["enabled", "timeout"]);
    return isToggle(entry) ? { enabled: entry.enabled } : entry;
  },
  // It validates each file separately, before merging.
  validateEntry(raw, _, source) {
    const entry = flattenEntry(raw, source);
    if (entry === undefined) return toEntryError(findEntryError(raw, NESTED));
    const cause = findEntryError(entry, FLAT);
    if (!isJsonObject(entry) || !isToggle(entry)) return toEntryError(cause, "invalid-config");
    return toEntryError(cause, "command" in entry || "url" in entry ? "invalid-entry" : "skipped");
  },
};

function findVersion2Error(raw: unknown, source: ConfigSource): string | undefined {
  if (!isNested(source)) return findEntryError(raw, { ...FLAT, codemode: "boolean" });
  const types: FieldTypes = { ...NESTED, protocol: createEnumType("legacy", "auto", "2026-07-28") };
  if (isJsonObject(raw) && typeof raw.timeout === "number") types.timeout = "positiveInteger";
  return findEntryError(raw, types);
}

/** Version 2 skips an invalid entry, and has no toggle for an entry of another file. */
export const version2Rules: EntryRules = {
  parseEntry(raw, source) {
    if (!isJsonObject(raw) || findVersion2Error(raw, source)) return undefined;
    return pickKnownFields(raw, [isNested(source) ? "disabled" : "enabled", "timeout"]);
  },
  validateEntry: (raw, _, source) => toEntryError(findVersion2Error(raw, source)),
};
