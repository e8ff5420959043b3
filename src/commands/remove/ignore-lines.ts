import { basename, posix } from "node:path";
import { renderOrigins } from "../../addons/origin.ts";
import { listProjectPaths } from "../../project/paths.ts";
import { getRecordedList, setRecordedValue } from "../../project/record.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import type { Removal } from "./prune.ts";

/**
 * Deletes the ignore lines that `add` inserted for the `removed` add-ons, unless they match a path
 * that remains. Returns a note for each line that it kept for that reason.
 */
export function removeIgnoreLines(project: StagedProject, removal: Removal): string[] {
  const { plan, root } = project;
  const needed = renderOrigins(removal.remaining).ignoreLines;
  const notes: string[] = [];
  for (const [file, lines] of renderOrigins(removal.removed).ignoreLines) {
    const deleted = plan.changes.flatMap(({ path, action }) => (action === "delete" ? path : []));
    const existing = listProjectPaths(root).filter((path) => !deleted.includes(path));
    const paths = existing.map((path) => project.toRelativePath(path));
    // Without a Dockerfile, no build reads .dockerignore.
    const hasDockerfile = paths.some((path) => /(docker|container)file/i.test(basename(path)));
    const isRead = file !== ".dockerignore" || hasDockerfile;
    const rest = project.read(file)?.split(/(?<=\n)/) ?? [];
    const stillRecorded = getRecordedList(project, ["added", file]).filter((line) => {
      if (!lines.includes(line) || needed.get(file)?.includes(line)) return true;
      const index = rest.findLastIndex((text) => text.trim() === line);
      if (index < 0) return false;
      const match = isRead && paths.find((path) => matchesIgnoreLine(path, line));
      if (match) return notes.push(`Kept ${line} in ${file}, as it matches ${match}.`);
      rest.splice(index, 1);
      if (rest.length === 0) plan.remove(project.resolvePath(file));
      else plan.write(project.resolvePath(file), rest.join(""));
      return false;
    });
    setRecordedValue(project, ["added", file], stillRecorded);
  }
  return notes;
}

/** Matches at any depth and in any letter case, which includes every path that git would match. */
function matchesIgnoreLine(path: string, line: string): boolean {
  // A wildcard does not match a leading dot, so the dots are replaced on both sides.
  const normalize = (text: string): string => text.toLowerCase().replaceAll(".", "\u00b7");
  return posix.matchesGlob(normalize(path), `**/${normalize(line.replace(/^!?\/?|\/$/g, ""))}`);
}
