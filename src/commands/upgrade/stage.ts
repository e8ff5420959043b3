import { documentSettings } from "../../addons/engine.ts";
import { listOrigins, type Origin, renderOrigins } from "../../addons/origin.ts";
import { applyRegistrations, type Registration } from "../../generator/apply.ts";
import { addToEnvExample } from "../../generator/settings.ts";
import { migrations } from "../../migrations/index.ts";
import type { MigrationContext, MigrationResult } from "../../migrations/migration.ts";
import { refreshRecord } from "../../project/additions.ts";
import { CURRENT_RELEASE, isOlderVersion, openRecord } from "../../project/record.ts";
import { removeRegistrations } from "../../project/source/remove-registration.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { type Conflict, type ConflictResolutions, upgradeFiles } from "./files.ts";
import { type Renderings, upgradeDependencies, upgradeEntries } from "./manifest.ts";
import { assertNoMovedFiles } from "./moved-files.ts";
import { upgradeProse } from "./prose.ts";

export interface StagedUpgrade extends MigrationResult {
  conflicts?: Conflict[];
  /** The record's `generated` before the merge. */
  generated?: unknown;
}

/** Stages everything that takes a project from `release` to the current templates. */
export function stageUpgrade(
  project: StagedProject,
  release: string,
  context: MigrationContext & ConflictResolutions,
): StagedUpgrade {
  const pending = migrations.filter((migration) => isOlderVersion(release, migration.release));
  for (const migration of pending) migration.beforeMerge(project, context);
  const { generated } = openRecord(project).data;
  const origins = listOrigins(project, context);
  const ours = renderOrigins(origins);
  const userFiles = origins.flatMap((origin) => origin.userFiles ?? []);
  const keep = [...context.keep, ...userFiles.map((path) => project.resolvePath(path))];
  assertNoMovedFiles(project, origins, release, keep);

  const registrations = removeAddonRegistrations(project, origins);
  const conflicts = upgradeFiles(project, origins, { ...context, keep });
  for (const registration of registrations) {
    // The call may be an access check, so a failure to insert it again stops the upgrade.
    const file = registration.host?.file ?? "";
    const [path, theirs = ""] = [project.resolvePath(file), project.read(file)];
    if (applyRegistrations(project, path, [registration]).length > 0)
      conflicts.push({ path, base: "", theirs, ours: ours.files.get(file) ?? "" });
  }
  if (conflicts.length > 0) return { conflicts };

  const renderings = { origins, base: renderOrigins(origins, release), ours };
  upgradeDependencies(project, renderings);
  const notes = upgradeEntries(project, renderings);
  upgradeProse(project, renderings);
  upgradeLists(project, renderings);
  const results = pending.map((migration) => migration.afterMerge(project, context));
  const collect = (key: keyof MigrationResult) => results.flatMap((result) => result[key] ?? []);
  notes.push(...collect("notes"));
  refreshRecord(project);
  openRecord(project).set(["release"], CURRENT_RELEASE);
  return { generated, notes, steps: collect("steps"), removedTools: collect("removedTools") };
}

/** One add-on's call in another's file is not the user's edit, so it is excluded from the merge. */
function removeAddonRegistrations(project: StagedProject, origins: Origin[]): Registration[] {
  const hosted = origins.flatMap(({ registrations }) => registrations.filter(({ host }) => host));
  return hosted.filter(({ module, name }) => {
    const modules = [project.resolvePath(module)];
    const callers = [...project.sources].filter(([, text]) => text.includes(name));
    for (const [path, text] of callers)
      project.plan.write(path, removeRegistrations(path, text, modules));
    return callers.some(([path, text]) => project.plan.read(path) !== text);
  });
}

/** Adds the new lines of the ignore files, and the new settings to every list of settings. */
function upgradeLists(project: StagedProject, { origins, base, ours }: Renderings): void {
  for (const [path, lines] of ours.ignoreLines) {
    const added = lines.filter((line) => !base.ignoreLines.get(path)?.includes(line));
    project.plan.addLines(project.resolvePath(path), added);
  }
  const example = project.read(".env.example");
  if (example === undefined) return;
  for (const { settings } of origins) addToEnvExample(project, settings);
  const newSettings = project.settings.filter(({ name }) => !example.includes(`${name}=`));
  documentSettings(project, newSettings);
}
