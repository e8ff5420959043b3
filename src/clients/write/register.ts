import { existsSync } from "node:fs";
import { formatServerConfig, maskServerConfig } from "../../secrets/mask.ts";
import { CliError, toCliError } from "../../util/errors.ts";
import { getObjectAt, isDeepEqual, type JsonObject } from "../../util/json.ts";
import { formatList } from "../../util/text.ts";
import type { Client, ConfigSource, Scope } from "../client.ts";
import { getScriptArgument, isSameServer, switchLauncherArguments } from "../identity.ts";
import {
  decodeRawEntry,
  findEntriesByName,
  getClientConfig,
  getFormat,
  getServers,
  type Installation,
  type RawEntry,
  resolveServerConfig,
  type ServerMap,
} from "../load/installation.ts";
import { loadEntries } from "../load/load.ts";
import { type EditOptions, type EditResult, editClient } from "./edit.ts";
import { encodeServer, type ServerRegistration } from "./encode.ts";
import {
  describeMachinePaths,
  type GitOptions,
  hasSecrets,
  preventSecretCommit,
} from "./git-guard.ts";
import { assertNotBlocked, assertNotOverridden } from "./load-guard.ts";
import { assertMergesSafely } from "./merge-guard.ts";
import { containsMachinePath, omitMachineSettings } from "./portable.ts";
import { prepareForCommit } from "./portable-guard.ts";
import { retargetEntry } from "./retarget.ts";

type RegisterOptions = EditOptions & GitOptions & { scope: Scope };

/** One registration in one installation. `notes` collects the messages for the user. */
interface RegisterContext extends Installation {
  server: ServerRegistration;
  options: RegisterOptions;
  notes: string[];
}

export function registerServer(
  client: Client,
  server: ServerRegistration,
  options: RegisterOptions,
): Promise<EditResult[]> {
  return editClient(client, options, (installation) => {
    const context = { ...installation, server, options, notes: [] };
    try {
      return stageEntry(context);
    } catch (caught) {
      const error = toCliError(caught);
      if (error.code !== "unreadable-file" && error.code !== "file-system") throw error;
      // The user can paste the entry manually, and any writable source gives its syntax.
      const { unreadable, maps } = installation;
      const source = [...unreadable, ...maps].find(({ source }) => !source.readOnly)?.source;
      const entry = source && printEntry(context, source);
      return { status: "failed", files: [], notes: [], error, entry };
    }
  });
}

function stageEntry(context: RegisterContext): Omit<EditResult, "client"> {
  const { client, plan, unreadable, server, options, notes } = context;
  const { name, serverConfig, isPortable } = server;
  const { scope, force } = options;
  const isWritable = (source: ConfigSource): boolean => source.scope === scope && !source.readOnly;
  for (const { source, error } of unreadable) {
    if (isWritable(source)) throw error;
    notes.push(`${client.label} also reads ${error.message}`);
  }

  const defaultMap = selectServerMap(context, scope, isPortable);
  // A secondary file may be private, or resolve its paths against another directory.
  const existing = findEntriesByName(context, name).filter(
    ({ map }) => isWritable(map.source) && !(isPortable && map.source.secondary),
  );
  const writes = new Map(existing.map((entry) => [entry.map, updateEntry(context, entry)]));
  if (existing.every(({ map }) => map.source.secondary))
    writes.set(defaultMap, createEntry(context, defaultMap.source));

  const changes = [...writes].filter(
    ([map, entry]) => !isDeepEqual(getServers(client, map)?.[name], entry),
  );
  const mode = scope === "user" || (hasSecrets(serverConfig) && !isPortable) ? 0o600 : 0o666;
  for (const [{ source, document }, entry] of changes) {
    const initialFields = document.exists ? {} : (client.initialFields ?? {});
    for (const [key, value] of Object.entries(initialFields)) document.set([key], value, mode);
    document.set([...source.key, name], entry, mode);
  }

  const maps = [...writes.keys()];
  const files = [...new Set(maps.map(({ source }) => source.path))];
  const previous = existing[0] && resolveServerConfig(context, existing[0]);
  const loaded = { ...context, entries: loadEntries(context, { assumeApproval: true }) };
  notes.push(...assertNotOverridden(loaded, { name, scope, maps }));
  for (const path of files) assertMergesSafely(context, name, path, { force, previous });
  notes.push(...assertNotBlocked(loaded, { name, scope, maps }));
  if (isPortable) {
    for (const map of maps) notes.push(...prepareForCommit(context, map, server));
  } else {
    for (const [{ source }, entry] of changes) {
      notes.push(...preventSecretCommit(plan, source, serverConfig, options));
      const isIgnored = options.ignoreProjectFile || (hasSecrets(serverConfig) && !force);
      if (scope === "project" && containsMachinePath(entry, options))
        notes.push(...describeMachinePaths(source.path, isIgnored));
    }
  }
  reportUnsupportedOptions(context, defaultMap.source);

  const status = changes.length === 0 ? "unchanged" : existing.length > 0 ? "updated" : "added";
  return { status, files, notes, entry: printEntry(context, defaultMap.source) };
}

