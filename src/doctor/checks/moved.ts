import { existsSync } from "node:fs";
import { basename, isAbsolute, relative, sep } from "node:path";
import { getScriptArgument } from "../../clients/identity.ts";
import { decodeRawEntry } from "../../clients/load/installation.ts";
import type { Entry, LoadedInstallation } from "../../clients/load/load.ts";
import { replaceDirectory } from "../../clients/write/repair.ts";
import { getLauncherPath } from "../../fs/dev-directory.ts";
import { getEntryFile, type Project } from "../../project/project.ts";
import { createErrorFinding, type Finding } from "../finding.ts";

/** The entries that start `project` from a directory that it has been moved from. */
export function findMovedEntries(
  installations: LoadedInstallation[],
  project: Project,
): Map<Entry, Finding> {
  const candidates = installations.flatMap(({ client, entries }) =>
    entries.flatMap((entry) => {
      const serverConfig = decodeRawEntry(client, entry);
      const from = serverConfig && findFormerRoot(getScriptArgument(serverConfig), project);
      return from ? { client, entry, from } : [];
    }),
  );
  // Any deleted project is a candidate, so also require the same name or a config that moved too.
  const confirmed = candidates.filter(
    ({ entry, from }) =>
      entry.name === project.serverId ||
      basename(from) === basename(project.root) ||
      entry.map.source.path.startsWith(project.root + sep),
  );
  const findings = new Map<Entry, Finding>();
  for (const { client, entry, from } of candidates) {
    if (!confirmed.some((candidate) => candidate.from === from)) continue;
    const cause = `The entry starts this project from its former directory, ${from}.`;
    const fix = `Change the path to ${project.root}.`;
    const repair = replaceDirectory(client, entry, { from, to: project.root });
    findings.set(entry, createErrorFinding("script-not-found", cause, fix, { repair }));
  }
  return findings;
}

function findFormerRoot(script: string | undefined, project: Project): string | undefined {
  if (!script || !isAbsolute(script) || existsSync(script)) return undefined;
  const suffix = [getEntryFile(project), getLauncherPath(project.root)]
    .map((path) => sep + relative(project.root, path))
    .find((candidate) => script.endsWith(candidate));
  const root = suffix && script.slice(0, -suffix.length);
  return root && !existsSync(`${root}${sep}package.json`) ? root : undefined;
}
