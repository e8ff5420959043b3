import { existsSync } from "node:fs";
import { describeUnfinishedUpgrade, getNotesSince } from "../../generator/history.ts";
import { describeRelease, openSupportedProject } from "../../migrations/gate.ts";
import { createInterruptSignal } from "../../process/interrupt.ts";
import {
  canReload,
  hasLauncher,
  writeDevDirectory,
  writeLauncher,
} from "../../project/launcher.ts";
import { detectInstallContext } from "../../project/packages/workspace.ts";
import { requireProject } from "../../project/project.ts";
import {
  CURRENT_RELEASE,
  getRelease,
  getUnfinishedUpgrade,
  openRecord,
} from "../../project/record.ts";
import { CliError, createUsageError } from "../../util/errors.ts";
import { resolveUserPath } from "../../util/host.ts";
import { indentText } from "../../util/text.ts";
import type { CommandContext } from "../definition.ts";
import { withProjectLock } from "../shared/build.ts";
import { describeChanges, describeRestartRequirement } from "../shared/describe.ts";
import type { UpgradeOptions } from "./options.ts";
import { formatPlanDiff, reportConflicts } from "./report.ts";
import { type StagedUpgrade, stageUpgrade } from "./stage.ts";
import { commitAndVerifyUpgrade, commitUpgrade, writeRecordFields } from "./transaction.ts";

const FINISH_STEP =
  "To install, build and check, which finishes the upgrade, run: create-mcp-server upgrade";

export async function runUpgrade(context: CommandContext, options: UpgradeOptions): Promise<void> {
  const { root } = requireProject(context.host, "Run this inside the project to upgrade.");
  const signal = createInterruptSignal();
  const run = (): Promise<void> => upgradeProject(context, root, options, signal);
  await (options.check || options.dryRun ? run() : withProjectLock(root, signal, run));
}

async function upgradeProject(
  context: CommandContext,
  root: string,
  options: UpgradeOptions,
  signal: AbortSignal,
): Promise<void> {
  const { host, output } = context;
  const { dryRun = false, install = true } = options;
  const project = openSupportedProject(root, { allowOlder: true });
  const [release, unfinished] = [getRelease(project), getUnfinishedUpgrade(project)];
  const from = unfinished?.from ?? release;
  output.addFields({ directory: root, from, to: CURRENT_RELEASE, dryRun, files: [] });
  if (!from || !release) return output.log("This project has no generated files to upgrade.");
  if (from === CURRENT_RELEASE) return output.log(`The project is at ${from}.`, "success");
  if (options.check) {
    const message = unfinished ? describeUnfinishedUpgrade(from) : describeRelease(from);
    throw new CliError("outdated", message, "Run: create-mcp-server upgrade");
  }

  const resolveFiles = (args: string[] = []): string[] =>
    args.map((arg) => {
      const path = resolveUserPath(host, arg);
      if (existsSync(path)) return path;
      throw createUsageError(`${path} does not exist.`, "Give the file as the conflict names it.");
    });
  const resolutions = { keep: resolveFiles(options.keep), replace: resolveFiles(options.replace) };
  const installContext = await detectInstallContext(root);
  const releaseSteps =
    unfinished?.steps ?? getNotesSince(project, from).flatMap((n) => n.step ?? []);
  const staged: StagedUpgrade =
    release === CURRENT_RELEASE
      ? { generated: openRecord(project).data.generated }
      : stageUpgrade(project, release, { ...installContext, ...resolutions, host });
  const { conflicts, generated, notes = [], removedTools = [] } = staged;
  if (conflicts) throw reportConflicts(context, conflicts, resolutions, dryRun);
  project.plan.assertNoConflicts("Move these out of the way.");
  const { changes } = project.plan;
  const steps = [...new Set([...releaseSteps, ...(staged.steps ?? [])])];
  const previous = { release, generated };
  const state = { from, steps, previous, removedTools, isResumed: Boolean(unfinished) };

  let summary = "That was a dry run: nothing was written.";
  if (dryRun) {
    const diff = formatPlanDiff(project);
    output.addFields({ diff });
    output.log(diff.trimEnd());
  } else {
    if (install)
      await commitAndVerifyUpgrade(context, project, state, { ...installContext, signal });
    else commitUpgrade(project, state);
    // The dev script finds the CLI through that directory.
    if (hasLauncher(project)) writeLauncher(project);
    else if (canReload(project)) writeDevDirectory(project);
    const action = install ? "Upgraded" : "Wrote the files of the upgrade";
    const headline = `${action} from ${from} to ${CURRENT_RELEASE}`;
    output.log(`${headline}\n${describeChanges(changes, root)}`.trimEnd(), "success");
    summary = install
      ? describeRestartRequirement(root)
      : "Clients run the old code until the upgrade is finished.";
  }
  const remainingSteps = install ? steps : [FINISH_STEP, ...steps];
  output.addFields({ files: changes, notes, steps: remainingSteps });
  for (const note of notes) output.log(note, "warning");
  const list = remainingSteps.map((step) => `- ${step}`).join("\n");
  output.printSummary(summary, list && `What you must do:\n${indentText(list)}`);
  // Last, so that a run that is killed before it prints the steps is repeated.
  if (install && !dryRun) writeRecordFields(project, { unfinishedUpgrade: undefined });
}
