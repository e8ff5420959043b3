import { rmSync } from "node:fs";
import { Output } from "../../cli/output.ts";
import { Plan } from "../../fs/plan.ts";
import { isDraftPath } from "../../fs/write.ts";
import type { Toolchain } from "../../project/packages/toolchain.ts";
import { listProjectPaths } from "../../project/paths.ts";
import { loadProject } from "../../project/project.ts";
import {
  CURRENT_RELEASE,
  openRecord,
  setRecordedValue,
  type UnfinishedUpgrade,
} from "../../project/record.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { CliError, toCliError } from "../../util/errors.ts";
import { formatList } from "../../util/text.ts";
import type { CommandContext } from "../definition.ts";
import { installBuildAndVerify } from "../shared/build.ts";
import { commitAndVerify } from "../shared/transaction.ts";

// The record changes in three steps, so that the next run can resume after a kill at any point:
// 1. `unfinishedUpgrade` is set, before any other file is written.
// 2. `release` and `generated` are updated, after all the other files are written.
// 3. `unfinishedUpgrade` is deleted, after the install, the build and the check.

export interface UpgradeState extends UnfinishedUpgrade {
  /** The fields of step 2. `release` is the current one if an earlier run wrote every file. */
  previous: { release: string; generated: unknown };
  isResumed: boolean;
  removedTools: string[];
}

/** Steps 1 and 2. */
export function commitUpgrade(project: StagedProject, state: UpgradeState): void {
  const { from, steps, previous, isResumed } = state;
  if (isResumed)
    for (const file of listProjectPaths(project.root).filter(isDraftPath)) rmSync(file);
  const { data, path } = openRecord(project);
  const journal = { ...previous, unfinishedUpgrade: { from, steps } };
  for (const [key, value] of Object.entries(journal)) setRecordedValue(project, [key], value);
  project.plan.commit(path);
  writeRecordFields(project, { release: data.release, generated: data.generated });
}

/** Edits the record as it is on disk now, so that a concurrent edit of it is preserved. */
export function writeRecordFields({ root }: StagedProject, fields: object): void {
  const plan = new Plan();
  for (const [key, value] of Object.entries(fields)) setRecordedValue({ plan, root }, [key], value);
  plan.commit();
}

/** Commits an upgrade, and rolls it back unless the server builds and offers all that it did. */
export async function commitAndVerifyUpgrade(
  context: CommandContext,
  project: StagedProject,
  state: UpgradeState,
  tools: Pick<Toolchain, "packageManager" | "signal">,
): Promise<void> {
  const toolchain = { ...tools, project: loadProject(project.root), resumeHint: "" };
  if (state.previous.release === CURRENT_RELEASE) {
    // An earlier run wrote the files, so this one has nothing to roll back.
    commitUpgrade(project, state);
    const resumeHint = "The upgrade is unfinished. Fix that, then run: create-mcp-server upgrade";
    await installBuildAndVerify(context, { ...toolchain, resumeHint, hasNewDependencies: true });
    return;
  }
  // A partly upgraded project may not build, so it gives no baseline.
  const baseline = state.isResumed ? [] : await listBaselineNames(context, toolchain);
  // The merge also depends on files that it only read.
  if (!project.plan.isCurrent()) {
    const message = "A file changed during the upgrade, so nothing was written.";
    throw new CliError("conflict", message, "Run it again.");
  }
  await commitAndVerify(context, {
    ...tools,
    project,
    forceInstall: state.isResumed,
    advice: "To write the files and fix them yourself, run upgrade with --no-install.",
    commit: () => commitUpgrade(project, state),
    // Reverses steps 2 and 1. After a partial rollback, the upgrade stays unfinished.
    rollBack() {
      writeRecordFields(project, state.previous);
      return project.plan.rollBack();
    },
    findRegression(listing) {
      const offered = new Set([...Object.values(listing).flat(), ...state.removedTools]);
      const missing = formatList(baseline.filter((name) => !offered.has(name)));
      return missing && `The upgraded server no longer offers ${missing}.`;
    },
  });
}

/** Builds and starts the project before the upgrade, and lists what it offers. */
async function listBaselineNames(context: CommandContext, toolchain: Toolchain): Promise<string[]> {
  // An output in JSON mode that is never finished prints nothing.
  const output = new Output(true);
  try {
    const listing = await context.output.runStep(
      "Checking the project as it is",
      () => installBuildAndVerify({ ...context, output }, toolchain),
      () => "Checked the project as it is",
    );
    return Object.values(listing ?? {}).flat();
  } catch (caught) {
    context.output.addSecrets(output.secrets);
    const { code, message } = toCliError(caught);
    const hint = "That is the project before any upgrade, and nothing was changed. Fix it first.";
    throw new CliError(code, message, code === "cancelled" ? "Nothing was changed." : hint);
  }
}
