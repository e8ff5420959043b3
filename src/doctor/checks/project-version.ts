import { describeUnfinishedUpgrade, getNotesSince } from "../../generator/history.ts";
import { describeRelease } from "../../migrations/gate.ts";
import {
  CURRENT_RELEASE,
  getRelease,
  getUnfinishedUpgrade,
  isOlderVersion,
} from "../../project/record.ts";
import { SDK_V1_MIGRATION_HINT, usesSdkV1 } from "../../project/sdk-version.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { createErrorFinding, createWarningFinding, type Finding } from "../finding.ts";

/** Whether a project is older than the current templates, or than the SDK. */
export function checkProjectVersion(project: StagedProject): Finding[] {
  const sdkCause = "The project uses version 1 of the MCP SDK.";
  if (usesSdkV1(project))
    return [createWarningFinding("outdated", sdkCause, SDK_V1_MIGRATION_HINT)];
  const fix = "Run: create-mcp-server upgrade";
  const unfinishedFrom = getUnfinishedUpgrade(project)?.from;
  if (unfinishedFrom)
    return [createErrorFinding("outdated", describeUnfinishedUpgrade(unfinishedFrom), fix)];
  const release = getRelease(project);
  if (!release || !isOlderVersion(release, CURRENT_RELEASE)) return [];
  const cause = describeRelease(release);
  const evidence = getNotesSince(project, release)
    .flatMap(({ fault }) => fault ?? [])
    .join("\n");
  if (!evidence) return [createWarningFinding("outdated", cause, fix)];
  return [createErrorFinding("outdated", `${cause} It lacks safety fixes.`, fix, { evidence })];
}
