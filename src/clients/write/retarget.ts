import type { Host } from "../../util/host.ts";
import { isJsonObject, type JsonObject, mapValues, omitKeys } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import type { Client, EntryMerger } from "../client.ts";
import { getPathDelimiter } from "../environment.ts";
import { hasMoved, isSameOrigin, isSameServer } from "../identity.ts";

/** Applies `updates` to an existing entry. `kept` and `dropped` name the user's other fields. */
export function retargetEntry(
  client: Client,
  existing: JsonObject,
  updates: JsonObject,
  { host, before, after }: { host: Host; before?: ServerConfig; after?: ServerConfig },
): { fields: JsonObject; kept: string[]; dropped: string[] } {
  const { kind, command, url, directory, variables, credentials } = client.fields;
  const staleKeys = [...command, ...url];
  if (before?.kind !== "local" || after?.kind !== "local") staleKeys.push(...kind);
  if (after?.kind !== "local") staleKeys.push(...directory, ...variables);
  if (!isSameServer(before, after) && !hasMoved(before, after)) staleKeys.push(...variables);
  if (!isSameOrigin(before, after)) staleKeys.push(...credentials);

  const kept = new Set<string>();
  const dropped = new Set<string>();
  const mergeFields: EntryMerger = (oldFields, newFields, extraStaleKeys = []) => {
    const remaining = omitKeys(oldFields, [...staleKeys, ...extraStaleKeys]);
    for (const key of Object.keys(omitKeys(oldFields, [...kind, ...command, ...url])))
      (Object.hasOwn(remaining, key) ? kept : dropped).add(key);
    const updated = mapValues(newFields, (value, key) =>
      (variables.includes(key) ? mergeVariables : mergeSettings)(remaining[key], value, host),
    );
    return { ...remaining, ...updated };
  };
  const fields =
    client.updateEntry?.(existing, updates, mergeFields) ?? mergeFields(existing, updates);
  return { fields, kept: [...kept], dropped: [...dropped] };
}

/** Variables are a list of names, or an object of values whose PATH entries are combined. */
function mergeVariables(base: unknown, update: unknown, host: Host): unknown {
  if (Array.isArray(base) && Array.isArray(update)) return [...new Set([...base, ...update])];
  if (!isJsonObject(base) || !isJsonObject(update)) return update;
  const variables = { ...base, ...update };
  if (typeof base.PATH !== "string" || typeof update.PATH !== "string") return variables;
  const delimiter = getPathDelimiter(host);
  const present = base.PATH.split(delimiter);
  const missing = update.PATH.split(delimiter).filter((directory) => !present.includes(directory));
  return { ...variables, PATH: [...missing, ...present].join(delimiter) };
}

/** Keys are compared case-insensitively, as header names require. */
function mergeSettings(base: unknown, update: unknown): unknown {
  if (!isJsonObject(base) || !isJsonObject(update)) return update;
  const names = Object.keys(update).map((name) => name.toLowerCase());
  const replaced = Object.keys(base).filter((name) => names.includes(name.toLowerCase()));
  return { ...omitKeys(base, replaced), ...update };
}
