import type { Command } from "commander";
import { findProject } from "../../project/project.ts";
import { createUsageError } from "../../util/errors.ts";
import { findClosestMatch } from "../../util/text.ts";
import type { CommandContext } from "../definition.ts";

/** Other tools' names for these commands. */
const SYNONYMS = new Map([
  ["ls", "list"],
  ["uninstall", "unregister"],
  ["install", "register"],
  ["help", "--help"],
]);

/** Any word can be a directory, so a typo in a command name would create a project. */
export function rejectMistypedCommand({ host, parsed }: CommandContext): void {
  const [word = "", extra] = parsed.args;
  const names = parsed.commands.map((command) => command.name());
  const directoryHint = `For a project of that name, write ./${word}`;
  const isPath = /^[@~]|[\\/]|^\.\.?$/.test(word);

  const match = isPath ? undefined : (SYNONYMS.get(word) ?? findClosestMatch(word, names));
  const candidates = parsed.commands.filter((command) => command.name() === match);
  const message = `"${word}" is not a command`;
  if (match && acceptsFlags(candidates, parsed))
    throw createUsageError(`${message}.`, `Did you mean "${match}"? ${directoryHint}`);
  if (extra !== undefined) {
    throw createUsageError(
      `${message}, and a new project takes one directory.`,
      `Quote a directory or a list that has spaces. The commands are: ${names.join(", ")}.`,
    );
  }

  // With no argument, the wizard prompts for the directory.
  if (isPath || (!word && host.interactive) || !acceptsFlags(parsed.commands, parsed)) return;
  const project = findProject(host.cwd);
  if (!project) return;
  throw createUsageError(
    `${word ? message : "No command was given"}, and this is the project ${project.serverId}.`,
    `The commands are: ${names.join(", ")}. For a project inside this one, write ./${word || "<directory>"}`,
  );
}

/** Whether each flag passed to `create` is also a flag of one of `commands`. */
function acceptsFlags(commands: readonly Command[], create: Command): boolean {
  const listFlags = (command: Command): string[] => [
    ...command.options.map((option) => option.attributeName()),
    ...command.commands.flatMap(listFlags),
  ];
  const known = ["json", ...commands.flatMap(listFlags)];
  return Object.keys(create.opts()).every((name) => known.includes(name));
}
