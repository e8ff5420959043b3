import { isSameServer } from "../../clients/identity.ts";
import { type Installation, resolveServerConfig } from "../../clients/load/installation.ts";
import {
  describeBlockReason,
  type Entry,
  invalidatesConfig,
  type LoadedInstallation,
} from "../../clients/load/load.ts";
import type { MisplacedEntry } from "../../clients/load/misplaced.ts";
import { getDestinationSource, moveEntry, repairEntry } from "../../clients/write/repair.ts";
import { createErrorFinding, createWarningFinding, type Finding } from "../finding.ts";

/** A disabled or overridden entry may be intentional, so it is an error only if `isSelected`. */
export function checkLoadStatus(
  installation: Installation,
  entry: Entry,
  isSelected: boolean,
): Finding[] {
  const { client } = installation;
  const { name, loadStatus } = entry;
  const createFinding = isSelected ? createErrorFinding : createWarningFinding;
  switch (loadStatus.status) {
    case "loaded": {
      if (entry.serverConfig || !isSelected) return [];
      const cause = `${client.label} connects to this server through an extension or a custom transport, so it was not launched.`;
      return [createWarningFinding("not-checked", cause, "Start it in the client to check it.")];
    }
    // The entry that invalidates the config has the finding.
    case "config-invalid":
      return [];
    case "disabled":
      return [createFinding("disabled", "The entry is disabled.", loadStatus.fix)];
    case "blocked":
      return loadStatus.reasons.map((reason) =>
        createFinding("blocked", describeBlockReason(client, name, reason), reason.fix),
      );
    case "overridden": {
      const { serverConfig, fields, map, definedBy } = loadStatus.by;
      const isOnlyDisabled = !serverConfig && client.getEnableHint?.(fields);
      const isSame = isSameServer(
        resolveServerConfig(installation, definedBy, serverConfig),
        resolveServerConfig(installation, entry.definedBy, entry.serverConfig),
      );
      if (!entry.serverConfig || isSame || isOnlyDisabled) return [];
      const cause = `${client.label} uses the entry of this name in ${map.source.path} instead.`;
      return [createFinding("shadowed", cause, "Remove or rename one of the two.")];
    }
    case "invalid": {
      if (loadStatus.validationError.effect === "skipped" && !isSelected) return [];
      const effect = invalidatesConfig(entry)
        ? "loads no server at all because of"
        : entry.isSkipped
          ? "skips"
          : "misreads";
      const cause = `${client.label} ${effect} this entry: ${loadStatus.validationError.cause}.`;
      const repair = loadStatus.isRepairable ? repairEntry(installation, entry) : undefined;
      const fix = loadStatus.isRepairable
        ? `Rewrite the entry in the format that ${client.label} expects.`
        : `Correct it, or run: create-mcp-server unregister ${name} --client ${client.id}`;
      return [createErrorFinding("invalid-entry", cause, fix, { repair })];
    }
  }
}

export function checkMisplacedEntry(
  installation: LoadedInstallation,
  misplaced: MisplacedEntry,
): Finding {
  const { client, entries, unreadable } = installation;
  const { name, path, scope, key, isRead } = misplaced;
  const ignored = key[0] ? `the key "${key[0]}"` : "an entry at the top level";
  const cause = `${client.label} ${isRead ? `ignores ${ignored}` : "never reads this file"}.`;

  const effectiveEntry = entries.find((entry) => entry.name === name);
  if (effectiveEntry) {
    const fix = `Delete this copy; the entry in ${effectiveEntry.map.source.path} applies.`;
    return createWarningFinding("misplaced-entry", cause, fix);
  }
  if (scope === "system" || unreadable.length > 0)
    return createErrorFinding("misplaced-entry", cause, "Register the server again.");

  const to = getDestinationSource(installation, misplaced);
  const fix = `Move it to "${to.key.join(".")}"${to.path === path ? "" : ` in ${to.path}`}.`;
  // A repair must not enable one project's entry for all projects.
  const repair = to.scope === scope ? moveEntry(installation, misplaced, to) : undefined;
  return createErrorFinding("misplaced-entry", cause, fix, { repair });
}
