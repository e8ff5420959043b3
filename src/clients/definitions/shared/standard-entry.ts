import { isJsonObject, type JsonObject, mapValues, omitEmptyValues } from "../../../util/json.ts";
import type { ServerConfig } from "../../../util/server-config.ts";
import type { Client } from "../../client.ts";

// The standard entry has `command`, `args` and `env`, or `url` and `headers`.

interface EntryOptions {
  /** The value of the "type" field for each kind of server. */
  types?: { local?: string; remote?: string };
  urlField?: string;
  /** The value of the "timeout" field, in the client's unit. */
  timeout?: unknown;
}

export function encodeStandardEntry(server: ServerConfig, options: EntryOptions = {}): JsonObject {
  const { types, urlField = "url", timeout } = options;
  const { kind, ...local } = server;
  const fields = kind === "local" ? local : { [urlField]: server.url, headers: server.headers };
  return omitEmptyValues({ type: types?.[kind], ...fields, timeout });
}

export function decodeStandardEntry(entry: JsonObject): ServerConfig | undefined {
  const { command, cwd, url } = entry;
  if (typeof command === "string") {
    const [args, env] = [toArray(entry.args).map(String), toStringRecord(entry.env)];
    return { kind: "local", command, args, env, ...(typeof cwd === "string" && { cwd }) };
  }
  if (typeof url !== "string") return undefined;
  return { kind: "remote", url, headers: toStringRecord(entry.headers) };
}

export const setTransportType: Client["setTransport"] = (entry, type) => ({
  advice: `Set "type" to "${type}".`,
  entry: { ...entry, type },
});

/** Merges objects recursively. Any other value in `higher` replaces the one in `lower`. */
export function mergeDeep(lower: JsonObject, higher: JsonObject): JsonObject {
  const merged = mapValues(higher, (value, key) =>
    isJsonObject(lower[key]) && isJsonObject(value) ? mergeDeep(lower[key], value) : value,
  );
  return { ...lower, ...merged };
}

export function omitKeysWhere<Value>(
  record: Record<string, Value>,
  shouldOmit: (key: string, value: Value) => boolean,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).filter((entry) => !shouldOmit(...entry)));
}

export const toMilliseconds = (seconds?: number): number | undefined => seconds && seconds * 1000;

export const toPositiveNumber = (value: unknown, fallback: number): number =>
  typeof value === "number" && value > 0 ? value : fallback;

export const toArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const toStringRecord = (value: unknown): Record<string, string> =>
  isJsonObject(value) ? mapValues(value, String) : {};
