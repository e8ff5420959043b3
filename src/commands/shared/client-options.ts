import type { OptionDefinition } from "../../cli/options.ts";
import { defineChoiceFlag, defineFlag, defineListFlag } from "../../cli/options.ts";
import type { Choice } from "../../cli/prompter.ts";
import { defineListQuestion } from "../../cli/question.ts";
import { type Scope, scopes } from "../../clients/client.ts";
import { clientIds } from "../../clients/index.ts";
import { resolveUserPath } from "../../util/host.ts";
import type { CommandContext } from "../definition.ts";

export type PromptContext = Pick<CommandContext, "host" | "resolver">;

interface ClientQuestionContext {
  isOptional: boolean;
  getChoices(): Choice[];
  getInstalledIds(): string[];
}

/** For the examples in --help. */
export const [exampleClient, secondExampleClient] = clientIds;

const values = [...clientIds, "auto"];

export const clientQuestion = defineListQuestion<string, ClientQuestionContext>(
  defineListFlag("--client <list>", `${clientIds.join(", ")}; auto: all installed`, values),
  {
    message: "Which clients?",
    advice: `Valid values: ${values.join(", ")}.`,
    fallback: ({ isOptional }) => (isOptional ? [] : undefined),
    choices: ({ getChoices }) => getChoices(),
    suggested: ({ getInstalledIds }) => getInstalledIds(),
  },
);

export const configFlag = defineFlag("--config <file>", "use this file, not the client's default");

export function defineScopeFlag(help = "user (the default) or project"): OptionDefinition<Scope> {
  return defineChoiceFlag("--scope <scope>", help, scopes);
}

export function getConfigPath({ host, resolver }: PromptContext): string | undefined {
  const path = resolver.getValue(configFlag);
  return path ? resolveUserPath(host, path) : undefined;
}
