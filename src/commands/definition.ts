import type { Command } from "commander";
import type { OptionResolver } from "../cli/option-resolver.ts";
import type { OptionDefinitions, OptionValues } from "../cli/options.ts";
import type { Output } from "../cli/output.ts";
import type { Host } from "../util/host.ts";

export interface CommandContext {
  host: Host;
  output: Output;
  resolver: OptionResolver;
  /** The command as commander parsed it. */
  parsed: Command;
  /** The arguments after `--`, for the commands that take a server's command line. */
  serverArgv: string[];
}

/** Every definition loads at each start, so its module should import little. */
export interface CommandDefinition<Declared extends OptionDefinitions = OptionDefinitions> {
  name: string;
  summary: string;
  usage?: string;
  examples: string[];
  options: Declared;
  /** Whether `--` starts a server's command line. */
  takesCommandLine?: boolean;
  subcommands?: CommandDefinition[];
  /** Imports the action, so that only the command that runs is loaded. */
  run(context: CommandContext, options: OptionValues<Declared>): Promise<void>;
}
