import {
  getObjectAt,
  isJsonObject,
  isStringArray,
  type JsonObject,
  mapValues,
} from "../../../util/json.ts";
import { asArray, joinSentences, type References, toPlainText } from "./references.ts";

/** A self-contained, acyclic schema. `json-schema.ts` serializes it. */
export interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | false;
  items?: Schema;
  prefixItems?: Schema[];
  anyOf?: Schema[];
  enum?: unknown[];
  /** The value may be passed as a string of digits, because JSON numbers are rounded past 2^53. */
  isInt64?: boolean;
  /** The value is a string that represents a file's content. */
  isFile?: boolean;
  /** The source explicitly allows properties that it does not list. */
  isOpen?: boolean;
  /** The source declares no type, as opposed to a type that was truncated. */
  isUntyped?: boolean;
  /** Kept until the subschemas of an allOf are merged, because any of them may set it. */
  readOnly?: boolean;
}

const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];
const BOUNDS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];
/** The keywords that make a schema more specific than "any value". */
const STRUCTURAL_KEYWORDS = [
  ...["type", "enum", "const", "properties", "additionalProperties", "required"],
  ...["items", "prefixItems", "allOf", "anyOf", "oneOf"],
];
const DESCRIBED_FORMATS = /^(date|time|uuid|ur[il]|email|byte|duration)/;
const MAX_ENUM_VALUES = 100;
/** Each depth is tried until the result is within the limits. Deeper levels accept any value. */
const DEPTHS = [8, 4, 3, 2];
const MAX_NODES = 250;
const MAX_BYTES = 14_000;

export const BINARY_NOTE = "File content: text, or a base64 data: URL.";

/** Inlines a schema. The API validates what is omitted here, so no valid call is rejected. */
export function convertSchema(references: References, source: unknown): Schema {
  for (const depth of DEPTHS) {
    const { schema, nodeCount } = inlineSchema(references, source, depth);
    if (nodeCount < 20) return schema;
    if (nodeCount <= MAX_NODES && JSON.stringify(schema).length <= MAX_BYTES) return schema;
  }
  return inlineSchema(references, source, 1, 4 * MAX_NODES, 60).schema;
}

/** A schema's allOf, anyOf and oneOf, without the subschemas that only allow null. */
interface Composition {
  /** The allOf subschemas, and an alternative that is the only one. */
  subschemas: unknown[];
  alternatives: unknown[];
  hasNull: boolean;
}

