import { type JsonObject, omitKeys } from "../../../util/json.ts";
import { joinSentences } from "./references.ts";
import { mapProperties, type Schema } from "./schema.ts";

const NON_ARRAY_TYPES = ["string", "number", "boolean", "object"].map((type) => ({ type }));
const ANY_VALUE = [...NON_ARRAY_TYPES, { type: "array", items: { anyOf: NON_ARRAY_TYPES } }];

/** Returns the JSON Schema that validates each call. */
export function toValidationSchema(schema: Schema): JsonObject {
  const { isInt64, isOpen, isFile: _isFile, isUntyped: _isUntyped, ...keywords } = schema;
  const { additionalProperties: other, items, prefixItems, anyOf } = schema;
  return {
    ...keywords,
    ...(isInt64 && [schema.type].flat().includes("integer") && getInt64Keywords(schema)),
    properties: mapProperties(schema, toValidationSchema),
    additionalProperties: isOpen ? {} : other && toValidationSchema(other),
    items: items && toValidationSchema(items),
    prefixItems: prefixItems?.map(toValidationSchema),
    anyOf: anyOf?.map(toValidationSchema),
  };
}

/** No other schema may have a pattern: the 0.1.0 runtime sends any matching string as a number. */
function getInt64Keywords({ type = [] }: Schema): JsonObject {
  const types = new Set(["integer", "string", ...[type].flat()]);
  return { type: [...types], format: "int64", pattern: "^-?\\d+$" };
}

/** Returns the subset that every model provider accepts. Other constraints go in the description. */
export function toAdvertisedSchema(schema: Schema): JsonObject {
  const { items, prefixItems, anyOf } = schema;
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  const values = schema.enum?.filter((value) => value !== null);
  const variants = anyOf?.filter(({ type }) => String(type) !== "null");
  const [type, otherType] = types;
  const isStringEnum =
    type === "string" && !otherType && values?.every((value) => typeof value === "string");
  const otherValues = isStringEnum ? undefined : values?.map((value) => JSON.stringify(value));
  const description = joinSentences(
    schema.description,
    otherValues && `One of: ${otherValues.join(", ")}.`,
    prefixItems && `In order: ${prefixItems.map((item) => item.type ?? "any").join(", ")}.`,
  );
  const allTypes = [schema.type, ...(anyOf ?? []).map((variant) => variant.type)].flat();
  const nullable = allTypes.includes("null") || undefined;
  // Ajv rejects `nullable` without a sibling `type`, so it is set on the first typed alternative.
  const createUnion = (alternatives: JsonObject[]): JsonObject => {
    const target = nullable && alternatives.find((alternative) => alternative.type);
    const anyOf = alternatives.map((item) => (item === target ? { ...item, nullable } : item));
    return { description, anyOf };
  };
  if (otherType) {
    const baseSchema = { ...schema, description: undefined, enum: undefined };
    return createUnion(types.map((type) => toAdvertisedSchema({ ...baseSchema, type })));
  }
  if (!type) return createUnion(variants?.length ? variants.map(toAdvertisedSchema) : ANY_VALUE);
  const object = type === "object" ? schema : {};
  return {
    ...omitKeys({ ...schema }, ["prefixItems", "isInt64", "isFile", "isOpen", "isUntyped"]),
    description,
    nullable,
    type,
    enum: isStringEnum ? values : undefined,
    required: object.required,
    properties: mapProperties(object, toAdvertisedSchema),
    additionalProperties: object.additionalProperties
      ? toAdvertisedSchema(object.additionalProperties)
      : undefined,
    items: type === "array" ? toAdvertisedSchema(items ?? { anyOf: prefixItems }) : undefined,
    anyOf: variants?.length ? variants.map(toAdvertisedSchema) : undefined,
  };
}
