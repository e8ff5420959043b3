import { type Command, Option } from "commander";
import { createUsageError } from "../util/errors.ts";
import { formatSuggestion } from "../util/text.ts";

/** A flag or a positional argument: its help text, its type and its command-line form. */
export interface OptionDefinition<Value> {
  /** The name in error messages: `--client <list>` or `<name>`. */
  label: string;
  declare(command: Command): void;
  /** Undefined if it is not on the command line. */
  read(command: Command): Value | undefined;
  toArgv(value: Value): string[];
}

export type OptionDefinitions = Record<string, OptionDefinition<unknown>>;

export type OptionValues<Declared extends OptionDefinitions> = {
  [Key in keyof Declared]?: Declared[Key] extends OptionDefinition<infer Value> ? Value : never;
};

type Flag<Value = boolean> = OptionDefinition<Value>;

interface FlagSyntax<Value> {
  parse?(text: string, previous: Value | undefined): Value;
  toArgv?(value: Value): string[];
  /** Flags that are mutually exclusive with this one. */
  conflicts?: string[];
}

export function defineFlag<Value = string>(
  label: string,
  help: string,
  { parse, toArgv, conflicts = [] }: FlagSyntax<Value> = {},
): OptionDefinition<Value> {
  const option = new Option(label, help).conflicts(
    conflicts.map((other) => new Option(other).attributeName()),
  );
  if (parse) option.argParser(parse);
  return {
    label,
    declare: (command) => command.addOption(option),
    read: (command) => command.getOptionValue(option.attributeName()),
    toArgv: toArgv ?? ((value) => [`--${option.name()}`, String(value)]),
  };
}

export const defineBooleanFlag = (label: string, help: string, conflicts?: string[]): Flag =>
  defineFlag(label, help, { toArgv: () => [label.replace(/^-\w, /, "")], conflicts });

/** `--name` and `--no-name`. Its value is undefined if neither is given. */
export function defineNegatableFlag(name: string, helpOn: string, helpOff: string): Flag {
  const on = defineFlag<boolean>(`--${name}`, helpOn);
  return {
    ...on,
    declare(command) {
      on.declare(command);
      command.option(`--no-${name}`, helpOff);
    },
    toArgv: (value) => [value ? `--${name}` : `--no-${name}`],
  };
}

export function defineChoiceFlag<Value extends string>(
  label: string,
  help: string,
  values: readonly Value[],
): OptionDefinition<Value> {
  return defineFlag(label, help, { parse: (text) => parseChoice(values, text, label) });
}

/** Accepts commas or a repeated flag. The result is in the order of `values`. */
export function defineListFlag<Value extends string>(
  label: string,
  help: string,
  values: readonly Value[],
  { required = false } = {},
): OptionDefinition<Value[]> {
  const parse = (text: string, previous: Value[] = []): Value[] => {
    const items = splitList(text).map((item) => parseChoice(values, item, label));
    const hint = `Specify any of: ${values.join(", ")}.`;
    if (required && !items.length) throw createUsageError(`${getFlagName(label)} is empty.`, hint);
    return values.filter((value) => previous.includes(value) || items.includes(value));
  };
  return defineFlag(label, help, { parse });
}

export function defineRepeatableFlag(
  label: string,
  help: string,
  conflicts?: string[],
): Flag<string[]> {
  return defineFlag<string[]>(label, help, {
    parse: (text, previous = []) => [...previous, text],
    toArgv: (values) => values.flatMap((value) => [getFlagName(label), value]),
    conflicts,
  });
}

export function defineTimeoutFlag(help: string): Flag<number> {
  const parse = (text: string): number => {
    const seconds = Number(text);
    if (Number.isInteger(seconds) && seconds >= 1 && seconds <= 3600) return seconds;
    throw createUsageError(`--timeout cannot be "${text}".`, "Give whole seconds, from 1 to 3600.");
  };
  return defineFlag("--timeout <seconds>", help, { parse });
}

/** A positional argument. Its value is an array if `name` ends in three dots. */
export function defineArgument<Value extends string | string[] = string>(
  name: string,
  help: string,
): OptionDefinition<Value> {
  return {
    label: `<${name}>`,
    declare: (command) => command.argument(`[${name}]`, help),
    read({ registeredArguments, processedArgs }) {
      const index = registeredArguments.findIndex(
        (argument) => argument.name() === name.replace("...", ""),
      );
      return processedArgs[index];
    },
    toArgv: (value) => [value].flat().map((arg) => arg.replace(/^-/, "./-")),
  };
}

/** A blank value, as from an unset shell variable, counts as omitted. */
export function ignoreBlankValue(option: OptionDefinition<string>): OptionDefinition<string> {
  return {
    ...option,
    read(command) {
      const text = option.read(command);
      return text?.trim() ? text : undefined;
    },
  };
}

export function splitList(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export function parseChoice<Value extends string>(
  values: readonly Value[],
  text: string,
  label: string,
): Value {
  const value = values.find((candidate) => candidate === text.trim().toLowerCase());
  if (value) return value;
  throw createUsageError(
    `${getFlagName(label)} does not take "${text}".`,
    `${formatSuggestion(text, values)}It takes: ${values.join(", ")}.`,
  );
}

export function getFlagName(label: string): string {
  return label.replace(/ [<[].*/, "");
}
