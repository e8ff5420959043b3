import { kebabCase, snakeCase } from "change-case";
import { assertPortableName } from "../fs/paths.ts";
import type { PrimitiveKind } from "../project/primitive.ts";
import { getRegisterFunctionName, type Primitive } from "../project/primitive.ts";
import { hasIdentifier, hasStringLiteral } from "../project/source/parse.ts";
import type { StagedProject } from "../project/staged-project.ts";
import { CliError, createUsageError } from "../util/errors.ts";
import { getPrefixedToolName, MAX_TOOL_NAME_LENGTH } from "../util/names.ts";

export function checkPrimitiveName(kind: PrimitiveKind, name: string, serverId: string): void {
  if (!/^[A-Za-z][\w-]{0,63}$/.test(name)) {
    const words = name.normalize("NFKD").replace(/\p{M}/gu, "");
    const example = suggestName(words, kind === "tool" ? snakeCase : kebabCase);
    throw createUsageError(
      `"${name}" is not a name that clients accept.`,
      `Use up to 64 letters, digits, _ and -, starting with a letter${example}.`,
    );
  }
  assertPortableName(`${kebabCase(name)}.ts`);
  const prefixedName = getPrefixedToolName(serverId, name);
  const excess = prefixedName.length - MAX_TOOL_NAME_LENGTH;
  if (kind !== "tool" || excess <= 0) return;
  throw createUsageError(
    `Clients may call this tool ${prefixedName}, and model providers allow ${MAX_TOOL_NAME_LENGTH} characters.`,
    `Shorten the name to ${name.length - excess} characters.`,
  );
}

/** Formats the end of a hint, with `name` converted to a valid one if possible. */
export function suggestName(name: string, convertCase: (text: string) => string): string {
  const example = convertCase(name.replace(/\W+/g, " ").replace(/^[^a-z]+/i, "")).slice(0, 64);
  return example && `, such as "${example}"`;
}

export function parseUri(input: string): {
  uri: string;
  isTemplate: boolean;
  variables: string[];
  exampleUri: string;
  expectedText: string;
} {
  const exampleUri = input
    .replace(/\{([+/]?)\w+\}/g, (_, operator) => (operator === "/" ? "/example" : "example"))
    .replace(
      /\{\?(\w+(?:,\w+)*)\}$/,
      (_, names) => `?${names.replaceAll(",", "=example&")}=example`,
    );
  const isTemplate = exampleUri !== input;
  const variables = [...new Set(input.match(/(?<=\{[^}]*)\w+/g))];
  // The SDK looks up a resource by its normalized URI.
  const normalized =
    URL.canParse(exampleUri) && !/[{}\s]/.test(exampleUri) ? new URL(exampleUri).href : undefined;
  if (normalized && !isTemplate)
    return {
      uri: normalized,
      isTemplate,
      variables,
      exampleUri: normalized,
      expectedText: normalized,
    };
  if (normalized === exampleUri)
    return { uri: input, isTemplate, variables, exampleUri, expectedText: "example" };
  throw createUsageError(
    `"${input}" is not a URI or URI template that a client can request.`,
    "Use a lower-case scheme and no spaces, as in notes://all or notes://{id}. {+path}, {/part} and {?a,b} work too.",
  );
}

const normalizeName = (text: string): string => text.replace(/[\W_]+/g, "").toLowerCase();

/** The SDK rejects a duplicate name, and names that differ only in case map to the same file. */
export function assertNameAvailable(project: StagedProject, primitive: Primitive): void {
  const { kind, name, uri } = primitive;
  const key = normalizeName(name);
  const duplicate = project
    .listNames(kind, (source) => normalizeName(source).includes(key))
    .find((other) => normalizeName(other.name) === key);
  if (duplicate)
    throw createNameTakenError(
      `The ${kind} "${duplicate.name}" exists already, in ${duplicate.file}.`,
    );

  const [sameUri] = uri ? project.listNames(kind, (source) => hasStringLiteral(source, uri)) : [];
  if (sameUri)
    throw createNameTakenError(`The ${kind} "${uri}" exists already, in ${sameUri.file}.`);

  const functionName = getRegisterFunctionName(primitive);
  const [file] =
    [...project.sources].find(([, source]) => hasIdentifier(source, functionName)) ?? [];
  if (file) throw createNameTakenError(`${file} already uses the name ${functionName}.`);
}

export function createNameTakenError(message: string): CliError {
  const hint = "Nothing was written. Choose another name, or edit that file.";
  return new CliError("conflict", message, hint);
}
