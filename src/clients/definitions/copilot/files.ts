import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { up } from "empathic/walk";
import { createJsonFormat, STRICT } from "../../../formats/json.ts";
import { resolveSymlinks } from "../../../fs/read.ts";
import { findGitRoot } from "../../../process/git.ts";
import type { Host } from "../../../util/host.ts";
import { isStringArray } from "../../../util/json.ts";
import type { Client, ClientConfig, ConfigSource, PolicyCheck } from "../../client.ts";
import { createSources, joinEach, listRepositoryDirectories } from "../shared/locations.ts";
import { createUntrustedReason, readSettings } from "../shared/settings-files.ts";

const format = createJsonFormat(STRICT);

export const getConfigDirectory = ({ env, home, cwd }: Host): string =>
  resolve(cwd, env.COPILOT_HOME || join(home, ".copilot"));

/** It reads one of two files per directory, and also accepts servers at that file's top level. */
export function getSources(host: Host, projectDir: string): ConfigSource[][] {
  const project = listRepositoryDirectories(host, projectDir).flatMap((directory) => {
    const [rootFile, gitHubFile] = [
      join(directory, ".mcp.json"),
      join(directory, ".github/mcp.json"),
    ];
    const shared = existsSync(rootFile) || !existsSync(gitHubFile);
    const options = { format, shared, secondary: directory !== projectDir };
    return [["mcpServers"], []].flatMap((key) =>
      createSources("project", shared ? rootFile : gitHubFile, { ...options, key }),
    );
  });
  const userFile = join(getConfigDirectory(host), "mcp-config.json");
  return [[...createSources("user", userFile), ...project]];
}

/** It still accepts the keys that older releases wrote. */
function readList(path: string, key: string, legacyKey: string): string[] {
  const settings = readSettings(path);
  const list = settings[key] ?? settings[legacyKey];
  return isStringArray(list) ? list : [];
}

function isTrusted(host: Host, directory: string): boolean {
  if (host.env.COPILOT_ALLOW_ALL === "true") return true;
  const stateFile = join(getConfigDirectory(host), "config.json");
  const ancestors = up(resolveSymlinks(directory));
  const trustedPaths = readList(stateFile, "trustedFolders", "trusted_folders");
  return trustedPaths.some((path) => ancestors.includes(resolveSymlinks(resolve(path))));
}

export const checkTrust: Client["checkSource"] = ({ path, scope }, { host, config }) => {
  const directory = basename(path) === ".mcp.json" ? dirname(path) : dirname(dirname(path));
  if (scope !== "project" || config || isTrusted(host, directory)) return undefined;
  return createUntrustedReason(directory, "Start copilot there, and trust it permanently.");
};

export function createPolicyCheck({ host, projectDir }: ClientConfig): PolicyCheck {
  const root = findGitRoot(projectDir) ?? projectDir;
  const projectFiles = isTrusted(host, root) ? ["settings.json", "settings.local.json"] : [];
  const lists = [
    ...joinEach(getConfigDirectory(host), "config.json", "settings.json"),
    ...joinEach(join(root, ".github", "copilot"), ...projectFiles),
  ].map((path) => ({
    cause: `"disabledMcpServers" in ${path} lists it`,
    names: new Set(readList(path, "disabledMcpServers", "disabled_mcp_servers")),
  }));
  return (name) => lists.filter(({ names }) => names.has(name)).map(({ cause }) => cause);
}
