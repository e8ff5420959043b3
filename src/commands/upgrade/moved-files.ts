import { type Origin, renderAllFiles } from "../../addons/origin.ts";
import { listReleasesSince, loadTemplates } from "../../generator/history.ts";
import { listExports } from "../../project/source/imports.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { CliError } from "../../util/errors.ts";
import { indentText } from "../../util/text.ts";

/** Captures the project path of a source template. Starters are excluded, as users copy them. */
const SOURCE_TEMPLATE = /^(?:base|(?:addons|shared)\/[^/]+)\/(src\/.*\.ts)$/;

/** Refuses a project in which a moved file would silently keep the code of an old release. */
export function assertNoMovedFiles(
  project: StagedProject,
  origins: Origin[],
  release: string,
  keptPaths: string[],
): void {
  const history = listReleasesSince(release).map((version) => loadTemplates(version) ?? {});
  const templates = history.flatMap(Object.entries).flatMap(([name, text]) => {
    const file = SOURCE_TEMPLATE.exec(name)?.[1];
    return file ? { path: project.resolvePath(file), text: String(text) } : [];
  });
  const currentPaths = renderAllFiles(project, origins)
    .keys()
    .map((n) => project.resolvePath(n));
  const excluded = new Set([...keptPaths, ...currentPaths, ...templates.map(({ path }) => path)]);
  const { sources } = project;
  const candidates = [...sources]
    .filter(([path]) => !excluded.has(path))
    .map(([path, text]) => ({ path, exports: listExports(text), lines: normalizeLines(text) }));

  const moves = new Set<string>();
  for (const { path, text } of templates.filter(({ path }) => !sources.has(path))) {
    const [names, lines] = [listExports(text), normalizeLines(text)];
    const copy = candidates.find(
      (candidate) =>
        names.every((name) => candidate.exports.includes(name)) &&
        lines.intersection(candidate.lines).size > lines.size / 2,
    );
    if (copy)
      moves.add(`${project.toRelativePath(copy.path)}, from ${project.toRelativePath(path)}`);
  }
  if (moves.size === 0) return;
  throw new CliError(
    "conflict",
    `Nothing was written, as these generated files were moved and would miss their fixes:\n${indentText([...moves].join("\n"))}`,
    "Move them back until the upgrade is finished, or pass --keep <file> to leave one as it is.",
  );
}

/** The lines without imports and without the characters that a formatter changes. */
function normalizeLines(text: string): Set<string> {
  const lines = text.split("\n").filter((line) => !line.startsWith("import "));
  return new Set(lines.map((line) => line.replace(/\W/g, "")).filter(Boolean));
}
