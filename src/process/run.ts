import type { ChildProcess } from "node:child_process";
import { delimiter, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import which from "which";
import { maskText } from "../secrets/mask.ts";
import { HAS_PROCESS_GROUPS, loadExeca } from "./kill.ts";

export interface RunOptions {
  cwd: string;
  env?: Record<string, string>;
  signal?: AbortSignal;
  /** Finds the program in node_modules/.bin, as a package script would. */
  preferLocal?: boolean;
}

export interface RunResult {
  failed: boolean;
  /** stdout and stderr, with secrets masked. */
  output: string;
}

export async function runCommand(argv: readonly string[], options: RunOptions): Promise<RunResult> {
  const { signal, ...rest } = options;
  const localBin = options.preferLocal ? join(options.cwd, "node_modules", ".bin") + delimiter : "";
  const { file, args, shell } = quoteBatchCommand(argv, { PATH: localBin + process.env.PATH });
  const result = await loadExeca().execa(file, args, {
    ...rest,
    shell,
    localDir: options.cwd,
    cancelSignal: signal,
    // On Windows the direct child is only the cmd.exe around a tool such as npm.
    killDescendants: !HAS_PROCESS_GROUPS,
    stdin: "ignore",
    all: true,
    reject: false,
  });
  const output = result.all || result.shortMessage || "";
  return { failed: result.failed, output: maskText(stripVTControlCharacters(output)) };
}

/** The stdout of a short-lived command, or undefined if it fails. */
export function getCommandOutput(argv: string[], cwd?: string): string | undefined {
  const { file, args, shell } = quoteBatchCommand(argv, process.env);
  const { failed, stdout } = loadExeca().execaSync(file, args, { cwd, shell, reject: false });
  return failed ? undefined : stdout;
}

/** Starts a server in its own process group, so that its descendants can be killed with it. */
export function spawnProcess(
  command: string,
  commandArgs: string[],
  options: { env: NodeJS.ProcessEnv; cwd: string },
): ChildProcess {
  const { file, args, shell } = quoteBatchCommand([command, ...commandArgs], options.env);
  const settings = { shell, extendEnv: false, buffer: false, reject: false } as const;
  return loadExeca().execa(file, args, { ...options, ...settings, detached: HAS_PROCESS_GROUPS })
    .nodeChildProcess;
}

/**
 * execa escapes the space in C:\Program Files\nodejs\npm.cmd with a caret, which not every cmd.exe
 * accepts (Wine's does not). All accept a quoted path, so such a batch file gets one.
 */
function quoteBatchCommand(
  [file = "", ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
): { file: string; args: string[]; shell: boolean } {
  const options = { path: env.PATH ?? env.Path, nothrow: true } as const;
  const path = HAS_PROCESS_GROUPS ? null : which.sync(file, options);
  // execa rejects a line break, which would end the command.
  if (!path || !/ .*\.(cmd|bat)$/i.test(path) || args.some((arg) => /[\r\n]/.test(arg)))
    return { file, args, shell: false };
  const quote = (arg: string): string =>
    `"${arg.replace(/(\\*)("|$)/g, "$1$1$2$2").replaceAll("%", "%%cd:~,%")}"`;
  return { file: `"${path}"`, args: args.map(quote), shell: true };
}
