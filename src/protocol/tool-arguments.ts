import { createUsageError } from "../util/errors.ts";
import {
  getObjectAt,
  isJsonObject,
  isStringArray,
  type JsonObject,
  parseJson,
} from "../util/json.ts";
import { formatSuggestion } from "../util/text.ts";

/** Bounds the recursion into a schema that references itself. */
const MAX_SCHEMA_DEPTH = 10;
const NUMBER_PATTERN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

export interface Property {
  name: string;
  schema: JsonObject;
  isRequired: boolean;
}

export function listProperties(schema: JsonObject): Property[] {
  return Object.keys(getObjectAt(schema, ["properties"])).map((name) => ({
    name,
    schema: getObjectAt(schema, ["properties", name]),
    isRequired: isStringArray(schema.required) && schema.required.includes(name),
  }));
}

/** Converts `key=value` pairs to a tool's arguments, using the types in `schema`. */
export function convertArguments(pairs: readonly string[], schema: JsonObject): JsonObject {
  const properties = getObjectAt(schema, ["properties"]);
  const names = Object.keys(properties);
  const values = new Map<string, unknown>();
  for (const pair of pairs) {
    const [key = "", text] = pair.split(/=(.*)/s);
    if (text === undefined) {
      const hint = 'Quote a value that contains spaces: "name=Ada Lovelace"';
      throw createUsageError("Expected each argument in the form key=value.", hint);
    }
    if (!names.includes(key) && names.length > 0 && !schema.additionalProperties) {
      const hint = `${formatSuggestion(key, names)}The parameters are: ${names.join(", ")}.`;
      throw createUsageError(`Unknown parameter "${key}".`, hint);
    }
    const previous = values.get(key);
    const value = convertValue(key, text, getObjectAt(properties, [key]), schema);
    const isRepeatedArray = Array.isArray(previous) && Array.isArray(value);
    values.set(key, isRepeatedArray ? [...previous, ...value] : value);
  }
  return Object.fromEntries(values);
}

/** The alternatives of `schema`, each with one type. Resolves unions and local references. */
export function listSchemaVariants(
  schema: JsonObject,
  root: JsonObject,
  visited = new Set<JsonObject>(),
  depth = 0,
): JsonObject[] {
  // References back to one union would otherwise multiply at each level.
  if (visited.has(schema)) return [];
  visited.add(schema);
  const { $ref, anyOf, oneOf, allOf, type } = schema;
  const referenced = typeof $ref === "string" && [getObjectAt(root, $ref.split("/").slice(1))];
  const members = referenced || (anyOf ?? oneOf ?? allOf);
  if (type === undefined && Array.isArray(members) && depth < MAX_SCHEMA_DEPTH)
    return members
      .filter(isJsonObject)
      .flatMap((member) => listSchemaVariants(member, root, visited, depth + 1));
  return [...new Set([type].flat())].map((typeName) => ({ ...schema, type: typeName }));
}

export function convertValue(
  key: string,
  text: string,
  schema: JsonObject,
  root = schema,
  depth = 0,
): unknown {
  const variants = listSchemaVariants(schema, root);
  const types = new Set(variants.map(({ type }) => type));
  const json = parseJson(text);
  if (types.has("null") && text === "null") return null;
  if (types.has("boolean") && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  const isNumber = NUMBER_PATTERN.test(text) && (types.has("number") || types.has("integer"));
  // If a string is allowed too, "007" and "1.10" remain strings.
  if (isNumber && (!types.has("string") || String(Number(text)) === text))
    return parseExactNumber(text);
  if ((types.has("array") && Array.isArray(json)) || (types.has("object") && isJsonObject(json)))
    return parseExactJson(text);
  const literals = variants.flatMap((variant) => [variant.enum, variant.const].flat());
  if (types.has("string") || literals.includes(text)) return text;
  const arraySchema = variants.find(({ type }) => type === "array");
  if (arraySchema && depth < MAX_SCHEMA_DEPTH)
    return [convertValue(key, text, getObjectAt(arraySchema, ["items"]), root, depth + 1)];
  if (types.has(undefined)) return json === undefined ? text : parseExactJson(text);
  const expected = [...types].map((type) => (type === "object" ? "a JSON object" : type));
  const hint = "Run call with no arguments to see each parameter's type.";
  throw createUsageError(`"${key}" takes ${expected.join(" or ")}.`, hint);
}

/** As `parseJson`, but throws a usage error if a number would lose precision. */
export function parseExactJson(text: string): unknown {
  if (parseJson(text) === undefined) return undefined;
  return JSON.parse(text, (_, value, { source = "" }) =>
    typeof value === "number" ? parseExactNumber(source) : value,
  );
}

function parseExactNumber(source: string): number {
  const getDigits = (text: string): string => text.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
  if (getDigits(source) === getDigits(String(Number(source)))) return Number(source);
  const hint = "Pass it as a string, if the tool accepts one.";
  throw createUsageError("A number is too large or too precise to send exactly.", hint);
}
