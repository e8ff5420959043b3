import { CliError } from "../../util/errors.ts";
import { getObjectAt } from "../../util/json.ts";
import type { Scope } from "../client.ts";
import { isSameServer } from "../identity.ts";
import { resolveServerConfig, type ServerMap } from "../load/installation.ts";
import type { LoadedInstallation } from "../load/load.ts";
import { describeBlockReason, invalidatesConfig, loadEntries } from "../load/load.ts";

// Both guards check the load status of the staged files, and return notes for the user.

/** The entry that was just staged, and the maps that it was written to. */
type StagedEntry = { name: string; scope: Scope; maps: ServerMap[] };

/** Throws if another entry with the same name overrides or disables the staged one. */
export function assertNotOverridden(loaded: LoadedInstallation, staged: StagedEntry): string[] {
  const { client, entries } = loaded;
  const { name, maps } = staged;
  const sameName = entries.filter((entry) => entry.name === name && !entry.isSkipped);
  const written = sameName.findLast(({ map }) => maps.includes(map));
  const effective = sameName.at(-1);
  if (!written || !effective) return [];

  const isDisabled = effective.loadStatus.status === "disabled";
  if (effective !== written) {
    const { path } = effective.map.source;
    const other = resolveServerConfig(loaded, effective.definedBy, effective.serverConfig);
    if (!isDisabled && isSameServer(other, resolveServerConfig(loaded, written)))
      return [`In this directory the entry in ${path} applies instead.`];
    const message = `${client.label} would use the "${name}" in ${path} instead, which has priority.`;
    throw createLoadError(message, "Remove that entry, or register under another name.");
  }
  if (!isDisabled) return [];
  const { map } =
    sameName.findLast(({ value }) => client.getEnableHint?.(getObjectAt(value, []))) ?? written;
  if (maps.includes(map))
    return [`The entry is still disabled: ${client.label} skips it until you enable it.`];
  const message = `${client.label} would merge this entry with the "${name}" in ${map.source.path}, which is disabled.`;
  throw createLoadError(message, "Enable or remove that entry.");
}

/** Throws if the client would not load the staged entry. */
export function assertNotBlocked(loaded: LoadedInstallation, staged: StagedEntry): string[] {
  const { client, entries } = loaded;
  const { name, maps } = staged;
  const isUserScope = staged.scope === "user";
  // A user-scope entry applies in every directory, where this project's files have no effect.
  const globalMaps = loaded.maps.filter(({ source }) => source.scope !== "project");
  const applicable =
    isUserScope && entries.some(({ map }) => !globalMaps.includes(map))
      ? loadEntries({ ...loaded, maps: globalMaps }, { assumeApproval: true })
      : entries;
  const invalid = applicable.find(invalidatesConfig);
  if (invalid?.loadStatus.status === "invalid") {
    const message = `${client.label} loads no server at all while "${invalid.name}" in ${invalid.map.source.path} is invalid: ${invalid.loadStatus.validationError.cause}.`;
    throw createLoadError(message, `Fix "${invalid.name}", or unregister it.`);
  }

  const sameName = entries.filter((entry) => entry.name === name);
  const written = sameName.filter(({ map }) => maps.includes(map));
  const isRead = written.some(({ isSkipped }) => !isSkipped);
  const entry = isRead ? sameName.findLast(({ isSkipped }) => !isSkipped) : written.at(-1);
  if (!entry) return [];
  const { loadStatus, map } = entry;
  const localWarning = `In this directory ${client.label} may not load it`;
  if (loadStatus.status === "config-invalid" || (isUserScope && entries.some(invalidatesConfig))) {
    const cause = "another entry or file that it reads is invalid";
    if (isUserScope) return [`${localWarning}: ${cause}.`];
    const message = `${client.label} loads no server at all, as ${cause}.`;
    throw createLoadError(message, "Run: create-mcp-server doctor");
  }
  if (loadStatus.status === "invalid") {
    const message = `${client.label} would not load the "${name}" in ${map.source.path}: ${loadStatus.validationError.cause}.`;
    throw createLoadError(message, "Correct that field, or unregister the entry first.");
  }
  if (loadStatus.status !== "blocked") return [];
  const reason = loadStatus.reasons.find(({ promptsUser }) => !promptsUser);
  if (!reason) return [];
  if (reason.isLocal && isUserScope) return [`${localWarning}: ${reason.cause}.`];
  throw createLoadError(describeBlockReason(client, name, reason), reason.fix);
}

function createLoadError(message: string, hint: string): CliError {
  return new CliError("would-not-load", message, hint);
}
