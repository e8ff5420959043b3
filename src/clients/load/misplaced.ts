import { basename } from "node:path";
import { Document } from "../../formats/document.ts";
import { jsonc } from "../../formats/json.ts";
import { getObjectAt, isJsonObject, type JsonObject, type KeyPath } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import type { ConfigSource } from "../client.ts";
import { decodeStandardEntry } from "../definitions/shared/standard-entry.ts";
import type { Installation } from "./installation.ts";

/** Matches every client's key for its server map, as guides confuse them. */
const SERVER_KEY = /^(mcp|(mcp|context)?[-_]?servers?)$/i;

/** `isRead` is whether the client reads the file at all. */
type ConfigFile = Pick<ConfigSource, "path" | "scope"> & { isRead: boolean };

/** An entry in a file, or under a key, that its client does not read. */
export interface MisplacedEntry extends ConfigFile {
  key: KeyPath;
  name: string;
  serverConfig: ServerConfig;
}

export function findMisplacedEntries(installation: Installation): MisplacedEntry[] {
  const { client, location, plan, maps } = installation;
  const files = new Map<string, ConfigFile & { data: JsonObject }>();
  for (const { source, document } of maps) {
    const { path, scope } = source;
    files.getOrInsert(path, { path, scope, isRead: true, data: document.data });
  }
  const { host, projectDir, config } = location;
  for (const { path, scope } of config ? [] : (client.getUnreadFiles?.(host, projectDir) ?? [])) {
    try {
      if (!files.has(path))
        files.set(path, { path, scope, isRead: false, data: new Document(plan, path, jsonc).data });
    } catch {
      // A syntax error in a file that the client does not read has no effect.
    }
  }

  return [...files.values()].flatMap(({ data, ...file }) => {
    const validKeys = maps.flatMap(({ source }) =>
      source.path === file.path ? source.key[0] : [],
    );
    const keys = Object.keys(data)
      .filter((key) => SERVER_KEY.test(key) && !validKeys.includes(key))
      .map((key) => [key]);
    // In a general settings file, a "url" or "command" near the root belongs to another setting.
    if (basename(file.path).includes("mcp") && !validKeys.includes(undefined)) keys.unshift([]);
    return keys.flatMap((key) =>
      Object.entries(getObjectAt(data, key)).flatMap(([name, value]) => {
        if (!isJsonObject(value)) return [];
        const serverConfig = client.decodeEntry(value) ?? decodeStandardEntry(value);
        return serverConfig ? { ...file, key, name, serverConfig } : [];
      }),
    );
  });
}
