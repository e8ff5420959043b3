import { dirname, join, resolve } from "node:path";
import { up } from "empathic/walk";
import { resolveSymlinks } from "../../../fs/read.ts";
import type { Host } from "../../../util/host.ts";
import { getObjectAt, getValueAt } from "../../../util/json.ts";
import type { BlockReason, ClientConfig, ConfigSource, PolicyCheck } from "../../client.ts";
import {
  createSources,
  createUserAndProjectSources,
  getSystemDirectory,
} from "../shared/locations.ts";
import { getSetting, readSettings } from "../shared/settings-files.ts";
import { toArray } from "../shared/standard-entry.ts";

export const TRUST_ENABLED_KEY = ["security", "folderTrust", "enabled"];

export const getHomeDirectory = ({ env, home, cwd }: Host): string =>
  resolve(cwd, env.GEMINI_CLI_HOME || home);
export const getConfigDirectory = (host: Host): string => join(getHomeDirectory(host), ".gemini");
const getProjectFile = (projectDir: string): string => join(projectDir, ".gemini", "settings.json");

/** The administrator's files of lowest and of highest priority. Qwen Code has the same layout. */
export function getSystemFiles({ env }: Host, prefix: string, directory: string): [string, string] {
  const overrides = env[`${prefix}_SYSTEM_SETTINGS_PATH`] || join(directory, "settings.json");
  const defaults = join(dirname(overrides), "system-defaults.json");
  return [env[`${prefix}_SYSTEM_DEFAULTS_PATH`] || defaults, overrides];
}

export function getSources(host: Host, projectDir: string): ConfigSource[][] {
  const systemDirectory = getSystemDirectory(host, "gemini-cli", { macName: "GeminiCli" });
  const [defaults, overrides] = getSystemFiles(host, "GEMINI_CLI", systemDirectory);
  const userFile = join(getConfigDirectory(host), "settings.json");
  const sources = createUserAndProjectSources(userFile, getProjectFile(projectDir));
  return [
    [...createSources("system", defaults), ...sources, ...createSources("system", overrides)],
  ];
}

/** Each rule of a trustedFolders.json, with the real path of the directory that it applies to. */
export function readTrustRules(file: string): { key: string; directory: string; level: unknown }[] {
  return Object.entries(readSettings(file)).map(([key, level]) => {
    const directory = resolveSymlinks(resolve(level === "TRUST_PARENT" ? dirname(key) : key));
    return { key, directory, level };
  });
}

/** In an untrusted directory it starts no server, not even one from the user file. */
export function checkTrust(config: ClientConfig): BlockReason | undefined {
  if (config.config) return undefined;
  const { host, projectDir } = config;
  const { GEMINI_CLI_TRUST_WORKSPACE: trusts, GEMINI_RESTRICTED_MODE: restricted } = host.env;
  if (restricted === "true" || trusts === "false") {
    const variable = trusts === "false" ? "GEMINI_CLI_TRUST_WORKSPACE" : "GEMINI_RESTRICTED_MODE";
    return { cause: `${variable} makes every directory untrusted`, fix: `Unset ${variable}.` };
  }
  const configDirectory = getConfigDirectory(host);
  const files = config.files.filter(
    ({ path }) => path !== getProjectFile(projectDir) || dirname(path) === configDirectory,
  );
  if (trusts === "true" || !(getSetting(files, TRUST_ENABLED_KEY) ?? true)) return undefined;

  const file =
    host.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(configDirectory, "trustedFolders.json");
  const foldCase = (path: string): string =>
    host.platform === "linux" ? path : path.toLowerCase();
  const ancestors = up(projectDir).map((path) => foldCase(resolveSymlinks(path)));
  // The rule with the longest path takes precedence.
  const [rule] = readTrustRules(file)
    .filter(({ directory }) => ancestors.includes(foldCase(directory)))
    .sort((a, b) => b.key.length - a.key.length);
  if (rule?.level === "TRUST_FOLDER" || rule?.level === "TRUST_PARENT") return undefined;
  const cause = `it starts no server while ${projectDir} is not trusted`;
  if (rule?.level !== "DO_NOT_TRUST")
    return { cause, fix: "Start gemini there, and trust it when prompted.", promptsUser: true };
  const fix = `Trust the directory with /permissions in Gemini CLI, or in ${file}.`;
  return { cause, fix, isLocal: true };
}

export function createPolicyCheck({ files, host }: ClientConfig): PolicyCheck {
  const readsUserFile = files.some(({ path }) => dirname(path) === getConfigDirectory(host));
  const enablementFile = join(getConfigDirectory(host), "mcp-server-enablement.json");
  const enablement = readsUserFile ? readSettings(enablementFile) : {};
  const lists = files.map(({ path, data }) => {
    const { allowed, excluded } = getObjectAt(data, ["mcp"]);
    return { path, allowed: new Set(toArray(allowed)), excluded: new Set(toArray(excluded)) };
  });
  return (name) => {
    const causes: string[] = [];
    for (const { path, allowed, excluded } of lists) {
      if (excluded.has(name)) causes.push(`"mcp.excluded" in ${path} lists it`);
      else if (allowed.size > 0 && !allowed.has(name))
        causes.push(`"mcp.allowed" in ${path} does not list it`);
    }
    if (getValueAt(enablement, [name.toLowerCase(), "enabled"]) === false)
      causes.push(`it is disabled; run gemini mcp enable ${name}`);
    return causes;
  };
}
