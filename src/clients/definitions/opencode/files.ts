import { join, resolve } from "node:path";
import { up } from "empathic/walk";
import type { Host } from "../../../util/host.ts";
import type { ConfigSource } from "../../client.ts";
import * as locations from "../shared/locations.ts";

const { createSources, joinEach } = locations;

export const getConfigDirectory = (host: Host): string =>
  join(locations.getXdgConfigHome(host), "opencode");

const listFiles = (
  directory: string,
  scope: ConfigSource["scope"],
  secondary = true,
): ConfigSource[] =>
  createSources(scope, joinEach(directory, "opencode.json", "opencode.jsonc"), { secondary });

/** The user and project files that both versions read, lowest priority first. */
function listCommonFiles(
  host: Host,
  projectDir: string,
  userDirectory: string,
  directories: string[],
): ConfigSource[] {
  const { OPENCODE_CONFIG: customFile } = host.env;
  return [
    ...listFiles(userDirectory, "user", Boolean(customFile)),
    ...createSources("user", customFile ? resolve(host.cwd, customFile) : []),
    ...directories.flatMap((directory) =>
      listFiles(directory, "project", directory !== projectDir),
    ),
  ];
}

/** Appends the system files, and returns a source for both server maps of each file. */
function toSources(host: Host, files: ConfigSource[]): ConfigSource[][] {
  const { ProgramData: windowsRoot, OPENCODE_CONFIG_CONTENT: inline = "" } = host.env;
  const allFiles = [
    ...files,
    ...createSources("system", "OPENCODE_CONFIG_CONTENT", { inline }),
    ...listFiles(locations.getSystemDirectory(host, "opencode", { windowsRoot }), "system"),
  ];
  return [
    allFiles.flatMap((file) => [["mcp"], ["mcp", "servers"]].map((key) => ({ ...file, key }))),
  ];
}

export function getVersion1Sources(host: Host, projectDir: string): ConfigSource[][] {
  const { env, cwd, home } = host;
  const directories = env.OPENCODE_DISABLE_PROJECT_CONFIG
    ? []
    : locations.listDirectoriesFromRoot(host, projectDir);
  return toSources(host, [
    ...createSources("user", join(getConfigDirectory(host), "config.json"), { secondary: true }),
    ...listCommonFiles(host, projectDir, getConfigDirectory(host), directories),
    ...directories
      .toReversed()
      .filter((directory) => directory !== home)
      .flatMap((directory) => listFiles(join(directory, ".opencode"), "project")),
    ...listFiles(join(home, ".opencode"), "user"),
    ...(env.OPENCODE_CONFIG_DIR ? listFiles(resolve(cwd, env.OPENCODE_CONFIG_DIR), "user") : []),
  ]);
}

/** Version 2 searches above the repository root, and has only one user directory. */
export function getVersion2Sources(host: Host, projectDir: string): ConfigSource[][] {
  const { env, cwd, home } = host;
  const userDirectory = resolve(cwd, env.OPENCODE_CONFIG_DIR ?? getConfigDirectory(host));
  const innermost = locations.listDirectoriesFromRoot(host, projectDir).at(-1) ?? projectDir;
  const ancestors = env.OPENCODE_DISABLE_PROJECT_CONFIG ? [] : up(innermost).toReversed();
  const directories = ancestors.filter((directory) => directory !== userDirectory);
  return toSources(host, [
    ...listCommonFiles(host, projectDir, userDirectory, directories),
    ...directories.flatMap((directory) =>
      listFiles(join(directory, ".opencode"), directory === home ? "user" : "project"),
    ),
  ]);
}
