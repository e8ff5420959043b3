import { getObjectAt, type JsonObject } from "../../../util/json.ts";
import type { Body, DeclaredOperation, Style } from "./model.ts";
import { joinSentences, type References, toPlainText, UnsupportedError } from "./references.ts";
import {
  BINARY_NOTE,
  convertSchema,
  isBinary,
  mapProperties,
  type Schema,
  toPatchSchema,
} from "./schema.ts";
import { convertFieldStyles, JSON_MEDIA_TYPE } from "./styles.ts";

/** In order of preference. */
const BODY_FORMATS: [RegExp, Body["format"]][] = [
  [/^application\/json\s*(;|$)/i, "json"],
  [JSON_MEDIA_TYPE, "json"],
  [/^multipart\/form-data/i, "multipart"],
  [/^application\/x-www-form-urlencoded/i, "form"],
  [/^(\*|application)\/\*$/, "json"],
  [/^(?!multipart\/)/i, "raw"],
];

export interface OperationContext extends DeclaredOperation {
  references: References;
  /** The resolved parameters of the path item, then those of the operation. */
  parameters: JsonObject[];
  reportOmission(reason: string): void;
}

export function convertBody(
  context: OperationContext,
): { body: Body; schema: Schema; isRequired: boolean } | undefined {
  const { references, method, operation, parameters, reportOmission } = context;
  // Partially migrated descriptions keep Swagger's body parameter, or omit the media type.
  const bodyParameter = parameters.findLast((item) => item.in === "body");
  const request = references.follow(operation.requestBody ?? bodyParameter);
  const isRequired = request.required === true;
  const declaredContent = getObjectAt(request, ["content"]);
  const isImplied = Object.keys(declaredContent).length === 0 && (isRequired || request.schema);
  const content = isImplied ? { "application/json": { schema: request.schema } } : declaredContent;
  const mediaTypes = Object.keys(content);
  if (mediaTypes.length === 0) return undefined;
  if (method === "GET" || method === "HEAD") {
    const reason = `fetch cannot send a request body with ${method}`;
    if (isRequired) throw new UnsupportedError(reason);
    reportOmission(reason);
    return undefined;
  }
  const [match] = BODY_FORMATS.flatMap(([pattern, format]) =>
    mediaTypes.filter((type) => pattern.test(type)).map((type) => ({ type, format })),
  );
  if (!match)
    throw new UnsupportedError(`the body's media type is unsupported: ${mediaTypes.join(", ")}`);

  const media = references.follow(content[match.type]);
  const isBinaryBody = isBinary(references.follow(media.schema));
  const format = match.format === "json" && isBinaryBody ? "raw" : match.format;
  const defaultType = format === "json" ? "application/json" : "application/octet-stream";
  const contentType = match.type.includes("*") ? defaultType : match.type;
  const description = toPlainText(request.description, 300);
  if (format === "raw") {
    const isText = /^text\/|xml|yaml|json/i.test(contentType) && !isBinaryBody;
    const text = joinSentences(description, `Sent as ${contentType}.`, !isText && BINARY_NOTE);
    const body = { format: isText ? "text" : "raw", contentType } as const;
    return { isRequired, body, schema: { type: "string", description: text } };
  }
  const styles = convertFieldStyles(media);
  let schema = convertSchema(references, media.schema);
  if (format === "multipart" && !references.isOpenApi30) schema = markUntypedFiles(schema, styles);
  const isMergePatch = /merge-patch/i.test(contentType);
  if (method === "PATCH" || isMergePatch) schema = toPatchSchema(schema, isMergePatch);
  schema.description ??= description;
  if (!schema.type && (format !== "json" || !media.schema)) schema.type = "object";
  const files = format === "multipart" ? listFileFields(schema) : undefined;
  return { isRequired, schema, body: { format, contentType, styles, files } };
}

/** Since OpenAPI 3.1, a multipart field without a type is application/octet-stream. */
function markUntypedFiles(schema: Schema, styles: Record<string, Style> = {}): Schema {
  const markFile = (field: Schema): Schema => {
    if (field.items) return { ...field, items: markFile(field.items) };
    if (!field.isUntyped || field.type || field.anyOf) return field;
    const description = joinSentences(field.description, BINARY_NOTE);
    return { ...field, type: "string", isFile: true, description };
  };
  const properties = mapProperties(schema, (field, name) =>
    styles[name]?.style ? field : markFile(field),
  );
  return {
    ...schema,
    properties,
    anyOf: schema.anyOf?.map((item) => markUntypedFiles(item, styles)),
  };
}

function listFileFields({ properties = {}, anyOf = [] }: Schema): string[] {
  const names = Object.keys(properties).filter((name) => isFileField(properties[name]));
  return [...names, ...anyOf.flatMap(listFileFields)];
}

function isFileField({ isFile, items, anyOf }: Schema = {}): boolean | undefined {
  if (items) return isFileField(items);
  return isFile ?? anyOf?.every((variant) => variant.type === "null" || isFileField(variant));
}
