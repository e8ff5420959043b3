import { isDeepStrictEqual } from "node:util";

export type JsonObject = Record<string, unknown>;
export type KeyPath = readonly string[];

export function isJsonObject(value: unknown): value is JsonObject {
  return (
    typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date)
  );
}

export function isStringArray(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

export function isStringRecord(value: unknown): value is Record<string, string> {
  return isJsonObject(value) && isStringArray(Object.values(value));
}

export function getValueAt(data: unknown, path: KeyPath): unknown {
  return path.reduce(
    (parent, key) => (isJsonObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined),
    data,
  );
}

export function getObjectAt(data: unknown, path: KeyPath): JsonObject {
  const value = getValueAt(data, path);
  return isJsonObject(value) ? value : {};
}

export function mapValues<In, Out>(
  object: Record<string, In>,
  convert: (value: In, key: string) => Out,
): Record<string, Out> {
  return Object.fromEntries(Object.entries(object).map(([key, v]) => [key, convert(v, key)]));
}

export function omitKeys<T>(object: Record<string, T>, keys: KeyPath): Record<string, T> {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

/** Omits undefined and `{}` values, so that an entry has no `"env": {}`. */
export function omitEmptyValues(object: JsonObject): JsonObject {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || (isJsonObject(value) && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(object).filter(([, value]) => !isEmpty(value)));
}

/** Ignores prototypes, as the JSONC and TOML parsers return different ones. */
export function isDeepEqual(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(a, b, { skipPrototype: true });
}

/** The nesting limit for a config or a server's message, as the code that walks them recurses. */
export const MAX_DEPTH = 256;

export function exceedsDepth(value: unknown, maxDepth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return maxDepth === 0 || Object.values(value).some((item) => exceedsDepth(item, maxDepth - 1));
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
