import { join, relative, sep } from "node:path";
import type { Plan } from "../../fs/plan.ts";
import { isCommittable, isTracked } from "../../process/git.ts";
import { maskServerConfig } from "../../secrets/mask.ts";
import { CliError } from "../../util/errors.ts";
import { isDeepEqual } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import type { ConfigSource } from "../client.ts";

export interface GitOptions {
  projectDir: string;
  force?: boolean;
  /** Whether to add a project file to .gitignore, as it will contain machine-specific paths. */
  ignoreProjectFile?: boolean;
}

export function hasSecrets(serverConfig: ServerConfig): boolean {
  return !isDeepEqual(serverConfig, maskServerConfig(serverConfig));
}

/** Notes for an entry with machine-specific paths in a project file that may be committed. */
export function describeMachinePaths(path: string, isIgnored: boolean): string[] {
  const advice =
    "the entry contains machine-specific paths. --portable writes an entry that works in any clone.";
  if (isTracked(path)) return [`Git tracks this file, and ${advice}`];
  return !isIgnored && isCommittable(path) ? [`Git does not ignore this file, and ${advice}`] : [];
}

/** Keeps secrets and machine-specific paths out of commits. Returns notes for the user. */
export function preventSecretCommit(
  plan: Plan,
  { path, scope }: ConfigSource,
  serverConfig: ServerConfig,
  { projectDir, force, ignoreProjectFile }: GitOptions,
): string[] {
  if (hasSecrets(serverConfig) && !force && isTracked(path)) {
    throw new CliError(
      "tracked-secret",
      `Git tracks ${path}, and this entry contains a value that may be a secret.`,
      "Reference a variable instead (--env NAME, --token-env NAME, --header Name=env:NAME), or pass --force if it is not a secret.",
    );
  }
  const isExposed = hasSecrets(serverConfig) && isCommittable(path);
  const shouldIgnore = ignoreProjectFile || (isExposed && scope === "project" && !force);
  if (shouldIgnore && path.startsWith(projectDir + sep)) {
    if (isTracked(path)) return [];
    const pattern = relative(projectDir, path).replaceAll(sep, "/");
    plan.addLines(join(projectDir, ".gitignore"), [pattern]);
    return ignoreProjectFile ? [] : ["The file may contain a secret, and was added to .gitignore."];
  }
  return isExposed ? ["Git does not ignore this file. Do not commit it with a secret inside."] : [];
}
