import type { OptionResolver } from "../../cli/option-resolver.ts";
import {
  defineChoiceFlag,
  defineFlag,
  defineNegatableFlag,
  getFlagName,
  type OptionDefinition,
} from "../../cli/options.ts";
import { defineListQuestion, defineTextQuestion } from "../../cli/question.ts";
import { maskText } from "../../secrets/mask.ts";
import { createUsageError } from "../../util/errors.ts";
import { stripControlCharacters } from "../../util/text.ts";
import { modes, type Selection } from "./converter/model.ts";

type TagCounts = [tag: string, operations: number][];

/** Split at commas only: a tag may have spaces. */
function defineNamesFlag(label: string, help: string): OptionDefinition<string[]> {
  const parse = (text: string, previous: string[] = []): string[] => {
    const names = text.split(",").flatMap((name) => name.trim() || []);
    if (names.length > 0) return [...previous, ...names];
    // An empty variable in a script must not mean "everything".
    throw createUsageError(`${getFlagName(label)} is empty.`, "Name one, or omit the flag.");
  };
  return defineFlag(label, help, { parse });
}

export const openapiOptions = {
  openapi: defineTextQuestion(
    defineFlag("--openapi <file|url>", "serve the API of this Swagger or OpenAPI file", {
      toArgv: (source) => ["--openapi", maskText(source)],
    }),
    {
      message: "The API's description, as a file or a URL",
      advice: "Say which API, as in: add openapi <file or URL>",
    },
  ),
  tag: defineListQuestion<string, TagCounts>(
    defineNamesFlag("--tag <list>", "serve the API's operations with these tags"),
    {
      message: "Which tags? Pick none to serve them all.",
      fallback: () => [],
      choices: (tags) =>
        tags.map(([tag, count]) => ({
          value: tag,
          label: `${stripControlCharacters(tag)} (${count})`,
        })),
    },
  ),
  operation: defineNamesFlag("--operation <list>", "serve these operations"),
  exclude: defineNamesFlag(
    "--exclude <list>",
    "leave out these tags, operations, or paths such as /admin/*",
  ),
  readOnly: defineNegatableFlag(
    "read-only",
    "serve only GET, HEAD, OPTIONS and QUERY",
    "serve writes too (the default)",
  ),
  mode: defineChoiceFlag(
    "--mode <mode>",
    "tools, catalog, or auto: a tool each up to 40 operations",
    modes,
  ),
};

/** An omitted flag keeps its `previous` value. */
export async function resolveSelection(
  resolver: OptionResolver,
  previous: Selection | undefined,
  countTags: () => TagCounts,
): Promise<Selection> {
  const tags = resolver.getValue(openapiOptions.tag);
  const operations = resolver.getValue(openapiOptions.operation);
  const rest = {
    exclude: resolver.getValue(openapiOptions.exclude) ?? previous?.exclude ?? [],
    readOnly: resolver.getValue(openapiOptions.readOnly) ?? previous?.readOnly ?? false,
    mode: resolver.getValue(openapiOptions.mode) ?? previous?.mode ?? "auto",
  };
  if (tags || operations) return { tags: tags ?? [], operations: operations ?? [], ...rest };
  if (previous) return { ...previous, ...rest };
  const counts = resolver.prompter ? countTags() : [];
  const picked = counts.length > 1 ? await resolver.resolve(openapiOptions.tag, counts) : [];
  return { tags: picked, operations: [], ...rest };
}
