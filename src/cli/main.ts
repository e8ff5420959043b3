import { CommanderError } from "commander";
import { rootCommand } from "../commands/index.ts";
import { findOnPath } from "../process/node-path.ts";
import { getArgumentSecrets, getEnvironmentSecrets, maskText } from "../secrets/mask.ts";
import { CliError, createUsageError, getErrorCode, toCliError } from "../util/errors.ts";
import { getCurrentHost } from "../util/host.ts";
import { Output } from "./output.ts";
import { buildProgram } from "./program.ts";

export async function main(argv: string[]): Promise<void> {
  const separatorIndex = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const cliArgs = argv.slice(0, separatorIndex);
  const json = cliArgs.includes("--json");
  const commandName = cliArgs.find((arg) => !arg.startsWith("-"));
  const command = rootCommand.subcommands?.find(({ name }) => name === commandName);
  const output = new Output(json);
  output.addSecrets([...getArgumentSecrets(argv), ...getEnvironmentSecrets(process.env)]);
  process.stdout.on("error", handleStdoutError);
  try {
    const host = getCurrentHost();
    const context = {
      host: { ...host, interactive: host.interactive && !json },
      output,
      serverArgv: argv.slice(separatorIndex + 1),
    };
    const args = command?.takesCommandLine ? cliArgs : argv;
    await buildProgram(rootCommand, context).parseAsync(args, { from: "user" });
    output.finish();
  } catch (caught) {
    if (caught instanceof CommanderError && caught.exitCode === 0) return output.finish();
    if (process.env.DEBUG === "create-mcp-server") output.printStack(caught);
    let error =
      caught instanceof CommanderError
        ? convertCommanderError(caught, command?.name)
        : toCliError(caught);
    if (command?.takesCommandLine && separatorIndex === argv.length)
      error = addSeparatorHint(error, argv);
    output.finish(error);
    process.exitCode = error.exitCode;
  }
}

/** `list | head` closes the pipe early, which is not an error. */
function handleStdoutError(error: Error): void {
  if (getErrorCode(error) === "EPIPE" || process.exitCode) return;
  console.error(
    `The output is incomplete (${error.message}). Redirect it to a disk with free space.`,
  );
  process.exitCode = 1;
}

function convertCommanderError({ message }: CommanderError, command?: string): CliError {
  const text = maskText(
    message
      .replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
      .replace(/('--[\w-]+)=.*'/, "$1'"),
  );
  const hints = [
    "Add --help to list the command's options.",
    command && message.includes("'--yes'") && `For a project of that name, write ./${command}`,
  ];
  return createUsageError(
    text.replace(/ Expected \d+ arg.*/s, ""),
    hints.filter(Boolean).join(" "),
  );
}

/** PowerShell drops a bare `--` on its way to npm's shim, and the server's arguments then look like the CLI's. */
function addSeparatorHint(error: CliError, argv: string[]): CliError {
  if (!["usage", "not-found", "no-project"].includes(error.code)) return error;
  const startsCommand = (arg: string, index: number): boolean =>
    index > 0 && index < argv.length - 1 && findOnPath(getCurrentHost(), arg).length > 0;
  const isServerFlag = /^(Unknown option '-\w|Too many)/.test(error.message);
  if (!isServerFlag && !argv.some(startsCommand)) return error;
  const hint = "A server's command goes after --. In PowerShell, write that as '--'.";
  return new CliError(error.code, error.message, `${error.hint}\n${hint}`);
}
