import { existsSync } from "node:fs";
import { join, win32 } from "node:path";
import { isLauncher, resolveBuiltScript } from "../fs/dev-directory.ts";
import { normalizePath } from "../fs/paths.ts";
import { isDeepEqual } from "../util/json.ts";
import type { LocalServerConfig, ServerConfig } from "../util/server-config.ts";

const INTERPRETERS = /^(node|nodejs|bun|deno|tsx|python[\d.]*)$/;
const PACKAGE_RUNNERS = /^(npx|npx-cli|bunx|pnpx|uvx)$/;
const PRELOAD_FLAGS = /^(-r|--require|--import)$/;
const SCRIPT = /\.([cm]?[jt]s|py)$/;

/**
 * Whether two configs reach the same server, however each one starts it. If uncertain it returns
 * false: that only requires --force, while a false positive would overwrite the user's entry.
 */
export function isSameServer(a: ServerConfig | undefined, b: ServerConfig | undefined): boolean {
  return a !== undefined && b !== undefined && isDeepEqual(getIdentity(a), getIdentity(b));
}

/** Whether both are URLs that may receive the same credentials. */
export function isSameOrigin(a: ServerConfig | undefined, b: ServerConfig | undefined): boolean {
  const getOrigin = (url: string): string => URL.parse(url)?.origin ?? url;
  return a?.kind === "remote" && b?.kind === "remote" && getOrigin(a.url) === getOrigin(b.url);
}

/** Whether `after` may be the same server at a new path, as the script of `before` is missing. */
export function hasMoved(before?: ServerConfig, after?: ServerConfig): boolean {
  const oldScript = before && getScriptArgument(before);
  if (!oldScript || !after || !getScriptArgument(after)) return false;
  return win32.isAbsolute(oldScript) && !existsSync(oldScript);
}

/** Splits `--flag=value` after the equals sign. `prefix` is empty for any other argument. */
export function splitFlagPrefix(arg: string): { prefix: string; value: string } {
  const prefix = /^--[\w-]+=/.exec(arg)?.[0] ?? "";
  return { prefix, value: arg.slice(prefix.length) };
}

/** Makes the project's paths absolute. `reference` is the text that denotes `projectDir`. */
export function resolveProjectPaths(
  config: ServerConfig | undefined,
  projectDir: string,
  reference = ".",
): ServerConfig | undefined {
  if (config?.kind !== "local" || (config.cwd && config.cwd !== reference)) return config;
  const script = getScriptArgument({ ...config, cwd: undefined });
  const resolvePath = (arg: string): string => {
    const { prefix, value } = splitFlagPrefix(arg);
    if (`${value}/`.startsWith(`${reference}/`))
      return prefix + join(projectDir, value.slice(reference.length));
    return arg === script && !win32.isAbsolute(arg) ? join(projectDir, arg) : arg;
  };
  return { ...config, command: resolvePath(config.command), args: config.args.map(resolvePath) };
}

/** The arguments of `from`, with the script of `to` if exactly one of them is the dev launcher. */
export function switchLauncherArguments(from: LocalServerConfig, to: LocalServerConfig): string[] {
  const [oldScript = "", newScript = ""] = [from, to].map(getScriptArgument);
  if (isLauncher(oldScript) === isLauncher(newScript)) return from.args;
  return from.args.map((arg) =>
    getScriptArgument({ ...from, args: [arg] }) === oldScript ? newScript : arg,
  );
}

/** The file that an interpreter such as Node is given to run. */
export function getScriptArgument(config: ServerConfig): string | undefined {
  if (config.kind === "remote" || !INTERPRETERS.test(getProgramName(config.command))) return;
  const { args, cwd } = config;
  const script = args.find(
    (arg, index) =>
      SCRIPT.test(arg) && arg[0] !== "-" && !PRELOAD_FLAGS.test(args[index - 1] ?? ""),
  );
  return script && cwd && !win32.isAbsolute(script) ? join(cwd, script) : script;
}

function getIdentity(config: ServerConfig): string[] {
  if (config.kind === "remote") return ["url", normalizeUrl(config.url)];
  const [program = "", ...args] = unwrapCommand(config);
  // For a bridge such as mcp-remote, or a database server, each URL is a different server.
  const urls = args.filter((arg) => arg.includes("://")).map(normalizeUrl);

  if (PACKAGE_RUNNERS.test(getProgramName(program))) {
    // The package may only run its arguments, as tsx does. Flags and directories identify nothing.
    const isDirectory = (arg: string): boolean => win32.isAbsolute(arg) && !SCRIPT.test(arg);
    const operands = args.filter((arg) => !/^-[^=]*$|:\/\//.test(arg) && !isDirectory(arg));
    const [specifier = "", ...rest] = operands;
    return [
      "package",
      specifier.replace(/(?<=.)(@|==).*/, ""),
      ...rest.map(normalizePath),
      ...urls,
    ];
  }
  const script = getScriptArgument(config);
  return script
    ? ["script", win32.normalize(normalizePath(resolveBuiltScript(script))), ...urls]
    : ["program", getProgramName(program), ...args.map(normalizePath)];
}

/** The command line without a leading `cmd /c`, or the Node executable that runs npx. */
function unwrapCommand({ command, args }: LocalServerConfig): string[] {
  if (getProgramName(command) === "cmd")
    return args.slice(Math.max(args.indexOf("/c"), args.indexOf("call")) + 1);
  return getProgramName(args[0] ?? "") === "npx-cli" ? args : [command, ...args];
}

function getProgramName(path: string): string {
  return win32.basename(path.toLowerCase()).replace(/\.(exe|cmd|js)$/, "");
}

function normalizeUrl(text: string): string {
  const url = URL.parse(text);
  return url ? `${url.protocol}//${url.host}${url.pathname.replace(/\/$/, "")}` : text;
}
