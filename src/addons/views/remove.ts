import { matchesRecord } from "../../project/additions.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { CliError } from "../../util/errors.ts";
import { formatSuggestion } from "../../util/text.ts";
import { type Origin, type RemovalTarget, renderOrigins, toRemovableFiles } from "../origin.ts";
import { getViewFiles, listAttachedViews, removeViewAttachment } from "./attach.ts";
import { listBrowserCode, views } from "./index.ts";

/** The views of `tools`. The project's last view includes the add-on's own files. */
export function getViewTargets(
  project: StagedProject,
  origins: Origin[],
  tools: string[],
): RemovalTarget[] {
  const attached = listAttachedViews(project);
  const targets = tools.map((tool): RemovalTarget => {
    if (!hasView(project, tool)) {
      const hint = `${formatSuggestion(tool, attached)}A view has the name of its tool.`;
      throw new CliError("not-found", `The project has no view of "${tool}".`, hint);
    }
    const files = getViewFiles(tool)
      .map((file) => project.resolvePath(file))
      .map((path) => ({ path, isUnedited: () => matchesRecord(project, path) }));
    const undoEdits = (): void => removeViewAttachment(project, tool);
    return { name: `the view of ${tool}`, files, undoEdits };
  });

  const [last, origin] = [targets.at(-1), origins.find(({ addon }) => addon === views)];
  if (!last || !origin || attached.some((tool) => !tools.includes(tool))) return targets;
  const helpers = toRemovableFiles(project, renderOrigins([origin]).files);
  const removed = [...targets.flatMap(({ files }) => files), ...helpers].map(({ path }) => path);
  // The user's own browser code needs the add-on too.
  if (listBrowserCode(project).some((path) => !removed.includes(path))) return targets;
  return targets.with(-1, { ...last, origin, files: [...last.files, ...helpers] });
}

/** The tools that have a view and are removed with `targets`. */
export function listRemovedViews(project: StagedProject, targets: RemovalTarget[]): string[] {
  if (!project.has(views)) return [];
  const removed = targets.flatMap(({ files }) => files.map(({ path }) => path));
  const registered = project.listNames("tool", (_, file) => removed.includes(file));
  const tools = [
    ...registered.filter(({ file }) => removed.includes(file)),
    ...targets.flatMap(({ origin }) => origin?.addon?.listTools?.(project) ?? []),
  ];
  return [...new Set(tools.map(({ name }) => name))].filter((name) => hasView(project, name));
}

function hasView(project: StagedProject, tool: string): boolean {
  if (/[\\/]/.test(tool)) return false;
  return project.exists(getViewFiles(tool)[0]) || listAttachedViews(project).includes(tool);
}
