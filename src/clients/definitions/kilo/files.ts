import { basename, dirname, join, resolve } from "node:path";
import { createJsonFormat, STRICT } from "../../../formats/json.ts";
import { findGitRoot } from "../../../process/git.ts";
import type { Host } from "../../../util/host.ts";
import type { ConfigSource } from "../../client.ts";
import * as locations from "../shared/locations.ts";

const { createSources, joinEach } = locations;

const USER_FILES = ["config.json", "kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc"];
const DIRECTORY_FILES = ["kilo.jsonc", "kilo.json", "opencode.jsonc", "opencode.json"];
const DOT_DIRECTORIES = [".kilocode", ".kilo"];
const LEGACY_OPTIONS = { format: createJsonFormat(STRICT), secondary: true, readOnly: true };
const key = ["mcp"];

export const getConfigDirectory = (host: Host): string =>
  join(locations.getXdgConfigHome(host), "kilo");
export const getExtensionDirectory = (host: Host): string =>
  join(locations.getAppDataDirectory(host), "Code", "User", "globalStorage", "kilocode.kilo-code");

/** Whether `source` belongs to the legacy extension, whose entries have the standard shape. */
export const isLegacySource = (source: ConfigSource): boolean => source.key[0] === "mcpServers";

/** Whether an error in the file is fatal, as in the user's and the administrator's directories. */
export const isRequiredSource = ({ path, scope }: ConfigSource): boolean =>
  scope !== "project" && basename(dirname(path)) === "kilo";

export const isUntrustedSource = ({ scope, trusted }: ConfigSource): boolean =>
  scope === "project" && !trusted;

const listFiles = (directory: string, scope: ConfigSource["scope"]): ConfigSource[] =>
  createSources(scope, joinEach(directory, ...DIRECTORY_FILES), { key, secondary: true });

function getProjectSources(host: Host, projectDir: string): ConfigSource[] {
  const directories = locations.listDirectoriesFromRoot(host, projectDir);
  const listRootFiles = (name: string, options?: Partial<ConfigSource>): ConfigSource[] =>
    directories.flatMap((directory) => {
      const paths = joinEach(directory, `${name}.json`, `${name}.jsonc`);
      return createSources("project", paths, {
        key,
        secondary: directory !== projectDir,
        ...options,
      });
    });
  // A linked worktree also reads the .kilo directory of the main worktree.
  const mainWorktree = locations.findMainWorktree(projectDir);
  const extra = mainWorktree && !directories.includes(mainWorktree) ? [mainWorktree] : [];
  // Without a repository, the ancestors of the working directory are outside the project.
  const outside = findGitRoot(projectDir) ? [] : directories.slice(0, -1);
  const listDotFiles = (directory: string): ConfigSource[] => {
    const options = { secondary: directory !== projectDir, trusted: outside.includes(directory) };
    return joinEach(directory, ...DOT_DIRECTORIES)
      .flatMap((dotDirectory) => listFiles(dotDirectory, "project"))
      .map((source) => ({ ...source, ...options }));
  };
  return [
    ...listRootFiles("kilo"),
    ...listRootFiles("opencode", { secondary: true, shared: true, readOnly: true }),
    ...[...extra, ...directories.toReversed()].filter((d) => d !== host.home).flatMap(listDotFiles),
  ];
}

export function getSources(host: Host, projectDir: string): ConfigSource[][] {
  const { env, home, cwd } = host;
  const legacyUserFile = join(getExtensionDirectory(host), "settings", "mcp_settings.json");
  const legacyProjectFiles = DOT_DIRECTORIES.map((name) => join(projectDir, name, "mcp.json"));
  const systemDirectory = locations.getSystemDirectory(host, "kilo", {
    windowsRoot: env.ProgramData,
  });
  const sources = [
    ...createSources("user", legacyUserFile, LEGACY_OPTIONS),
    ...createSources("project", legacyProjectFiles, LEGACY_OPTIONS),
    ...USER_FILES.flatMap((name) => {
      const secondary = !name.startsWith("kilo.") || Boolean(env.KILO_CONFIG);
      return createSources("user", join(getConfigDirectory(host), name), { key, secondary });
    }),
    ...createSources("user", env.KILO_CONFIG ? resolve(cwd, env.KILO_CONFIG) : [], { key }),
    ...(env.KILO_DISABLE_PROJECT_CONFIG ? [] : getProjectSources(host, projectDir)),
    ...DOT_DIRECTORIES.flatMap((name) => listFiles(join(home, name), "user")),
    ...(env.KILO_CONFIG_DIR ? listFiles(resolve(cwd, env.KILO_CONFIG_DIR), "user") : []),
    ...createSources("system", "KILO_CONFIG_CONTENT", {
      key,
      inline: env.KILO_CONFIG_CONTENT ?? "",
    }),
    ...listFiles(systemDirectory, "system"),
  ];
  return [sources];
}
