import { resolve } from "node:path";
import type { Client, ConfigLocation } from "../clients/client.ts";
import { getScriptArgument } from "../clients/identity.ts";
import { decodeRepairedEntry } from "../clients/load/installation.ts";
import { invalidatesConfig, loadClients } from "../clients/load/load.ts";
import { findMisplacedEntries } from "../clients/load/misplaced.ts";
import { isEntryScript } from "../project/build-output.ts";
import type { Project } from "../project/project.ts";
import { createClientTarget } from "../protocol/target.ts";
import type { ServerConfig } from "../util/server-config.ts";
import type { CheckTarget } from "./check-servers.ts";
import { checkLoadStatus, checkMisplacedEntry } from "./checks/load-status.ts";
import { findMovedEntries } from "./checks/moved.ts";
import { checkReferences } from "./checks/references.ts";
import { createUnreadableFinding, type Finding, type LocatedFinding } from "./finding.ts";

export interface ScanResult {
  findings: LocatedFinding[];
  checkTargets: CheckTarget[];
  /** The name of every entry, including misplaced ones. */
  names: string[];
  /** The names of the selected entries, and of any entry that prevents them from loading. */
  selectedNames: Set<string>;
}

/** Checks the clients' configs statically. `filter` selects a server by name or else by project. */
export function scanConfigs(
  clients: readonly Client[],
  location: ConfigLocation,
  filter: { name?: string; project?: Project; all?: boolean },
): ScanResult {
  const { project } = filter;
  const { installations, errors } = loadClients(clients, location);
  const findings: LocatedFinding[] = errors.map((error) => ({
    ...createUnreadableFinding(error),
    clients: [],
  }));
  const checkTargets: CheckTarget[] = [];
  const names: string[] = [];
  const selectedNames = new Set<string>();
  const movedEntries = project && findMovedEntries(installations, project);
  const matchesName = (name: string): boolean => !filter.name || name === filter.name;

  /** Records an entry, and returns whether it is selected. */
  const recordEntry = (name: string, serverConfig: ServerConfig | undefined): boolean => {
    // A project is matched by script, so an unrelated entry with the same name is not launched.
    const script = serverConfig && getScriptArgument(serverConfig);
    const isSelected = filter.name
      ? name === filter.name
      : Boolean(project && script && isEntryScript(project, resolve(location.projectDir, script)));
    names.push(name);
    if (isSelected) selectedNames.add(name);
    return isSelected;
  };

  for (const installation of installations) {
    const { client, entries } = installation;
    const addFinding = (finding: Finding, server?: string, file?: string): void => {
      findings.push({ ...finding, server, clients: [client.id], file });
    };
    const hasNameMatch = entries.some(({ name }) => matchesName(name));
    for (const { error } of installation.unreadable) addFinding(createUnreadableFinding(error));
    for (const misplaced of findMisplacedEntries(installation)) {
      const { name, serverConfig, path } = misplaced;
      recordEntry(name, serverConfig);
      if (matchesName(name)) addFinding(checkMisplacedEntry(installation, misplaced), name, path);
    }
    for (const entry of entries) {
      const { name, map, loadStatus } = entry;
      const target = createClientTarget(installation, entry);
      const isSelected = recordEntry(
        name,
        target?.serverConfig ?? decodeRepairedEntry(client, entry),
      );
      // An entry that invalidates the config affects all the others.
      if (!matchesName(name) && !(hasNameMatch && invalidatesConfig(entry))) continue;
      const movedFinding = movedEntries?.get(entry);
      if (movedFinding) {
        selectedNames.add(name);
        addFinding(movedFinding, name, map.source.path);
        continue;
      }
      for (const finding of checkLoadStatus(installation, entry, isSelected))
        addFinding(finding, name, map.source.path);
      if (!target || loadStatus.status !== "loaded") continue;
      const entryFindings = checkReferences(installation, entry);
      checkTargets.push({ target, mayLaunch: filter.all || isSelected, entryFindings });
    }
    if (entries.some(({ name }) => selectedNames.has(name)))
      for (const { name } of entries.filter(invalidatesConfig)) selectedNames.add(name);
  }
  return { findings, checkTargets, names, selectedNames };
}
