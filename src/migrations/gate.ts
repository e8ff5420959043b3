import { addons } from "../addons/index.ts";
import { Plan } from "../fs/plan.ts";
import { CURRENT_RELEASE, getRelease, isOlderVersion } from "../project/record.ts";
import { StagedProject } from "../project/staged-project.ts";
import { CliError } from "../util/errors.ts";
import { inferRecord } from "./0.3.0/infer-record.ts";

/** Opens a project of any release. The record of an older one is completed in memory. */
export function openAnyProject(root: string): StagedProject {
  const project = new StagedProject(new Plan(), root, addons);
  inferRecord(project);
  return project;
}

/** Throws for a newer project. `add` and `remove` also need an older one to be upgraded first. */
export function openSupportedProject(root: string, { allowOlder = false } = {}): StagedProject {
  const project = openAnyProject(root);
  const release = getRelease(project) ?? CURRENT_RELEASE;
  const isNewer = isOlderVersion(CURRENT_RELEASE, release);
  if (!isNewer && (allowOlder || release === CURRENT_RELEASE)) return project;
  const step = isNewer ? "Update create-mcp-server" : "Run create-mcp-server upgrade";
  const hint = `Nothing was written. ${step} first.`;
  throw new CliError(isNewer ? "unsupported" : "outdated", describeRelease(release), hint);
}

export function describeRelease(release: string): string {
  return `The project is at release ${release}, and this CLI is at ${CURRENT_RELEASE}.`;
}
