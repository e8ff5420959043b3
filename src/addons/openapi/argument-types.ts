import type { Operation, StoredSchema } from "./converter/model.ts";

/** Values below this depth are validated only at run time. */
const MAX_DEPTH = 4;

/**
 * Generates the types of `callApi` and the overrides. The description's text enters only as string literals.
 * `removedNames` are overridden operations that the API no longer has. Their overrides still compile.
 */
export function generateArgumentTypes(operations: Operation[], removedNames: string[]): string {
  return `// Written by add openapi, with operations.json.
// biome-ignore-all format: one operation a line

export type BigIntString = \`\${bigint}\`;

export interface Arguments {
${operations.map(({ name, schema }) => `  ${toLiteral(name)}: ${printType(schema, MAX_DEPTH)};\n`).join("")}}

export type GoneOperation = ${removedNames.map(toLiteral).join(" | ") || "never"};
`;
}

function toLiteral(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u2028\u2029]/g,
    (separator) => `\\u${separator.charCodeAt(0).toString(16)}`,
  );
}

function printType(schema: StoredSchema, depth: number): string {
  const { type, enum: values, anyOf } = schema;
  if (values?.every((value) => value === null || typeof value !== "object"))
    return values.map(toLiteral).join(" | ");
  if (!type && !anyOf) return "unknown";
  if (typeof type === "string") return printNamedType(type, schema, depth);
  const types = type
    ? type.map((name) => printNamedType(name, schema, depth))
    : (anyOf ?? []).map((variant) => printType(variant, depth));
  return [...new Set(types)].join(" | ");
}

function printNamedType(type: string, schema: StoredSchema, depth: number): string {
  // A number outside the safe integer range is passed as a string.
  if (type === "integer" || type === "number") return "number | BigIntString";
  if (type === "array") return `readonly (${printType(schema.items ?? {}, depth)})[]`;
  if (type !== "object") return type;
  const { properties = {}, required = [], additionalProperties, anyOf } = schema;
  const fields = Object.entries(depth > 0 ? properties : {}).map(
    ([name, field]) =>
      `${toLiteral(name)}${required.includes(name) ? "" : "?"}: ${printType(field, depth - 1)}`,
  );
  if (fields.length === 0)
    return `Record<string, ${additionalProperties === false ? "never" : "unknown"}>`;
  if (additionalProperties || anyOf) fields.push("[name: string]: unknown");
  return `{ ${fields.join("; ")} }`;
}
