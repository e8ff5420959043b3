import { quote } from "shlex";
import type { Host } from "../util/host.ts";

/** A quoted command line for the user to paste. */
export function formatCommand(host: Host, argv: readonly string[]): string {
  const isWindows = host.platform === "win32";
  return argv.map((arg) => (isWindows ? quoteForWindows(arg, host) : quote(arg))).join(" ");
}

/** Commands to run one after the other. Windows PowerShell has no `&&`. */
export function formatCommandSequence(commands: readonly string[]): string {
  return commands.join(", then ");
}

/** Double quotes mean the same to cmd.exe and PowerShell, unless one of them expands the text. */
function quoteForWindows(arg: string, { env }: Host): string {
  if (/^[\w./\\:=-]+$/.test(arg)) return arg;
  if (!/[$`"“”„]|%.*%|\\$/.test(arg)) return `"${arg}"`;
  // PowerShell adds the user's own directory to the two that Windows lists here.
  const isPowerShell = (env.PSModulePath ?? "").split(";").length > 2;
  if (isPowerShell) return `'${arg.replace(/['‘’]/g, "$&$&")}'`;
  const escaped = arg.replace(/(\\+)(?="|%|$)/g, "$1$1").replaceAll('"', '""');
  return `"${escaped.replaceAll("%", '"^%"')}"`;
}
