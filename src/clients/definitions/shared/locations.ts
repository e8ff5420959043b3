import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { up } from "empathic/walk";
import { lstatIfExists, readText } from "../../../fs/read.ts";
import { findGitRoot } from "../../../process/git.ts";
import type { Host } from "../../../util/host.ts";
import type { ConfigSource } from "../../client.ts";

export const getXdgConfigHome = ({ env, home }: Host): string =>
  env.XDG_CONFIG_HOME || join(home, ".config");

export const getLocalAppData = ({ env, home }: Host): string =>
  env.LOCALAPPDATA || join(home, "AppData", "Local");

/** The directory in which desktop applications store their settings. */
export function getAppDataDirectory(host: Host): string {
  if (host.platform === "darwin") return join(host.home, "Library", "Application Support");
  if (host.platform === "win32") return host.env.APPDATA || join(host.home, "AppData", "Roaming");
  return getXdgConfigHome(host);
}

/** The directory of the administrator's settings for the program `name`. */
export function getSystemDirectory(
  { platform }: Host,
  name: string,
  { macName = name, windowsRoot = "C:\\ProgramData" },
): string {
  if (platform === "darwin") return `/Library/Application Support/${macName}`;
  return platform === "win32" ? join(windowsRoot, name) : `/etc/${name}`;
}

export const joinEach = (directory: string, ...names: string[]): string[] =>
  names.map((name) => join(directory, name));

export const listChildPaths = (directory: string): string[] =>
  existsSync(directory) ? readdirSync(directory).map((name) => join(directory, name)) : [];

/** Each directory from the repository root, or else the file system root, down to the cwd. */
export function listDirectoriesFromRoot({ cwd }: Host, projectDir: string): string[] {
  const innermost = up(cwd).includes(projectDir) ? cwd : projectDir;
  return up(innermost, { last: findGitRoot(projectDir) }).toReversed();
}

/** Like `listDirectoriesFromRoot`, but only `projectDir` if that is not in a repository. */
export const listRepositoryDirectories = (host: Host, projectDir: string): string[] =>
  findGitRoot(projectDir) ? listDirectoriesFromRoot(host, projectDir) : [projectDir];

/** The repository root; for a linked worktree, the root of the main worktree. */
export function findMainWorktree(directory: string): string | undefined {
  const root = findGitRoot(directory);
  if (!root || !lstatIfExists(join(root, ".git"))?.isFile()) return root;
  const link = readText(join(root, ".git"))?.trim() ?? "";
  const target = /^gitdir: (.+)[\\/]worktrees[\\/][^\\/]+$/.exec(link)?.[1];
  if (!target) return root;
  const commonDir = resolve(root, target);
  return basename(commonDir) === ".git" ? dirname(commonDir) : commonDir;
}

/** One source per path. `key` defaults to "mcpServers". */
export function createSources(
  scope: ConfigSource["scope"],
  paths: string | string[],
  options?: Partial<ConfigSource>,
): ConfigSource[] {
  return [paths].flat().map((path) => ({ path, scope, key: ["mcpServers"], ...options }));
}

/** The common layout: a user file, and a project file that overrides it. */
export function createUserAndProjectSources(
  userFile: string,
  projectFile: string,
  options?: Partial<ConfigSource>,
): ConfigSource[] {
  // In the home directory, both paths can be the same file.
  const project = userFile === projectFile ? [] : createSources("project", projectFile, options);
  return [...createSources("user", userFile, options), ...project];
}
