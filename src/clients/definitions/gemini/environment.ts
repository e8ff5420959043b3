import { existsSync } from "node:fs";
import { join } from "node:path";
import { up } from "empathic/walk";
import { omitKeys } from "../../../util/json.ts";
import type { ClientConfig, ExpansionContext } from "../../client.ts";
import { getSetting, readEnvFile } from "../shared/settings-files.ts";
import { omitKeysWhere, toArray } from "../shared/standard-entry.ts";
import { getHomeDirectory } from "./settings.ts";

const SECRET_NAME = /TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT/;
const SECRET_NAMES = [
  ...["CLIENT_ID", "DB_URI", "CONNECTION_STRING", "DATABASE_URL", "AWS_DEFAULT_REGION"],
  ...["AZURE_CLIENT_ID", "AZURE_TENANT_ID", "SLACK_WEBHOOK_URL", "TWILIO_ACCOUNT_SID"],
  ...["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_ACCOUNT", "FIREBASE_PROJECT_ID"],
];

/** Keys, certificates, URLs with a password, and the tokens of some well-known services. */
const SECRET_VALUES = [
  /-----BEGIN (CERTIFICATE|(RSA|OPENSSH|EC|PGP) PRIVATE KEY)-----/i,
  /(https?|ftp|smtp):\/\/[^:\s]{1,1024}:[^@\s]{1,1024}@/i,
  /(gh[pousr]|github_pat)_\w{36}|AIzaSy[\w-]{33}|AKIA[A-Z\d]{16}/i,
  /[rs]k_(live|test)_[a-z\d]{24}|xox[abpr]-[a-z\d-]|eyJ[\w-]{0,10240}\.[\w-]{0,10240}\./i,
];

/** Variables that make a program load code, which an entry may not set. */
const CODE_LOADING_NAMES = [
  /^(NODE_(OPTIONS|CLI_FLAGS|PATH)|_FORCE_NODE_OPTIONS|ELECTRON_RUN_AS_NODE|(BASH_)?ENV)$/i,
  /^(PYTHON(PATH|STARTUP)|RUBY(OPT|LIB)|PERL5(OPT|LIB|DB)|(JAVA_TOOL|_JAVA)_OPTIONS|CLASSPATH)$/i,
  /^(LD_(PRELOAD|AUDIT|DEBUG|PROFILE|LIBRARY_PATH)|DYLD_(INSERT_LIBRARIES|FORCE_FLAT_NAMESPACE))$/i,
  /^DYLD_(FALLBACK_)?(LIBRARY|FRAMEWORK)_PATH$/i,
  /^(DOTNET_STARTUP_HOOKS|CORECLR_(PROFILER_PATH|ENABLE_PROFILING))$/i,
];

export const isVariableBlocked = (name: string): boolean =>
  CODE_LOADING_NAMES.some((pattern) => pattern.test(name));

/** The shell's variables, which override those of the nearest .env file. */
export function getClientEnv({ host, projectDir, files }: ClientConfig): NodeJS.ProcessEnv {
  const home = getHomeDirectory(host);
  const ignoresLocalEnv = getSetting(files, ["advanced", "ignoreLocalEnv"]);
  const path = [...up(projectDir), home]
    .flatMap((directory) => [
      join(directory, ".gemini", ".env"),
      ...(ignoresLocalEnv && directory !== home ? [] : [join(directory, ".env")]),
    ])
    .find((candidate) => existsSync(candidate));
  if (!path) return host.env;
  const excluded = getSetting(files, ["advanced", "excludedEnvVars"]) ?? ["DEBUG", "DEBUG_MODE"];
  const omitted = path.includes(".gemini") ? [] : toArray(excluded).map(String);
  return { ...omitKeys(readEnvFile(path), omitted), ...host.env };
}

/** The client's environment without the variables that look like secrets. */
export function getServerEnv({ host, files }: ClientConfig): NodeJS.ProcessEnv {
  const getNames = (list: string): string[] => {
    const names = getSetting(files, ["security", "environmentVariableRedaction", list]);
    return toArray(names).map((name) => String(name).toUpperCase());
  };
  const [allowed, blocked] = [getNames("allowed"), [...getNames("blocked"), ...SECRET_NAMES]];
  return omitKeysWhere(host.env, (key, value = "") => {
    const name = key.toUpperCase();
    if (name.startsWith("GEMINI_CLI_")) return false;
    if (SECRET_VALUES.some((pattern) => pattern.test(value))) return true;
    if (name.startsWith("GIT_CONFIG_") || allowed.includes(name)) return false;
    return blocked.includes(name) || SECRET_NAME.test(name);
  });
}

export function expandVariables(text: string, { host, position }: ExpansionContext): string {
  const { env, platform } = host;
  const pattern = /\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})/g;
  let result = text.replace(pattern, (match, bare, braced, fallback) =>
    fallback === undefined ? (env[bare ?? braced] ?? match) : env[braced] || fallback,
  );
  if (position === "other") return result;
  // Env and headers get a second pass, which removes unset variables. A backslash escapes a `$`.
  if (platform === "win32") result = result.replace(/%(\w+)%/g, (_, name) => env[name] ?? "");
  return result.replace(/\\\$|\$\{([^{}]+)\}|\$([A-Za-z_]\w*)/g, (match, braced, bare) =>
    match === "\\$" ? "$" : (env[braced ?? bare] ?? ""),
  );
}
