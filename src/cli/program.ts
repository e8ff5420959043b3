import { Command } from "commander";
import { version } from "../../package.json";
import type { CommandContext, CommandDefinition } from "../commands/definition.ts";
import { createUsageError } from "../util/errors.ts";
import { mapValues } from "../util/json.ts";
import { OptionResolver } from "./option-resolver.ts";
import { terminalPrompter } from "./prompter.ts";

type BaseContext = Pick<CommandContext, "host" | "output" | "serverArgv">;

export function buildProgram(root: CommandDefinition, baseContext: BaseContext): Command {
  const { output } = baseContext;
  const program = new Command(root.name)
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      outputError: () => {},
      // Help and the version.
      writeOut: (text) =>
        output.json ? output.addFields({ text: text.trimEnd() }) : output.log(text.trimEnd()),
    });
  declareCommand(program, root, baseContext);
  // Set last, or the subcommands would inherit it. An extra argument may be a mistyped command.
  return program.allowExcessArguments();
}

function declareCommand(
  parsed: Command,
  definition: CommandDefinition,
  baseContext: BaseContext,
): void {
  const { summary, usage, examples, options, subcommands = [] } = definition;
  for (const child of subcommands) declareCommand(parsed.command(child.name), child, baseContext);
  for (const option of Object.values(options)) option.declare(parsed);
  if (usage) parsed.usage(usage);
  const lines = examples.map((example) => `  create-mcp-server ${example}`.trimEnd());
  parsed
    .description(summary)
    .option("--json", "print one JSON object and nothing else")
    .addHelpText("after", `\nExamples:\n${lines.join("\n")}`)
    .hook("preSubcommand", rejectEarlyFlags)
    .action(() => {
      const prompter = baseContext.host.interactive ? terminalPrompter : undefined;
      const context = { ...baseContext, parsed, resolver: new OptionResolver(parsed, prompter) };
      const values = mapValues(options, (option) => option.read(parsed));
      return definition.run(context, values);
    });
}

/** A flag before a subcommand's name is parsed by its parent, where --dry-run would be lost. */
function rejectEarlyFlags(parent: Command, child: Command): void {
  if (Object.keys(parent.opts()).every((name) => name === "json")) return;
  throw createUsageError(`A flag precedes the command "${child.name()}".`, "Put flags after it.");
}
