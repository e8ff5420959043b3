import { sep } from "node:path";
import { renderFile } from "../../generator/render.ts";
import { recordFingerprint } from "../../project/additions.ts";
import { findCalls, getStringValue, hasStringLiteral } from "../../project/source/parse.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { CliError } from "../../util/errors.ts";
import { formatSuggestion } from "../../util/text.ts";
import type { InstallContext } from "../addon.ts";
import { type StagedAddons, stageAddons } from "../engine.ts";
import { getViewFiles, hasResourceUri, insertViewAttachment, listAttachedViews } from "./attach.ts";
import { VIEWS_DIRECTORY, views } from "./index.ts";

/** Adds only what is missing, so that a second run completes the first. */
export function stageView(
  project: StagedProject,
  tool: string,
  context: InstallContext,
): StagedAddons {
  const toolFile = findToolFile(project, tool);
  if (hasResourceUri(project.sources.get(toolFile) ?? "", tool)) {
    const hint = "Nothing was written. Remove the resourceUri from its _meta first.";
    throw new CliError("conflict", `${tool} already declares a view of its own.`, hint);
  }
  const staged = stageAddons(project, [{ addon: views }], context);
  if (!listAttachedViews(project).includes(tool))
    staged.manualEdits.unshift(...insertViewAttachment(project, tool, toolFile));
  for (const file of getViewFiles(tool).filter((path) => project.read(path) === undefined)) {
    const template = `primitives/view/view.${file.endsWith(".html") ? "html" : "ts.hbs"}`;
    const path = project.resolvePath(file);
    project.plan.create(path, renderFile(template, { name: tool }));
    recordFingerprint(project, path);
  }
  const uri = `ui://views/${tool}.html`;
  staged.addedPrimitives.push({ kind: "tool", name: tool });
  staged.addedPrimitives.push({ kind: "resource", name: `the view of ${tool}`, uri });
  return staged;
}

/** Returns the file that names `tool`, or throws. */
export function findToolFile(project: StagedProject, tool: string): string {
  const file = project.findRegistrationFile("tool", tool) ?? findIndirectName(project, tool);
  if (file === undefined) {
    const names = project.listNames("tool").map(({ name }) => name);
    const hint = `${formatSuggestion(tool, names)}create-mcp-server call lists the tools.`;
    throw new CliError("not-found", `The project has no tool "${tool}".`, hint);
  }
  if (/^\w[\w.-]*$/.test(tool)) return file;
  const hint = "Rename the tool, with letters, digits, _ and - only.";
  throw new CliError("unsupported", `A view's files cannot be named "${tool}".`, hint);
}

/** A name may reach `registerTool` through a variable. The final check verifies that it does. */
function findIndirectName(project: StagedProject, tool: string): string | undefined {
  // The API runtime also registers through variables, but `listNames` has its tools.
  const skipped = [VIEWS_DIRECTORY, "src/openapi"].map((path) => project.resolvePath(path) + sep);
  const sources = [...project.sources].filter(([path]) => !skipped.some((s) => path.startsWith(s)));
  const calls = sources.flatMap(([, text]) => findCalls(text, "registerTool"));
  if (calls.every((call) => getStringValue(call.arguments[0]))) return undefined;
  return sources.find(([, text]) => hasStringLiteral(text, tool))?.[0];
}
