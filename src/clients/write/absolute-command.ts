import { closeSync, existsSync, openSync, readSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { findOnPath, getStableNodePath, isTemporaryPath } from "../../process/node-path.ts";
import { maskText } from "../../secrets/mask.ts";
import { CliError } from "../../util/errors.ts";
import { type Host, resolveUserPath } from "../../util/host.ts";
import { mapValues } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import { getSystemPathDirectories } from "../environment.ts";
import { getScriptArgument, splitFlagPrefix } from "../identity.ts";

const EXPLICIT_PATH = /^(\.\.?|~)[\\/][^:]*$/;

/** `pathDirectories` must be on PATH, since the command starts other programs by name. */
export type ResolvedCommand = { command: string; args: string[]; pathDirectories?: string[] };

/** Rewrites a command line to work in any directory, and with a desktop app's minimal PATH. */
export function resolveCommand(host: Host, [name = "", ...rawArgs]: string[]): ResolvedCommand {
  const args = resolveArguments(host, name, rawArgs);
  const node = getStableNodePath(host);
  if (/^node(\.exe)?$/i.test(name)) return { command: node, args };

  const program = resolveExecutable(host, name);
  if (/\.(cmd|bat)$/i.test(program)) {
    // Clients cannot start a batch file directly, and cmd.exe would split npx's path at a space.
    const npx = join(dirname(program), "node_modules", "npm", "bin", "npx-cli.js");
    if (/^npx\./i.test(basename(program)) && existsSync(npx))
      return { command: node, args: [npx, ...args] };
    if (args.some((arg) => /[&|<>^%"]/.test(arg))) {
      const message = `${program} runs through cmd.exe, which would interpret the & | < > ^ % or " in an argument.`;
      const hint = "Register the script that it wraps: -- node <script> <arguments>";
      throw new CliError("unsupported", message, hint);
    }
    // Without "call", cmd.exe would strip the quotes from a path that contains a space.
    return { command: "cmd", args: ["/d", "/c", "call", program, ...args] };
  }

  const interpreter = readShebangInterpreter(program);
  // Windows gives a desktop app the same PATH as a terminal.
  if (!interpreter || host.platform === "win32") return { command: program, args };
  const [interpreterPath = program] =
    interpreter === "node" ? [node] : findOnPath(host, interpreter);
  const directories = [dirname(interpreterPath), dirname(program)];
  const pathDirectories = [...new Set([...directories, ...getSystemPathDirectories(host)])];
  return { command: program, args, pathDirectories };
}

export function resolveArguments(host: Host, command: string, args: string[]): string[] {
  const script = getScriptArgument({ kind: "local", command, args, env: {} });
  return args.map((arg) => {
    if (arg === script && !isAbsolute(arg)) return resolveUserPath(host, arg);
    const { prefix, value } = splitFlagPrefix(arg);
    // A name that matches a directory may be a subcommand, so a path needs a dot or a slash.
    if (isAbsolute(value) || !/[./\\]/.test(value) || value.startsWith("-")) return arg;
    const isPath = EXPLICIT_PATH.test(value) || existsSync(resolve(host.cwd, value));
    return isPath ? prefix + resolveUserPath(host, value) : arg;
  });
}

/** The absolute path of `command`. Throws if it is not found. */
export function resolveExecutable(host: Host, command: string): string {
  const extensions = host.platform === "win32" ? [".exe", ".cmd", ".bat", ""] : [""];
  const name = /[\\/]/.test(command) ? resolve(host.cwd, command) : command;
  const matches = extensions.flatMap((extension) => findOnPath(host, name + extension));
  const [first] = matches;
  if (!first) {
    const message = `"${maskText(command)}" is not a program on this machine, so no client could start it.`;
    const hint = /\s/.test(command)
      ? "Pass the program and each argument separately, without quotes around the whole command line."
      : "Install it, or pass its absolute path. For a script, name its interpreter: -- node server.js";
    throw new CliError("command-not-found", message, hint);
  }
  if (!isTemporaryPath(first)) return resolve(host.cwd, first);
  const stablePath = matches.find((path) => !isTemporaryPath(path));
  return stablePath ?? join(realpathSync(dirname(first)), basename(first));
}

/** A variable may contain any text, so only a value that starts with ./, ../ or ~/ is resolved. */
export function resolveEnvPaths(host: Host, env: Record<string, string>): Record<string, string> {
  return mapValues(env, (text) => (EXPLICIT_PATH.test(text) ? resolveUserPath(host, text) : text));
}

/** A warning for each unresolved value that may be a path relative to the working directory. */
export function describeAmbiguousPaths(host: Host, config: ServerConfig): string[] {
  if (config.kind === "remote") return [];
  const args = config.args.map((arg) => splitFlagPrefix(arg).value);
  return [...new Set([...args, ...Object.values(config.env)])].flatMap((value) => {
    // The first segment is enough: "data/new.db" need not exist yet, and "./data:/data" is a mount.
    const [first = ""] = value.split(/[\\/:]/);
    if (first === "" || isAbsolute(value) || !existsSync(join(host.cwd, first))) return [];
    const form = value.includes(":")
      ? "an absolute path"
      : `./${first}${value === first ? "" : "/…"}`;
    return `"${first}" was written unchanged, and a client will not resolve it against this directory. If it is a path, register again and write it as ${form}`;
  });
}

/** The program that a `#!/usr/bin/env` line names. */
function readShebangInterpreter(path: string): string | undefined {
  const buffer = Buffer.alloc(256);
  const descriptor = openSync(path, "r");
  const head = buffer.toString("utf8", 0, readSync(descriptor, buffer));
  closeSync(descriptor);
  return /^#!\S*\/env\s+(?:-\S+\s+)*(\S+)/.exec(head)?.[1];
}
