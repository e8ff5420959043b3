import { existsSync, realpathSync } from "node:fs";
import { basename, dirname } from "node:path";
import { up } from "empathic/find";
import { getCommandOutput } from "./run.ts";

export function findGitRoot(directory: string): string | undefined {
  const marker = up(".git", { cwd: directory });
  return marker && dirname(marker);
}

/** Whether git tracks the file, or the file that it links to, as in a dotfiles repository. */
export function isTracked(path: string): boolean {
  if (!existsSync(path)) return false;
  const file = realpathSync(path);
  return isGitSuccessful(dirname(file), ["ls-files", "--error-unmatch", "--", basename(file)]);
}

/** Whether the file is tracked and has no uncommitted changes. */
export function isCommitted(path: string): boolean {
  const unchanged = ["diff", "--quiet", "HEAD", "--", basename(path)];
  return isTracked(path) && isGitSuccessful(dirname(path), unchanged);
}

/** Whether `git add .` would stage the file. */
export function isCommittable(path: string): boolean {
  const root = findGitRoot(dirname(path));
  return root !== undefined && !isGitSuccessful(root, ["check-ignore", "--quiet", "--", path]);
}

/** The rule by which git ignores a path that it does not track, if any does. */
export function findIgnoreRule(path: string): { file: string; pattern: string } | undefined {
  const root = findGitRoot(dirname(path));
  const output = root && getCommandOutput(["git", "check-ignore", "--verbose", "--", path], root);
  const [, file, pattern] = /^(.+?):\d+:([^!].*)\t/.exec(output ?? "") ?? [];
  return file && pattern ? { file, pattern } : undefined;
}

/** The account that the repository's origin belongs to, if that is on GitHub. */
export function getGitHubOwner(directory: string): string | undefined {
  const cwd = findGitRoot(directory);
  const origin = cwd && getCommandOutput(["git", "remote", "get-url", "origin"], cwd);
  return /github\.com[:/]([A-Za-z0-9-]+)\//.exec(origin ?? "")?.[1];
}

function isGitSuccessful(cwd: string, args: string[]): boolean {
  return findGitRoot(cwd) !== undefined && getCommandOutput(["git", ...args], cwd) !== undefined;
}
