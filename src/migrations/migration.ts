import type { InstallContext } from "../addons/addon.ts";
import type { StagedProject } from "../project/staged-project.ts";
import type { Host } from "../util/host.ts";

/**
 * What `upgrade` does for a project older than `release`, in addition to the three-way merge.
 * Both functions are idempotent, as an interrupted upgrade runs them again.
 */
export interface Migration {
  release: string;
  beforeMerge(project: StagedProject, context: MigrationContext): void;
  afterMerge(project: StagedProject, context: MigrationContext): MigrationResult;
}

export interface MigrationContext extends InstallContext {
  host: Host;
  /** The absolute paths of `--keep`. */
  keep: string[];
}

export interface MigrationResult {
  notes?: string[];
  /** What the user must do. */
  steps?: string[];
  /** The tools that the upgraded server intentionally no longer offers. */
  removedTools?: string[];
}