function inlineSchema(
  references: References,
  root: unknown,
  maxDepth: number,
  maxNodes = MAX_NODES,
  maxDescriptionLength = 250,
): { schema: Schema; nodeCount: number } {
  const ancestors = new Set<JsonObject>();
  let nodeCount = 0;
  return { schema: convertNode(root, maxDepth), nodeCount };

  /** `isSubschema` is true for a member of an allOf, which the caller merges. */
  function convertNode(original: unknown, depth: number, isSubschema = false): Schema {
    if (++nodeCount > maxNodes) return {};
    const [local, source] = [getObjectAt(original, []), resolveSchema(references, original)];
    const { subschemas, alternatives, hasNull } = getComposition(references, source);
    const types = getTypes(source);
    let isNullable = hasNull || allowsNull(source) || allowsNull(local);
    const text = toPlainText(local.description ?? source.description, maxDescriptionLength);
    let schema: Schema = {
      type: types.length > 1 ? types : types[0],
      description: joinSentences(text, describeKeywords(source)),
      ...getConstraints(source, types),
    };
    const isInteger = String(types.filter((type) => type !== "null")) === "integer";
    if (isInteger && source.format === "int64" && !schema.enum) schema.isInt64 = true;
    if (isBinary(source)) schema.isFile = true;
    else if (!hasStructure(source)) schema.isUntyped = true;
    if (depth > 0 && !ancestors.has(source)) {
      ancestors.add(source);
      addChildren(schema, source, depth);
      for (const item of subschemas) schema = mergeSchemas(convertNode(item, depth, true), schema);
      const variants = alternatives.map((alternative) => convertNode(alternative, depth));
      if (variants.length > 0 && variants.every((variant) => variant.type ?? variant.anyOf))
        schema.anyOf = variants;
      ancestors.delete(source);
    } else if (!schema.type) {
      const targets = subschemas.map((item) => references.follow(item));
      const inherited = targets.map(getTypes).find(({ length }) => length > 0) ?? [];
      schema.type = inherited.length > 1 ? inherited : inherited[0];
      isNullable ||= targets.some(allowsNull);
    }
    if (!isSubschema) {
      const writable = new Map(
        Object.entries(schema.properties ?? {}).filter(([, item]) => !item.readOnly),
      );
      schema.properties &&= Object.fromEntries(writable);
      // A required name without a property is read-only or has no schema.
      const required = [...new Set(schema.required)].filter((name) => writable.has(name));
      schema.required = required.length > 0 ? required : undefined;
    }
    return isNullable ? makeNullable(schema) : schema;
  }

  function addChildren(schema: Schema, source: JsonObject, depth: number): void {
    const convertChild = (value: unknown): Schema => convertNode(value, depth - 1);
    const { required, additionalProperties, patternProperties, items, prefixItems } = source;
    const properties = getObjectAt(source, ["properties"]);
    if (Object.keys(properties).length > 0)
      schema.properties = mapValues(properties, (value) =>
        isReadOnly(references, value) ? { readOnly: true } : convertChild(value),
      );
    if (isStringArray(required)) schema.required = required;
    // patternProperties is dropped, so additionalProperties would also apply to its matches.
    if (isJsonObject(additionalProperties) && !patternProperties && !schema.properties)
      schema.additionalProperties = convertChild(additionalProperties);
    else if (additionalProperties || patternProperties) schema.isOpen = true;
    const tuple = prefixItems ?? items;
    if (Array.isArray(tuple)) schema.prefixItems = tuple.map(convertChild);
    // An array does not count toward the depth, because it says little without its item type.
    else if (items) schema.items = convertNode(items, depth);
  }
}

/** Stops at a `$ref` with sibling keywords. Since OpenAPI 3.1, they combine like an allOf. */
function resolveSchema(references: References, value: unknown, chainLength = 0): JsonObject {
  if (!isJsonObject(value)) return {};
  if (typeof value.$ref !== "string" || (hasStructure(value) && !references.isOpenApi30))
    return value;
  return resolveSchema(references, references.getTarget(value, chainLength), chainLength + 1);
}

function getComposition(references: References, source: JsonObject): Composition {
  const isValue = (item: unknown): boolean => !isNullMarker(resolveSchema(references, item));
  const targets = typeof source.$ref === "string" ? [references.getTarget(source)] : [];
  const subschemas = [...asArray(source.allOf), ...targets];
  // oneOf is treated as anyOf, because real alternatives overlap.
  const anyOf = asArray(source.oneOf ?? source.anyOf);
  const alternatives = anyOf.filter(isValue);
  const hasNull = alternatives.length < anyOf.length || !subschemas.every(isValue);
  if (alternatives.length === 1) subschemas.push(alternatives.pop());
  return { subschemas, alternatives, hasNull };
}

function isReadOnly(references: References, original: unknown): boolean {
  const source = references.follow(original);
  const targets = getComposition(references, source).subschemas.map((item) =>
    references.follow(item),
  );
  return [getObjectAt(original, []), source, ...targets].some((item) => item.readOnly === true);
}

function describeKeywords(source: JsonObject): string | undefined {
  const { format, default: value } = source;
  const hasFormat = typeof format === "string" && DESCRIBED_FORMATS.test(format);
  // A default is described but never sent, because the API applies it.
  const hasDefault = value !== undefined && typeof value !== "object" && !isUnsafeNumber(value);
  return joinSentences(
    isBinary(source) && BINARY_NOTE,
    hasFormat && `Format: ${format}.`,
    hasDefault && toPlainText(`Default: ${JSON.stringify(value)}.`, 60),
  );
}

export function mapProperties<Result>(
  { properties }: Schema,
  convert: (property: Schema, name: string) => Result,
): Record<string, Result> | undefined {
  return properties && mapValues(properties, convert);
}

