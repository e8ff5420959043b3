import { readText } from "../../fs/read.ts";
import { formatServerConfig } from "../../secrets/mask.ts";
import { CliError } from "../../util/errors.ts";
import { getObjectAt } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import { hasMoved, isSameServer } from "../identity.ts";
import type { Installation } from "../load/installation.ts";
import { findEntriesByName, readInstallation, resolveServerConfig } from "../load/installation.ts";
import { invalidatesConfig, loadEntries } from "../load/load.ts";

// Some clients merge entries with the same name field by field. Two different servers then get each
// other's credentials, and a partial entry can invalidate the config. Both guards check staged edits.

/** Throws unless all entries called `name` are for one server. `previous` was replaced in `path`. */
export function assertMergesSafely(
  installation: Installation,
  name: string,
  path: string,
  { force, previous }: { force?: boolean; previous?: ServerConfig } = {},
): void {
  const merged = readMergedFiles(installation, path);
  if (!merged) return;
  const unreadable = merged.unreadable.find(({ source }) => containsName(source.path, name));
  if (unreadable) throw unreadable.error;

  const sameName = findEntriesByName(merged, name);
  const written = sameName.findLast(({ map }) => map.source.path === path);
  const config = written && resolveServerConfig(merged, written);
  if (!config) return;
  const { command, directory, variables, url, credentials } = merged.client.fields;
  const serverFields = [...command, ...directory, ...variables, ...url, ...credentials];

  for (const other of sameName) {
    if (!serverFields.some((field) => field in getObjectAt(other.value, []))) continue;
    const otherConfig = resolveServerConfig(merged, other);
    // An entry without a command or URL extended the server that previously had this name.
    const intended = otherConfig ?? previous;
    if (isSameServer(intended, config) || (force && hasMoved(intended, config))) continue;
    const conflict = otherConfig
      ? `starts a different server: ${formatServerConfig(otherConfig)}`
      : "contains settings for another server.";
    const message = `${merged.client.label} would merge this entry with the "${name}" in ${other.map.source.path}, which ${conflict}`;
    throw new CliError("name-taken", message, "Use another name, or remove that entry first.");
  }
}

/** Throws if removing `name` from `path` leaves a partial entry that invalidates the config. */
export function assertNoPartialEntry(installation: Installation, name: string, path: string): void {
  const merged = readMergedFiles(installation, path);
  if (!merged || findEntriesByName(merged, name).length === 0) return;
  const entries = loadEntries(merged, { assumeApproval: true });
  const remaining = entries.findLast((entry) => entry.name === name);
  if (!remaining || remaining.serverConfig || !invalidatesConfig(remaining)) return;
  const { label, id } = installation.client;
  const { source } = remaining.map;
  const message = `The "${name}" in ${source.path} only extends this entry. On its own, it would stop ${label} from loading its config.`;
  const hint = `Remove it first: create-mcp-server unregister ${name} --client ${id} --scope ${source.scope}`;
  throw new CliError("would-not-load", message, hint);
}

/** The files that the client merges with `path`. --config hides them, but may name one of them. */
function readMergedFiles(installation: Installation, path: string): Installation | undefined {
  const { client, location, plan } = installation;
  if (!client.mergeEntries) return undefined;
  if (!location.config) return installation;
  const lists = client.getSources(location.host, location.projectDir);
  const sources = lists.find((list) => list.some((source) => source.path === path));
  return sources && readInstallation(client, location, sources, plan);
}

/** Whether a file that does not parse may contain an entry called `name`. */
function containsName(path: string, name: string): boolean {
  try {
    return (readText(path) ?? "").split(/[^\w-]+/).includes(name);
  } catch {
    return false;
  }
}
