import { existsSync } from "node:fs";
import { join } from "node:path";
import { up } from "empathic/walk";
import { createJsonFormat, STRICT } from "../../../formats/json.ts";
import { resolveSymlinks } from "../../../fs/read.ts";
import { type Host, resolveUserPath } from "../../../util/host.ts";
import type { ConfigLocation, ConfigSource } from "../../client.ts";
import { getSystemFiles, readTrustRules, TRUST_ENABLED_KEY } from "../gemini/settings.ts";
import { createSources, getSystemDirectory, joinEach } from "../shared/locations.ts";
import { getSetting, readEnvFile, readSettings } from "../shared/settings-files.ts";

const SHARED_FILE = ".mcp.json";
const sharedFormat = createJsonFormat({ ...STRICT, comments: true });

export const isSharedFile = (path: string): boolean => path.endsWith(SHARED_FILE);
export const getProjectFile = (projectDir: string): string =>
  join(projectDir, ".qwen/settings.json");
export const getConfigDirectory = (host: Host): string =>
  resolveUserPath(host, host.env.QWEN_HOME || join(host.home, ".qwen"));

/** The settings files outside the project, lowest priority first. */
function getGlobalFiles(host: Host): [defaults: string, user: string, overrides: string] {
  const systemDirectory = getSystemDirectory(host, "qwen-code", { macName: "QwenCode" });
  const [defaults, overrides] = getSystemFiles(host, "QWEN_CODE", systemDirectory);
  return [defaults, join(getConfigDirectory(host), "settings.json"), overrides];
}

export function getSources(host: Host, projectDir: string): ConfigSource[][] {
  const [defaults, user, overrides] = getGlobalFiles(host);
  const sharedOptions = { format: sharedFormat, secondary: true, shared: true, readOnly: true };
  const sources = [
    ...createSources("system", defaults),
    ...createSources("user", user),
    ...createSources("project", join(projectDir, SHARED_FILE), sharedOptions),
    ...createSources("project", projectDir === host.home ? [] : getProjectFile(projectDir)),
    ...createSources("system", overrides),
  ];
  return [sources];
}

/** Trust checks are disabled by default. The nearest rule applies; undefined if there is none. */
export function getTrust(
  { host, projectDir }: ConfigLocation,
  settingsPaths: string[] = getGlobalFiles(host),
): boolean | undefined {
  const files = settingsPaths.map((path) => ({ data: readSettings(path) }));
  if (!getSetting(files, TRUST_ENABLED_KEY)) return true;
  const defaultFile = join(getConfigDirectory(host), "trustedFolders.json");
  const rules = readTrustRules(host.env.QWEN_CODE_TRUSTED_FOLDERS_PATH || defaultFile);
  return up(resolveSymlinks(projectDir))
    .map((ancestor) => rules.filter(({ directory }) => directory === ancestor))
    .find((matches) => matches.length > 0)
    ?.every(({ level }) => level !== "DO_NOT_TRUST");
}

/** In order of precedence: the shell, the nearest .env of a trusted project, the user's .env files. */
export function getClientEnv(location: ConfigLocation): NodeJS.ProcessEnv {
  const { host, projectDir } = location;
  const nearest = (getTrust(location) ? up(projectDir, { last: host.home }) : [])
    .filter((directory) => directory !== host.home)
    .flatMap((directory) => joinEach(directory, ".qwen/.env", ".env"))
    .filter((path) => existsSync(path))
    .slice(0, 1);
  const files = [join(host.home, ".env"), join(getConfigDirectory(host), ".env"), ...nearest];
  return Object.assign({}, ...files.map(readEnvFile), host.env);
}
