import { Document } from "../../formats/document.ts";
import type { Format } from "../../formats/format.ts";
import { toml } from "../../formats/toml.ts";
import type { Plan } from "../../fs/plan.ts";
import { type CliError, toCliError } from "../../util/errors.ts";
import { getValueAt, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import type { Client, ClientConfig, ConfigLocation, ConfigSource, Scope } from "../client.ts";
import { resolveProjectPaths } from "../identity.ts";

/** The files that one installation of a client reads, lowest priority first. */
export interface Installation {
  client: Client;
  location: ConfigLocation;
  plan: Plan;
  maps: ServerMap[];
  unreadable: { source: ConfigSource; error: CliError }[];
}

/** A parsed source. `document` reflects every edit that has been staged through it. */
export type ServerMap = { source: ConfigSource; document: Document };

/** An entry as it is written in one file. */
export type RawEntry = { name: string; map: ServerMap; value: unknown };

export const getFormat = ({ format }: Client): Format => (format === "toml" ? toml : format);

export function getSourceLists(
  client: Client,
  { host, projectDir, config }: ConfigLocation,
  scope: Scope = "user",
): ConfigSource[][] {
  if (!config) return (client.getInstalledVersion?.(host) ?? client).getSources(host, projectDir);
  // Only the keys are used. On Linux no location is ambiguous, so this call cannot throw.
  const [sources = []] = client.getSources({ ...host, platform: "linux" }, projectDir);
  const userSources = sources.filter((source) => source.scope === "user" && !source.readOnly);
  const inFirstFile = userSources.filter(({ path }) => path === userSources[0]?.path);
  return [inFirstFile.map(({ key }) => ({ path: config, scope, key }))];
}

export function readInstallation(
  definition: Client,
  location: ConfigLocation,
  sources: ConfigSource[],
  plan: Plan,
): Installation {
  const client = definition.getInstalledVersion?.(location.host) ?? definition;
  const maps: ServerMap[] = [];
  const unreadable: Installation["unreadable"] = [];
  for (const source of sources) {
    const { path, inline, format = getFormat(client) } = source;
    if (unreadable.some((other) => other.source.path === path)) continue;
    try {
      const cached = maps.find((map) => map.source.path === path)?.document;
      maps.push({ source, document: cached ?? new Document(plan, path, format, inline) });
    } catch (error) {
      unreadable.push({ source, error: toCliError(error) });
    }
  }
  return { client, location, plan, maps, unreadable };
}

export function getClientConfig({ location, maps }: Installation): ClientConfig {
  return { ...location, files: [...new Set(maps.map(({ document }) => document))] };
}

/** Undefined if the file does not contain the map. */
export function getServers(client: Client, map: ServerMap): JsonObject | undefined {
  const value = getValueAt(map.document.data, map.source.key);
  if (!isJsonObject(value)) return undefined;
  return client.extractServers ? client.extractServers(value, map.source) : value;
}

export function listRawEntries({ client, maps }: Installation): RawEntry[] {
  return maps.flatMap((map) =>
    Object.entries(getServers(client, map) ?? {}).map(([name, value]) => ({ name, map, value })),
  );
}

export function findEntriesByName({ client, maps }: Installation, name: string): RawEntry[] {
  return maps
    .map((map) => ({ name, map, value: getValueAt(getServers(client, map), [name]) }))
    .filter(({ value }) => value !== undefined);
}

/** The entry's own server config, before other entries are merged into it. */
export function decodeRawEntry(client: Client, { value }: RawEntry): ServerConfig | undefined {
  return isJsonObject(value) ? client.decodeEntry(value) : undefined;
}

/** The entry's server config, or else the one that it would have after a repair. */
export function decodeRepairedEntry(client: Client, entry: RawEntry): ServerConfig | undefined {
  const serverConfig = decodeRawEntry(client, entry);
  if (serverConfig || !isJsonObject(entry.value)) return serverConfig;
  const repaired = client.repairEntry?.(entry.value, entry.map.source);
  return repaired && client.decodeEntry(repaired.entry);
}

/** The entry's intended server config, with project-relative paths made absolute for comparison. */
export function resolveServerConfig(
  { client, location }: Installation,
  entry: RawEntry,
  serverConfig = decodeRepairedEntry(client, entry),
): ServerConfig | undefined {
  if (entry.map.source.scope !== "project") return serverConfig;
  return resolveProjectPaths(serverConfig, location.projectDir, client.projectDirReference);
}