/** The map for a new entry: the one with the user's other servers, else one in an existing file. */
export function selectServerMap(
  { client, maps }: Installation,
  scope: Scope,
  isPortable = false,
): ServerMap {
  const candidates = maps.filter(({ source }) => source.scope === scope && !source.secondary);
  const map =
    candidates.findLast((candidate) => getServers(client, candidate)) ??
    candidates.find(({ document }) => document.exists) ??
    candidates[0];
  if (map) return map;
  const message = `${client.label} reads no project file here${isPortable ? ", so there is none to commit" : ""}.`;
  const hint = `Register it for the user instead: --scope user${isPortable ? ", without --portable" : ""}`;
  throw new CliError("unsupported", message, hint);
}

function createEntry(
  context: RegisterContext,
  source: ConfigSource,
  overrides?: Partial<ServerRegistration>,
): JsonObject {
  const fields = encodeServer(context, { ...context.server, ...overrides }, source);
  return { ...fields, ...context.client.getDefaultFields?.(source) };
}

function printEntry(context: RegisterContext, source: ConfigSource): string {
  const { name, serverConfig } = context.server;
  const entry = createEntry(context, source, { serverConfig: maskServerConfig(serverConfig) });
  const key = [...source.key, name];
  return getFormat(context.client).edit("", key, entry).trimEnd();
}

function updateEntry(context: RegisterContext, entry: RawEntry): JsonObject {
  const { client, location, server, options, notes } = context;
  const { source } = entry.map;
  let newFields = encodeServer(context, server, source);
  const [oldConfig, newConfig] = [decodeRawEntry(client, entry), client.decodeEntry(newFields)];
  const before = oldConfig && resolveServerConfig(context, entry, oldConfig);
  const after = newConfig && resolveServerConfig(context, entry, newConfig);
  const isSame = isSameServer(before, after);
  if (!isSame && !options.force) {
    const script = oldConfig && getScriptArgument(oldConfig);
    const message = `"${entry.name}" in ${source.path} starts a different server${oldConfig ? `: ${formatServerConfig(oldConfig)}` : "."}`;
    const hint =
      script && !existsSync(script)
        ? "That script no longer exists. If this project has moved, doctor --fix updates all its entries. For one entry, run register with --force."
        : "Register under another name, or run register with --force to retarget that entry.";
    throw new CliError("name-taken", message, hint);
  }

  const areLocal = oldConfig?.kind === "local" && newConfig?.kind === "local";
  if (isSame && areLocal && before?.kind === "local" && after?.kind === "local") {
    // An argument that both have takes its new form, which may be relative to the project.
    const args = switchLauncherArguments(before, after).map(
      (arg, index) => newConfig.args[after.args.indexOf(arg)] ?? oldConfig.args[index] ?? arg,
    );
    if (args.some((arg) => !newConfig.args.includes(arg))) {
      if (server.keepsArguments) newFields = encodeServer(context, server, source, args);
      else notes.push(`Previous command: ${formatServerConfig(oldConfig)}`);
    }
  }
  const written = getObjectAt(entry.value, []);
  const oldFields = server.isPortable ? omitMachineSettings(client, written) : written;
  const change = { host: location.host, before, after };
  const { fields, kept, dropped } = retargetEntry(client, oldFields, newFields, change);
  const defaults = client.getDefaultFields?.(source) ?? {};
  const customized = kept.filter((key) => !isDeepEqual(fields[key], defaults[key]));
  if (!isSame && customized.length > 0) notes.push(`Kept its ${formatList(customized)}.`);
  if (dropped.length > 0)
    notes.push(`Dropped its ${formatList(dropped)}, which applied to the previous server.`);
  return fields;
}

/** An option is unsupported if the entry is the same without it. */
function reportUnsupportedOptions(context: RegisterContext, source: ConfigSource): void {
  const { passEnv = [], timeoutSeconds } = context.server;
  const hasNoEffect = (overrides: Partial<ServerRegistration>): boolean =>
    isDeepEqual(createEntry(context, source), createEntry(context, source, overrides));
  const names = passEnv.filter((name) =>
    hasNoEffect({ passEnv: passEnv.filter((other) => other !== name) }),
  );
  const { client, notes } = context;
  if (names.length > 0) notes.push(describeUnsupportedVariables(context, names));
  if (timeoutSeconds && hasNoEffect({ timeoutSeconds: undefined }))
    notes.push(`${client.label} has no per-server timeout, so --timeout was ignored.`);
}

/** Throws for a portable entry whose server would not inherit the variables either. */
function describeUnsupportedVariables(context: RegisterContext, names: string[]): string {
  const { client, location, server } = context;
  const list = formatList(names);
  if (!server.isPortable)
    return `${client.label} cannot refer to a variable${client.formatReference ? " of that name here" : ""}, so ${list} was omitted. Set it in the server's .env, or pass its value: --env ${names[0]}=<value>`;
  const host = { ...location.host, env: Object.fromEntries(names.map((name) => [name, "set"])) };
  const inherited = client.runtime.getServerEnv?.({}, host, getClientConfig(context)) ?? host.env;
  if (client.runtime.startedFrom === "terminal" && names.every((name) => name in inherited))
    return `${client.label} cannot refer to a variable here, but servers inherit its environment. Set ${list} before you start it.`;
  const message = `${client.label} cannot refer to ${list}, and a portable entry cannot contain its value.`;
  const hint = `Omit --env ${names[0]}, and have each user set it in the server's .env.`;
  throw new CliError("unsupported", message, hint);
}
