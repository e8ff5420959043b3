import { win32 } from "node:path";
import { findOnPath } from "../../../process/node-path.ts";
import { CliError } from "../../../util/errors.ts";
import type { Host } from "../../../util/host.ts";
import type { LocalServerConfig } from "../../../util/server-config.ts";

// On Windows, Cline's CLI joins the command line for cmd.exe without quoting. Its extension passes
// each argument unchanged, so the quotes that the CLI needs break the extension.

const METACHARACTERS = /[\s&|<>^]/;
/** Intentional shell syntax: quotes, `&&`, `--flag value`, or a whole command line. */
const SHELL_SYNTAX = /"|^[&|<>]+$|^--?[\w-]+ |^[\w.-]+ -|\.(exe|cmd|bat) /i;

/** Whether cmd.exe would split or truncate a manually written argument. */
const needsQuotes = (arg: string): boolean => METACHARACTERS.test(arg) && !SHELL_SYNTAX.test(arg);

export const hasUnquotedArgument = ({ command, args }: LocalServerConfig): boolean =>
  (/^\S*[\\/]/.test(command) && needsQuotes(command)) || args.some(needsQuotes);

/** Joins the command line as the CLI does, and splits it as cmd.exe does. */
export function reparseCommand(server: LocalServerConfig): LocalServerConfig {
  const tokens = [server.command, ...server.args].join(" ").match(/(?:"[^"]*"|\S)+/g) ?? [];
  const [command = "", ...args] = tokens.map((token) => token.replace(/(\\*)\1"/g, "$1"));
  return { ...server, command, args };
}

/** Removes the program's and the script's directories, which works for the CLI and the extension. */
export function shortenPaths(server: LocalServerConfig, host: Host): LocalServerConfig {
  const program = win32.basename(server.command);
  const isOnPath = METACHARACTERS.test(server.command) && findOnPath(host, program).length > 0;
  const [script = "", ...rest] = server.args;
  const isScript = win32.isAbsolute(script) && /\.[cm]?js$/.test(script);
  const canSetCwd = !server.cwd && isScript && METACHARACTERS.test(script);
  return {
    ...server,
    ...(isOnPath && { command: program }),
    ...(canSetCwd && { cwd: win32.dirname(script), args: [win32.basename(script), ...rest] }),
  };
}

export function quoteArguments(server: LocalServerConfig, test = needsQuotes): LocalServerConfig {
  // A single trailing backslash would escape the closing quote.
  const quoteArg = (arg: string): string => (test(arg) ? `"${arg.replace(/\\+$/, "$&$&")}"` : arg);
  return { ...server, command: quoteArg(server.command), args: server.args.map(quoteArg) };
}

/** Quotes literal arguments. Throws if one cannot be passed through cmd.exe unchanged. */
export function escapeArguments(server: LocalServerConfig, canQuote: boolean): LocalServerConfig {
  const isSplit = (arg: string): boolean => arg === "" || METACHARACTERS.test(arg);
  const isUnsafe = (arg: string): boolean => /[%"]/.test(arg) || (!canQuote && isSplit(arg));
  if (![server.command, ...server.args].some(isUnsafe)) return quoteArguments(server, isSplit);
  throw new CliError(
    "unsupported",
    'On Windows, Cline passes arguments through a shell unquoted, which breaks one with a space or any of & | < > ^ % ".',
    "Use a path without those characters, or pass the value with --env.",
  );
}
