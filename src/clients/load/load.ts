import { existsSync } from "node:fs";
import { Plan } from "../../fs/plan.ts";
import { CliError, toCliError } from "../../util/errors.ts";
import { getObjectAt, isDeepEqual, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import type { BlockReason, Client, ConfigLocation, ConfigSource, EntryError } from "../client.ts";
import { isSameOrigin, isSameServer } from "../identity.ts";
import {
  decodeRawEntry,
  getClientConfig,
  getSourceLists,
  type Installation,
  listRawEntries,
  type RawEntry,
  readInstallation,
  resolveServerConfig,
} from "./installation.ts";

/** An entry as its client interprets it. */
export interface Entry extends RawEntry {
  /** Its own fields, and those that the client merges in from entries of lower priority. */
  fields: JsonObject;
  /** Undefined if the client cannot start a server from `fields`. */
  serverConfig: ServerConfig | undefined;
  /** The entry that has the command or URL: this one, unless it only extends another. */
  definedBy: RawEntry;
  /** Set if the client skips the entry, which then overrides no other. */
  isSkipped?: boolean;
  loadStatus: LoadStatus;
}

export type LoadStatus =
  | { status: "loaded" }
  | { status: "invalid"; validationError: EntryError; isRepairable: boolean }
  | { status: "overridden"; by: Entry }
  | { status: "disabled"; fix: string }
  | { status: "blocked"; reasons: BlockReason[] }
  /** The entry is valid, but another entry or file makes the client reject its whole config. */
  | { status: "config-invalid" };

const LOADED: LoadStatus = { status: "loaded" };

export type LoadedInstallation = Installation & { entries: Entry[] };

/** Loads every installation of `clients`. A client that fails to load adds to `errors`. */
export function loadClients(
  clients: readonly Client[],
  location: ConfigLocation,
): { installations: LoadedInstallation[]; errors: CliError[] } {
  if (location.config && !existsSync(location.config))
    throw new CliError("unreadable-file", `${location.config} does not exist.`, "Check the path.");
  const plan = new Plan();
  const installations: LoadedInstallation[] = [];
  const errors: CliError[] = [];
  for (const client of clients) {
    try {
      for (const sources of getSourceLists(client, location)) {
        const installation = readInstallation(client, location, sources, plan);
        installations.push({ ...installation, entries: loadEntries(installation) });
      }
    } catch (error) {
      errors.push(toCliError(error));
    }
  }
  return { installations, errors };
}

/**
 * Returns each entry with its load status, lowest priority first. No other function decides whether
 * an entry loads. `assumeApproval` treats every prompt that the client shows at start as accepted.
 */
export function loadEntries(installation: Installation, { assumeApproval = false } = {}): Entry[] {
  const { client, unreadable } = installation;
  const rawEntries = listRawEntries(installation);
  if (rawEntries.length === 0) return [];
  const config = getClientConfig(installation);
  const omitApproved = (reason?: BlockReason): BlockReason | undefined =>
    assumeApproval && reason?.promptsUser ? undefined : reason;
  // Lazy and cached, as the check may read other files.
  const cache = new Map<ConfigSource, BlockReason | undefined>();
  const checkSource = (source: ConfigSource): BlockReason | undefined =>
    cache.getOrInsertComputed(source, () => omitApproved(client.checkSource?.(source, config)));
  const checkEntry = client.createEntryCheck?.(config);
  const checkPolicy = client.createPolicyCheck?.(config);

  const entriesByName = new Map<string, Entry[]>();
  const entries = rawEntries.map((raw) => {
    const { name, value, map } = raw;
    const parsed = client.parseEntry?.(value, map.source);
    const fields = parsed ?? getObjectAt(value, []);
    const serverConfig = client.decodeEntry(fields);
    const entry: Entry = { ...raw, fields, serverConfig, definedBy: raw, loadStatus: LOADED };
    const reason = checkSource(map.source) ?? omitApproved(checkEntry?.(name, map.source));
    if (client.parseEntry && !parsed)
      return { ...entry, isSkipped: true, loadStatus: getLoadStatus(installation, entry, []) };
    if (reason) return { ...entry, isSkipped: true, loadStatus: toBlockedStatus([reason]) };

    const sameName = entriesByName.getOrInsert(name, []);
    const lower = sameName.at(-1);
    if (lower && client.mergeEntries) {
      entry.fields = client.mergeEntries(lower.fields, fields, map.source);
      entry.serverConfig = client.decodeEntry(entry.fields);
      if (!serverConfig) entry.definedBy = lower.definedBy;
    }
    sameName.push(entry);
    return entry;
  });

  // A status depends on the entries of higher priority, so it needs a second pass.
  for (const [name, sameName] of entriesByName) {
    for (const entry of sameName) {
      const policyReasons = checkPolicy?.(name, entry.serverConfig);
      entry.loadStatus = getLoadStatus(installation, entry, sameName, policyReasons);
    }
  }
  const hasInvalidFile =
    client.requiresValidFiles && unreadable.some(({ source }) => !checkSource(source));
  if (hasInvalidFile || entries.some(invalidatesConfig))
    for (const entry of entries)
      if (entry.loadStatus === LOADED) entry.loadStatus = { status: "config-invalid" };
  return entries;
}

/** Whether the client loads no server at all because of this entry. */
export function invalidatesConfig({ loadStatus }: Entry): boolean {
  return loadStatus.status === "invalid" && loadStatus.validationError.effect === "invalid-config";
}

export function describeBlockReason(client: Client, name: string, { cause }: BlockReason): string {
  return `${client.label} would not load "${name}": ${cause}.`;
}

function getLoadStatus(
  installation: Installation,
  entry: Entry,
  sameName: Entry[],
  policyReasons: (string | BlockReason)[] = [],
): LoadStatus {
  const { client } = installation;
  const { value, fields, map } = entry;
  const effective = sameName.at(-1) ?? entry;
  const merged = client.mergeEntries ? effective.fields : fields;
  const error = client.validateEntry(value, merged, map.source);
  const repair = isJsonObject(value) && client.repairEntry?.(value, map.source);
  if (repair) {
    const effect = error?.effect === "invalid-config" ? error.effect : "invalid-entry";
    return toInvalidStatus({ cause: repair.cause, effect }, true);
  }
  if (error && error.effect !== "skipped") return toInvalidStatus(error);
  if (effective !== entry) return { status: "overridden", by: effective };

  const leak = client.mergeEntries && sameName[1] && findSecretLeak(installation, entry, sameName);
  if (leak) return toInvalidStatus(leak);
  const fix = client.getEnableHint?.(fields);
  if (fix) return { status: "disabled", fix };
  if (policyReasons.length > 0) return toBlockedStatus(policyReasons);
  if (entry.serverConfig || client.isProvided?.(fields)) return LOADED;
  const cause = "it has no command or URL in a supported format";
  return toInvalidStatus(error ?? { cause, effect: "invalid-entry" });
}

function toInvalidStatus(validationError: EntryError, isRepairable = false): LoadStatus {
  return { status: "invalid", validationError, isRepairable };
}

function toBlockedStatus(causes: (string | BlockReason)[]): LoadStatus {
  const fix = "Change that setting.";
  const reasons = causes.map((cause) => (typeof cause === "string" ? { cause, fix } : cause));
  return { status: "blocked", reasons };
}

/** The error for an entry that inherits the secrets of a different server with the same name. */
function findSecretLeak(
  installation: Installation,
  entry: Entry,
  sameName: Entry[],
): EntryError | undefined {
  const { client } = installation;
  const { value, map, fields, definedBy, serverConfig } = entry;
  const resolved = serverConfig && resolveServerConfig(installation, definedBy, serverConfig);
  if (!resolved) return undefined;
  const ownFields = client.parseEntry?.(value, map.source) ?? getObjectAt(value, []);
  const secretFields = client.fields[resolved.kind === "local" ? "variables" : "credentials"];
  const inherited = secretFields.filter((key) => !isDeepEqual(fields[key], ownFields[key]));
  const origin = sameName.find((other) => {
    const otherConfig = decodeRawEntry(client, other) && resolveServerConfig(installation, other);
    if (!otherConfig || other.map.document === map.document) return false;
    const isTrusted = isSameOrigin(otherConfig, resolved) || isSameServer(otherConfig, resolved);
    return !isTrusted && inherited.some((key) => key in other.fields);
  });
  if (!origin) return undefined;
  const cause = `it inherits the credentials or variables that ${origin.map.source.path} sets for another server with the same name`;
  return { cause, effect: "invalid-entry" };
}