export function isBinary({ format, type, contentMediaType, contentEncoding }: JsonObject): boolean {
  return (
    format === "binary" ||
    type === "file" ||
    (contentMediaType !== undefined && !contentEncoding && !/json/.test(String(contentMediaType)))
  );
}

function hasStructure(source: JsonObject): boolean {
  return STRUCTURAL_KEYWORDS.some((keyword) => keyword in source);
}

function allowsNull(source: JsonObject): boolean {
  return (
    source.nullable === true || source["x-nullable"] === true || getTypes(source).includes("null")
  );
}

/** Matches `{type: "null"}`, and its OpenAPI 3.0 substitutes `{nullable: true}` and `{enum: [null]}`. */
function isNullMarker(source: JsonObject): boolean {
  const values = getEnumValues(source);
  if (values.length > 0) return values.every((value) => value === null);
  return hasStructure(source) ? String(getTypes(source)) === "null" : allowsNull(source);
}

/** Parsing the description may have rounded such a number, so it must not be suggested to the model. */
function isUnsafeNumber(value: unknown): boolean {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function getEnumValues(source: JsonObject): unknown[] {
  return "const" in source ? [source.const] : asArray(source.enum);
}

function getTypes(source: JsonObject): string[] {
  const declaredTypes = [source.type]
    .flat()
    .map((type) => (type === "file" ? "string" : String(type).toLowerCase()))
    .filter((type) => TYPES.includes(type));
  if (source.type !== undefined) return [...new Set(declaredTypes)];
  if (source.properties || isJsonObject(source.additionalProperties)) return ["object"];
  if (source.items || source.prefixItems) return ["array"];
  return isBinary(source) ? ["string"] : [...new Set(getEnumValues(source).map(getJsonType))];
}

function getJsonType(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function getConstraints(source: JsonObject, types: string[]): JsonObject {
  const bounds = BOUNDS.filter(
    (key) => Number.isSafeInteger(source[key]) && !(key.endsWith("Length") && isBinary(source)),
  );
  const constraints = Object.fromEntries(bounds.map((key) => [key, source[key]]));
  const values = [...new Set(getEnumValues(source))].filter((value) => value !== null);
  // An enum that does not match its type is dropped: YAML parses an unquoted 1.10 as 1.1.
  const isValid = (value: unknown): boolean =>
    !isUnsafeNumber(value) &&
    types.some((type) => type.replace("integer", "number") === getJsonType(value));
  return values.length > 0 && values.length <= MAX_ENUM_VALUES && values.every(isValid)
    ? { ...constraints, enum: values }
    : constraints;
}

function mergeSchemas(base: Schema, override: Schema): Schema {
  const definedKeywords = Object.entries(override).filter(([, value]) => value !== undefined);
  const merged: Schema = { ...base, ...Object.fromEntries(definedKeywords) };
  if (base.required && override.required)
    merged.required = [...new Set([...base.required, ...override.required])];
  const inherited = base.properties;
  if (!inherited || !override.properties) return merged;
  const overridden = mapValues(override.properties, (schema, name) =>
    Object.hasOwn(inherited, name) ? mergeSchemas(inherited[name] ?? {}, schema) : schema,
  );
  return { ...merged, properties: { ...inherited, ...overridden } };
}

/** Makes properties optional, because a PATCH sends only changes. Array items stay complete. */
export function toPatchSchema(schema: Schema, isMergePatch: boolean): Schema {
  const convertProperty = (child: Schema): Schema =>
    isMergePatch ? makeNullable(toPatchSchema(child, true)) : toPatchSchema(child, false);
  const properties = mapProperties(schema, convertProperty);
  const anyOf = schema.anyOf?.map((variant) => toPatchSchema(variant, isMergePatch));
  return { ...schema, required: undefined, properties, anyOf };
}

function makeNullable(schema: Schema): Schema {
  const variants = schema.anyOf?.filter(({ type }) => type !== "null");
  return {
    ...schema,
    ...(schema.type && { type: [...new Set([schema.type, "null"].flat())] }),
    ...(schema.enum && { enum: [...new Set([...schema.enum, null])] }),
    ...(variants && { anyOf: [...variants, { type: "null" }] }),
  };
}
