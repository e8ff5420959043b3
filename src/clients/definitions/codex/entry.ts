import {
  getObjectAt,
  getValueAt,
  isJsonObject,
  isStringArray,
  type JsonObject,
  omitKeys,
} from "../../../util/json.ts";
import type { EntryMerger } from "../../client.ts";
import { omitKeysWhere, toArray } from "../shared/standard-entry.ts";
import { createEnumType, type FieldTypes, findTypeError } from "../shared/validation.ts";

const isNonNegative = (value: unknown): boolean => typeof value === "number" && value >= 0;

const isVariable = (item: unknown): boolean =>
  typeof item === "string" ||
  !findTypeError(item, { name: "string", source: createEnumType("local", "remote") }, "name");

const LOCAL: FieldTypes = {
  command: "string",
  args: "stringArray",
  env: "stringRecord",
  env_vars: ["a list of names", (value) => Array.isArray(value) && value.every(isVariable)],
  cwd: "string",
};

const REMOTE: FieldTypes = {
  url: "string",
  bearer_token_env_var: "string",
  http_headers: "stringRecord",
  env_http_headers: "stringRecord",
  http_headers_helper: "string",
  http_headers_helper_env_vars: "stringArray",
  auth: createEnumType("oauth", "chatgpt", "ema_auth"),
  oauth: "object",
  oauth_resource: "string",
};

const COMMON: FieldTypes = {
  name: "string",
  enabled: "boolean",
  required: "boolean",
  supports_parallel_tool_calls: "boolean",
  startup_timeout_sec: ["a number of seconds", isNonNegative],
  startup_timeout_ms: ["a non-negative integer", (ms) => Number.isInteger(ms) && isNonNegative(ms)],
  tool_timeout_sec: ["a number of seconds", isNonNegative],
  default_tools_approval_mode: createEnumType("auto", "prompt", "writes", "approve"),
  enabled_tools: "stringArray",
  disabled_tools: "stringArray",
  scopes: "stringArray",
  tools: "object",
};

/** Codex validates an entry after merging all files, and ignores unknown fields. */
export function findEntryError(entry: JsonObject): string | undefined {
  if ("command" in entry && "url" in entry) return 'it has both a "command" and a "url"';
  if (!("command" in entry || "url" in entry)) return 'it needs a "command" or a "url"';
  if ("bearer_token" in entry) return 'it accepts "bearer_token_env_var", but not "bearer_token"';
  const [types, otherTypes, kind] =
    "command" in entry ? [LOCAL, REMOTE, "command"] : [REMOTE, LOCAL, "url"];
  const conflict = Object.keys(otherTypes).find((field) => field in entry);
  if (conflict) return `"${conflict}" is not allowed with a "${kind}"`;
  return findTypeError(entry, { ...types, ...COMMON });
}

/** The names in `env_vars`, whose items are strings or tables. */
export const getForwardedVariables = (entry: JsonObject): string[] =>
  toArray(entry.env_vars).map((item) => String(getValueAt(item, ["name"]) ?? item));

export function omitHeaders<Value>(
  headers: Record<string, Value>,
  names: string[],
): Record<string, Value> {
  return omitKeysWhere(headers, (key) => names.some((n) => n.toLowerCase() === key.toLowerCase()));
}

/** References and values have separate fields, so setting one must remove the other. */
export function updateEntry(entry: JsonObject, fields: JsonObject, merge: EntryMerger): JsonObject {
  const { env, http_headers: headers, env_http_headers: envHeaders } = entry;
  const valueNames = Object.keys(getObjectAt(fields, ["http_headers"]));
  const referenceNames = Object.keys(getObjectAt(fields, ["env_http_headers"]));
  if (fields.bearer_token_env_var !== undefined) referenceNames.push("Authorization");
  const base = { ...entry };
  if (isJsonObject(env) && isStringArray(fields.env_vars))
    base.env = omitKeys(env, fields.env_vars);
  if (isJsonObject(headers)) base.http_headers = omitHeaders(headers, referenceNames);
  if (isJsonObject(envHeaders)) base.env_http_headers = omitHeaders(envHeaders, valueNames);
  const setsToken = valueNames.some((name) => name.toLowerCase() === "authorization");
  return merge(base, fields, setsToken ? ["bearer_token_env_var"] : []);
}
