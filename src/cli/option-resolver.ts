import type { Command } from "commander";
import { createUsageError } from "../util/errors.ts";
import { isDeepEqual } from "../util/json.ts";
import type { OptionDefinition } from "./options.ts";
import type { Prompter } from "./prompter.ts";
import type { Question } from "./question.ts";

/** Resolves each option from the command line, else from a prompt, else from its default. */
export class OptionResolver {
  readonly #values = new Map<OptionDefinition<unknown>, unknown>();
  readonly #command: Command;
  /** Undefined disables prompts. */
  prompter?: Prompter;

  constructor(command: Command, prompter?: Prompter) {
    this.#command = command;
    this.prompter = prompter;
  }

  /** The option's value so far. Undefined if it is unset or resolved to its default. */
  getValue<Value>(option: OptionDefinition<Value>): Value | undefined {
    const isResolved = this.#values.has(option);
    return isResolved ? (this.#values.get(option) as Value) : option.read(this.#command);
  }

  setValue<Value>(option: OptionDefinition<Value>, value: Value): void {
    this.#values.set(option, value);
  }

  resolve<Value>(question: Question<Value>): Promise<Value>;
  resolve<Value, Context>(question: Question<Value, Context>, context: Context): Promise<Value>;
  async resolve<Value, Context>(
    question: Question<Value, Context>,
    context?: Context,
  ): Promise<Value> {
    const fallback = question.fallback?.(context as Context);
    const value =
      this.getValue(question) ??
      (this.prompter ? await question.prompt(this.prompter, context as Context) : fallback);
    if (value === undefined) {
      const advice =
        question.advice ?? "Specify it, or run the command in a terminal to be prompted.";
      throw createUsageError(`${question.label} is required here.`, advice);
    }
    question.check?.(value, context as Context);
    this.#values.set(question, isDeepEqual(value, fallback) ? undefined : value);
    return value;
  }

  /** The arguments that reproduce the resolved values without prompts. */
  toArgv(options: readonly OptionDefinition<unknown>[]): string[] {
    return options.flatMap((option) => {
      const value = this.getValue(option);
      return value === undefined ? [] : option.toArgv(value);
    });
  }
}
