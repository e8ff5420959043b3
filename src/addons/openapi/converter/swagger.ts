import { getObjectAt, isJsonObject, type JsonObject, mapValues } from "../../../util/json.ts";
import { asArray, References } from "./references.ts";
import { setDefaultSchemes } from "./servers.ts";

/** Stores a `collectionFormat` that OpenAPI 3 cannot always express, such as pipes in a header. */
export const STYLE_FIELD = "x-swagger-style";
const DELIMITED_STYLES: Record<string, string> = {
  ssv: "spaceDelimited",
  pipes: "pipeDelimited",
  tsv: "tabDelimited",
};

export async function upgradeSwagger(swagger: JsonObject, url?: string): Promise<JsonObject> {
  const { upgradeFromTwoToThree } = await import("@scalar/openapi-upgrader/2.0-to-3.0");
  hoistReferencedSchemas(swagger);
  setDefaultSchemes(swagger, url);
  normalizeConsumes(swagger);
  const paths = normalizePaths(swagger);
  // YAML parses an unquoted 2.0 as a number.
  const { parameters: _inlined, ...normalized }: JsonObject = { ...swagger, paths, swagger: "2.0" };
  return upgradeFromTwoToThree(normalized) as JsonObject;
}

/** Inlines path items and parameters. The upgrader misses the `#/paths/…` references of a bundle. */
function normalizePaths(swagger: JsonObject): JsonObject {
  const references = new References(swagger);
  // A broken reference is kept, so that the converter reports its operation as skipped.
  const resolve = (value: unknown): unknown => references.tryFollow(value) ?? value;
  return mapValues(getObjectAt(swagger, ["paths"]), (original) => {
    if (!isJsonObject(original)) return original;
    const { $ref: _resolved, ...siblings } = original;
    const pathItem = structuredClone({ ...siblings, ...(resolve(original) as JsonObject) });
    for (const parent of [pathItem, ...Object.values(pathItem).filter(isJsonObject)]) {
      normalizeConsumes(parent);
      parent.parameters &&= asArray(parent.parameters)
        .map(resolve)
        .filter(isJsonObject)
        .map(normalizeParameter);
    }
    return pathItem;
  });
}

function normalizeParameter(original: JsonObject): JsonObject {
  const parameter = structuredClone(original);
  // The upgrader rejects the whole description for a parameter without `in`.
  parameter.in ||= "undefined";
  // The upgrader does not apply Swagger's default to multipart fields.
  if (parameter.type === "array") parameter.collectionFormat ??= "csv";
  const style = DELIMITED_STYLES[String(parameter.collectionFormat)];
  return style ? { ...parameter, [STYLE_FIELD]: style } : parameter;
}

/** The upgrader recognizes the form media types only without parameters such as `charset`. */
function normalizeConsumes(parent: JsonObject): void {
  parent.consumes &&= [parent.consumes]
    .flat()
    .map((type) => String(type).replace(/(?<=form-data|form-urlencoded)\s*;.*/s, ""));
}

/** Moves referenced inline schemas to `definitions`, because the upgrade invalidates their pointers. */
function hoistReferencedSchemas(swagger: JsonObject): void {
  const references = new References(swagger);
  const nodes = new Set<object>([swagger]);
  const definitions: JsonObject = {};
  const rewrites: [JsonObject, string][] = [];
  for (const node of nodes as Set<JsonObject>) {
    for (const child of Object.values(node))
      if (typeof child === "object" && child) nodes.add(child);
    const { $ref } = node;
    if (typeof $ref !== "string" || !/^#\/(paths|parameters|responses)\/.*\/schema\b/.test($ref))
      continue;
    const name = `inline${Buffer.from($ref).toString("hex")}`;
    definitions[name] ??= references.tryFollow(node);
    if (definitions[name]) rewrites.push([node, `#/definitions/${name}`]);
  }
  for (const [node, $ref] of rewrites) node.$ref = $ref;
  swagger.definitions = { ...getObjectAt(swagger, ["definitions"]), ...definitions };
}
