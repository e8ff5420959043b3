import { getObjectAt, type JsonObject } from "../../../util/json.ts";
import { convertBody, type OperationContext } from "./body.ts";
import type { Credential, Operation, Parameter } from "./model.ts";
import { joinSentences, type References, toPlainText, UnsupportedError } from "./references.ts";
import { convertSchema, type Schema } from "./schema.ts";
import { READ_METHODS } from "./select.ts";
import { convertFieldStyles, convertStyle } from "./styles.ts";

const RESULT_ARGUMENTS = ["_fields", "_offset", "_snapshot", "_follow"];
const LOCATIONS = ["path", "query", "header", "cookie"];
const STYLES = /^(simple|label|matrix|form|cookie|deepObject|(space|pipe)Delimited)$/;
/** OpenAPI ignores the first three as parameters, and fetch sets the rest. */
const RESERVED_HEADERS =
  /^(accept|content-type|authorization|content-length|host|connection|transfer-encoding)$/i;

/** Most parameters of a large API are references to a few shared ones, such as the page size. */
const parameterSchemas = new WeakMap<JsonObject, Schema>();

/** Converts an operation's arguments: one for each parameter, and `body`. */
export function convertInputs(
  context: OperationContext,
  credentials: Credential[],
): Pick<Operation, "parameters" | "body"> & { schema: Schema } {
  const body = convertBody(context);
  const usedNames = new Set([...RESULT_ARGUMENTS, ...(body ? ["body"] : [])]);
  const inputs = listParameters(context, credentials).map((source) => {
    const argument = allocateArgumentName(source, usedNames);
    const [mediaType, media] = Object.entries(getObjectAt(source, ["content"]))[0] ?? [];
    const convert = (): Schema => getParameterSchema(context.references, source, media);
    const schema = { ...parameterSchemas.getOrInsertComputed(source, convert) };
    const parameter = { name: source.name, in: source.in } as Parameter;
    if (argument !== source.name) {
      const originalName = `The API's ${source.in} parameter ${JSON.stringify(source.name)}.`;
      schema.description = joinSentences(originalName, schema.description);
      parameter.argument = argument;
    }
    Object.assign(parameter, convertStyle(source, mediaType));
    parameter.styles = convertFieldStyles(source);
    const isRequired = source.in === "path" || source.required === true;
    return { argument, schema, parameter, isRequired };
  });
  const allInputs = [...inputs, ...(body ? [{ argument: "body", ...body }] : [])];
  const required = allInputs.filter(({ isRequired }) => isRequired).map(({ argument }) => argument);
  return {
    parameters: inputs.map(({ parameter }) => parameter),
    body: body?.body,
    schema: {
      type: "object",
      properties: Object.fromEntries(allInputs.map(({ argument, schema }) => [argument, schema])),
      required: required.length > 0 ? required : undefined,
      additionalProperties: false,
    },
  };
}

function getParameterSchema(references: References, source: JsonObject, media: unknown): Schema {
  const sourceSchema = media ? references.follow(media).schema : (source.schema ?? source);
  const schema = convertSchema(references, sourceSchema);
  if (!schema.anyOf && !media) schema.type ??= "string";
  if (schema.type === "integer" && !schema.enum && source.in === "path") schema.isInt64 = true;

  const description = sourceSchema === source ? undefined : toPlainText(source.description, 300);
  if (!description) return schema;
  const isDuplicate = schema.description?.includes(description.slice(0, 40));
  schema.description = joinSentences(description, !isDuplicate && schema.description);
  return schema;
}

function listParameters(context: OperationContext, credentials: Credential[]): JsonObject[] {
  const { references, method, path, parameters, reportOmission } = context;
  const pathVariables = [...path.matchAll(/\{([^}]+)\}/g)].map(([, name]) => name);
  // Real descriptions omit the declarations of path variables. The last declaration wins.
  const sources: JsonObject[] = [
    ...pathVariables.map((name) => ({ name, in: "path" })),
    ...parameters.map((item) => convertQueryString(references, item)),
  ];
  const getKey = (location: unknown, name: unknown): string =>
    `${location} ${location === "header" ? String(name).toLowerCase() : name}`;
  const credentialKeys = credentials.flatMap((credential) =>
    credential.kind === "key" ? [getKey(credential.in, credential.name)] : [],
  );
  const sourcesByKey = new Map(sources.map((source) => [getKey(source.in, source.name), source]));
  return [...sourcesByKey].flatMap<JsonObject>(([key, source]) => {
    const name = String(source.name ?? "");
    const isReserved = source.in === "header" && RESERVED_HEADERS.test(name);
    if (source.in === "body" || isReserved || credentialKeys.includes(key)) return [];
    if (source.in === "path" && !pathVariables.includes(name)) {
      reportOmission(`the path has no variable for the path parameter "${name}"`);
      return [];
    }
    const error = validateParameter(name, source);
    if (!error) return source.name === name ? source : { ...source, name };
    const reason = `the parameter "${name}" has ${error}`;
    // Without an optional filter, a write could affect more records than intended.
    if (source.required === true || source.in === "path" || !READ_METHODS.includes(method))
      throw new UnsupportedError(reason);
    reportOmission(reason);
    return [];
  });
}

function validateParameter(name: string, { in: location, style }: JsonObject): string | undefined {
  if (!LOCATIONS.includes(String(location))) return `an invalid location (in: ${location})`;
  if (typeof style === "string" && !STYLES.test(style)) return `an invalid style (${style})`;
  const isValidName = location === "header" ? /^[\w!#$%&'*+.^`|~-]+$/.test(name) : name !== "";
  return isValidName ? undefined : "an invalid name";
}

/** OpenAPI 3.2's form-encoded `querystring` parameter is equivalent to one exploded object. */
function convertQueryString(references: References, source: JsonObject): JsonObject {
  if (source.in !== "querystring") return source;
  const media = getObjectAt(source, ["content"])["application/x-www-form-urlencoded"];
  if (!media) throw new UnsupportedError("the querystring parameter is not form-encoded");
  const { schema = { type: "object" }, encoding } = references.follow(media);
  const style = { style: "form", explode: true };
  return { ...source, in: "query", content: undefined, schema, encoding, ...style };
}

/** Model providers accept only [\w.-] in a name, and objects inherit names such as "constructor". */
function allocateArgumentName({ name, in: location }: JsonObject, usedNames: Set<string>): string {
  const sanitizedName = String(name)
    .replace(/^[^\w.-]+|[^\w.-]+$/g, "")
    .replace(/[^\w.-]+/g, "_");
  const isAvailable = (candidate: string): boolean =>
    candidate !== "" && !usedNames.has(candidate) && !(candidate in Object.prototype);
  const qualifiedName = `${sanitizedName.slice(0, 50)}_${location}`;
  let candidate = sanitizedName.slice(0, 64);
  if (!isAvailable(candidate)) candidate = qualifiedName;
  for (let suffix = 2; !isAvailable(candidate); suffix++) candidate = `${qualifiedName}${suffix}`;
  usedNames.add(candidate);
  return candidate;
}
