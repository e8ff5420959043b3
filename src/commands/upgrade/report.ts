import { relative } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { styleBold } from "../../cli/output.ts";
import { isSecretsFile } from "../../fs/dot-env.ts";
import { formatCommand } from "../../process/shell.ts";
import { normalizeText } from "../../project/source/chunks.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { CliError } from "../../util/errors.ts";
import { formatCount, indentText } from "../../util/text.ts";
import type { CommandContext } from "../definition.ts";
import type { Conflict, ConflictResolutions } from "./files.ts";

/** For the template's side of a conflict. `--dry-run` shows all of it. */
const MAX_DIFF_LINES = 30;

function formatDiff(name: string, before = "", after = ""): string {
  const names = [before ? `a/${name}` : "/dev/null", after ? `b/${name}` : "/dev/null"] as const;
  const texts = [normalizeText(before), normalizeText(after)] as const;
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  return createTwoFilesPatch(...names, ...texts, undefined, undefined, options);
}

export function formatPlanDiff(project: StagedProject): string {
  const { plan } = project;
  const paths = plan.changes.map(({ path }) => path).filter((path) => !isSecretsFile(path));
  const formatFile = (path: string): string =>
    formatDiff(project.toRelativePath(path), plan.readOriginal(path), plan.read(path));
  return paths.map(formatFile).join("");
}

/** Shows each conflict, and returns the error that says how to resolve them. */
export function reportConflicts(
  { host, output }: CommandContext,
  conflicts: Conflict[],
  resolutions: ConflictResolutions,
  showsFullDiff: boolean,
): CliError {
  const formatChange = (base: string, text: string): string =>
    formatDiff("", base, text).split("\n").slice(2).join("\n").trimEnd();
  const described = conflicts.map(({ path, base, theirs, ours }) => ({
    path,
    yours: formatChange(base, theirs),
    ours: ours ? formatChange(base, ours) : "This file is no longer generated.",
  }));
  output.addFields({ files: [], conflicts: described });
  for (const { path, yours, ours } of described) {
    const lines = ours.split("\n");
    const omittedCount = showsFullDiff ? 0 : lines.splice(MAX_DIFF_LINES).length;
    if (omittedCount > 0) lines.push(`... and ${omittedCount} more lines, which --dry-run shows`);
    const diffs = `Your change:\n${indentText(yours)}\nTemplate change:\n${indentText(lines.join("\n"))}`;
    output.log(`${styleBold(relative(host.cwd, path))}\n${diffs}`, "failure");
  }
  const paths = conflicts.map(({ path }) => path);
  const formatUpgradeCommand = (flag: keyof ConflictResolutions): string => {
    const args = Object.entries({
      ...resolutions,
      [flag]: [...resolutions[flag], ...paths],
    }).flatMap(([name, files]) => files.flatMap((file) => [`--${name}`, relative(host.cwd, file)]));
    return indentText(formatCommand(host, ["create-mcp-server", "upgrade", ...args]));
  };
  const hint = [
    "To take the new template, and save your version as <file>.orig:",
    formatUpgradeCommand("replace"),
    "Or apply the template change to your file, and then keep it:",
    formatUpgradeCommand("keep"),
  ];
  const message = `Nothing was written, as your changes conflict with the new templates in ${formatCount(paths.length, "file")}.`;
  return new CliError("conflict", message, hint.join("\n"));
}
