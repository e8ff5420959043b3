import { basename, join } from "node:path";
import { LOCKS } from "package-manager-detector/constants";
import { hasContent } from "../../fs/write.ts";
import { formatCommandSequence } from "../../process/shell.ts";
import { getAllDependencies } from "../../project/manifest.ts";
import { installDependencies, type Toolchain } from "../../project/packages/toolchain.ts";
import { loadProject } from "../../project/project.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import type { ListingNames } from "../../protocol/listing.ts";
import { CliError, toCliError } from "../../util/errors.ts";
import { isDeepEqual } from "../../util/json.ts";
import { indentText } from "../../util/text.ts";
import type { CommandContext } from "../definition.ts";
import { buildAndCheck, installAndBuild, installIfNeeded, listManualSteps } from "./build.ts";

const TEXT_LOCKFILES = Object.keys(LOCKS).filter((name) => !name.endsWith(".lockb"));

export interface Transaction extends Pick<Toolchain, "packageManager" | "signal"> {
  project: StagedProject;
  /** The next step after a failure. */
  advice: string;
  /** Installs even if the plan changes no dependency. */
  forceInstall?: boolean;
  commit(): void;
  /** Returns the paths that it did not restore. */
  rollBack(): string[];
  /** Describes what the server should offer and does not, if anything. */
  findRegression?(listing: ListingNames): string | undefined;
}

/** Commits, then installs, builds and checks. If any of that fails, it rolls the commit back. */
export async function commitAndVerify(
  context: CommandContext,
  transaction: Transaction,
): Promise<void> {
  const { project: staged, packageManager, signal, forceInstall } = transaction;
  const { plan, root } = staged;
  const dependenciesBefore = getAllDependencies(loadProject(root).manifest);
  const lockfiles = TEXT_LOCKFILES.map((name) => join(root, name));
  for (const path of lockfiles) plan.read(path);
  transaction.commit();

  const hasNewDependencies =
    forceInstall || !isDeepEqual(dependenciesBefore, getAllDependencies(staged.manifest));
  // With npm, the lockfile is written only after the check, so a rollback never has to touch it.
  const keepLockfile = packageManager === "npm";
  const project = loadProject(root, staged.manifest);
  const options = { project, packageManager, signal, hasNewDependencies, resumeHint: "" };
  try {
    await installIfNeeded(context, { ...options, keepLockfile });
    // Other package managers cannot install without writing their lockfile.
    if (hasNewDependencies && !keepLockfile)
      for (const path of lockfiles) if (LOCKS[basename(path)] === packageManager) plan.adopt(path);
    const listing = await buildAndCheck(context, options);
    const regression = listing && transaction.findRegression?.(listing);
    if (regression) throw new CliError("check-failed", regression, "");
    const install = (): Promise<void> => installDependencies(options);
    if (hasNewDependencies && keepLockfile)
      await context.output.runStep("Updating the lockfile", install, () => "Updated the lockfile");
  } catch (caught) {
    const { code, message } = toCliError(caught);
    const notRestored = transaction.rollBack();
    const changedLockfiles = lockfiles.filter((path) => !hasContent(path, plan.readOriginal(path)));
    const kept = [...new Set([...notRestored, ...changedLockfiles])].sort();
    context.output.addFields({ files: [], checked: undefined, putBack: true, kept });
    const rebuild = async (): Promise<boolean> => {
      await installAndBuild(context, { ...options, keepLockfile, project: loadProject(root) });
      return true;
    };
    const isRebuilt = !signal.aborted && (await rebuild().catch(() => false));
    const lines = [
      describeRollback(kept.map((path) => staged.toRelativePath(path))),
      isRebuilt ? [] : `Run: ${formatCommandSequence(listManualSteps(options))}`,
      transaction.advice,
    ];
    throw new CliError(code, message, lines.flat().join("\n"));
  }
}

function describeRollback(keptPaths: string[]): string {
  if (keptPaths.length === 0) return "The project's files were rolled back.";
  return [
    "These files changed while the command ran, or could not be restored, and were kept as they are:",
    indentText(keptPaths.join("\n")),
    "They may still contain this command's changes. The other files were rolled back.",
  ].join("\n");
}
