import { toCliError } from "../util/errors.ts";
import type { OptionDefinition } from "./options.ts";
import type { Choice, Prompter } from "./prompter.ts";

/** An option that can be prompted for. `Context` is the option of its default and its check. */
export interface Question<Value, Context = void> extends OptionDefinition<Value> {
  /** The value when prompts are disabled. Without one, the option is then required. */
  fallback?(context: Context): Value | undefined;
  /** Throws if `value` is invalid. */
  check?(value: Value, context: Context): void;
  /** The error's hint if the option is required and missing. */
  advice?: string;
  prompt(prompter: Prompter, context: Context): Promise<Value>;
}

type Rules<Value, Context> = Pick<Question<Value, Context>, "fallback" | "check" | "advice"> & {
  message: string;
};

export function defineTextQuestion<Context = void>(
  option: OptionDefinition<string>,
  rules: Rules<string, Context> & {
    /** Applies at the prompt only, as a later step reports the same error in more detail. */
    validatePrompt?(value: string, context: Context): string | undefined;
  },
): Question<string, Context> {
  const { message, fallback, check, validatePrompt } = rules;
  return {
    ...option,
    ...rules,
    prompt: (prompter, context) =>
      prompter.text({
        message,
        fallback: fallback?.(context),
        validate: (value) =>
          validatePrompt?.(value, context) ?? getValidationError(() => check?.(value, context)),
      }),
  };
}

export function defineListQuestion<Value extends string, Context = void>(
  option: OptionDefinition<Value[]>,
  rules: Rules<Value[], Context> & {
    choices(context: Context): Choice<Value>[];
    /** The initial selection, if it differs from the fallback. */
    suggested?(context: Context): Value[];
    required?: boolean;
  },
): Question<Value[], Context> {
  return {
    ...option,
    ...rules,
    async prompt(prompter, context) {
      const choices = rules.choices(context);
      const fallback = rules.fallback?.(context);
      const selected = rules.suggested?.(context) ?? fallback;
      const required = rules.required ?? fallback === undefined;
      const { message } = rules;
      const picked = await prompter.multiselect({ message, choices, selected, required });
      return choices.map(({ value }) => value).filter((value) => picked.includes(value));
    },
  };
}

/** Prompts for one item at a time, until the option is empty. */
export function defineRepeatedQuestion<Context = void>(
  option: OptionDefinition<string[]>,
  rules: Omit<Rules<string[], Context>, "fallback">,
): Question<string[], Context> {
  return {
    ...option,
    ...rules,
    fallback: () => [],
    async prompt(prompter, context) {
      const items: string[] = [];
      const validate = (item: string): string | undefined =>
        item ? getValidationError(() => rules.check?.([...items, item], context)) : undefined;
      for (;;) {
        const item = await prompter.text({ message: rules.message, fallback: "", validate });
        if (!item) return items;
        items.push(item);
      }
    },
  };
}

/** `suggested` is the prompt's initial value. Without a prompt, the value is false. */
export function defineConfirmQuestion(
  option: OptionDefinition<boolean>,
  { message, suggested = false }: { message: string; suggested?: boolean },
): Question<boolean> {
  return {
    ...option,
    fallback: () => false,
    prompt: (prompter) => prompter.confirm({ message, fallback: suggested }),
  };
}

export function getValidationError(check: () => void): string | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    const { message, hint } = toCliError(error);
    return `${message} ${hint}`;
  }
}
