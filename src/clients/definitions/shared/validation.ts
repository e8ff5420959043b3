import { isJsonObject, isStringArray, isStringRecord } from "../../../util/json.ts";
import type { EntryError } from "../../client.ts";
import { decodeStandardEntry } from "./standard-entry.ts";

// Type checks for entry fields. A schema library would slow down every start of the CLI.

/** `description` completes the sentence "The field must be". */
type TypeCheck = [description: string, isValid: (value: unknown) => boolean];

const TYPE_CHECKS = {
  string: ["a string", (value) => typeof value === "string"],
  nonEmptyString: ["a non-empty string", (value) => typeof value === "string" && value !== ""],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  positiveInteger: ["a positive integer", (value) => Number.isInteger(value) && Number(value) > 0],
  object: ["an object", isJsonObject],
  stringArray: ["a list of strings", isStringArray],
  stringRecord: ["an object with string values", isStringRecord],
} satisfies Record<string, TypeCheck>;

export type FieldTypes = Record<string, keyof typeof TYPE_CHECKS | TypeCheck>;

export function createEnumType(...values: unknown[]): TypeCheck {
  return [`one of ${values.join(", ")}`, (value) => values.includes(value)];
}

/** Describes the `required` field if it is missing, or else the first field of the wrong type. */
export function findTypeError(
  entry: unknown,
  types: FieldTypes,
  required?: string,
): string | undefined {
  if (!isJsonObject(entry)) return "it must be an object";
  if (required && entry[required] === undefined) return `it has no "${required}"`;
  for (const [name, type] of Object.entries(types)) {
    const [description, isValid] = typeof type === "string" ? TYPE_CHECKS[type] : type;
    if (entry[name] !== undefined && !isValid(entry[name]))
      return `"${name}" must be ${description}`;
  }
  return undefined;
}

export function toEntryError(
  cause: string | undefined,
  effect: EntryError["effect"] = "invalid-entry",
): EntryError | undefined {
  return cause ? { cause, effect } : undefined;
}

/** For clients in which an invalid entry does not affect the others. */
export function validateStandardEntry(entry: unknown): EntryError | undefined {
  // The loader reports an entry that cannot be decoded, with the same message for every client.
  if (!isJsonObject(entry)) return undefined;
  if (!("command" in entry || "url" in entry)) {
    const isToggle = /^(enabled|disabled)$/.test(Object.keys(entry).join());
    const cause = 'it needs a "command" or a "url" that is a string';
    return { cause, effect: isToggle ? "skipped" : "invalid-entry" };
  }
  const types: FieldTypes = { args: "stringArray", env: "stringRecord", headers: "stringRecord" };
  return decodeStandardEntry(entry) && toEntryError(findTypeError(entry, types));
}
