import { getObjectAt, type JsonObject, mapValues } from "../../../util/json.ts";
import type { Style } from "./model.ts";
import { STYLE_FIELD } from "./swagger.ts";

export const JSON_MEDIA_TYPE = /^[^;]*[/+]json\s*(;|$)/i;

/** Converts the serialization options of a Parameter Object or an Encoding Object. */
export function convertStyle(source: JsonObject, mediaType?: unknown): Style {
  const { explode, allowReserved, contentType, [STYLE_FIELD]: name = source.style } = source;
  const style: Style = {};
  if (typeof contentType === "string" && /^[\w.+-]+\/[\w.+-]+$/.test(contentType))
    style.contentType = contentType;
  if (JSON_MEDIA_TYPE.test(String(mediaType))) style.style = "json";
  else if (typeof name === "string") style.style = name;
  if (STYLE_FIELD in source) style.explode = false;
  else if (typeof explode === "boolean") style.explode = explode;
  if (allowReserved === true) style.allowReserved = true;
  return style;
}

/** Returns the style of each field of a form's Media Type Object that declares one. */
export function convertFieldStyles(media: JsonObject): Record<string, Style> | undefined {
  // The Swagger upgrader copies a form field's extensions to its schema.
  const swaggerFields = Object.entries(getObjectAt(media, ["schema", "properties"])).filter(
    ([, schema]) => STYLE_FIELD in getObjectAt(schema, []),
  );
  const encodings = { ...getObjectAt(media, ["encoding"]), ...Object.fromEntries(swaggerFields) };
  const styles = mapValues(encodings, (value) => {
    const encoding = getObjectAt(value, []);
    // Any of these options overrides contentType.
    const hasStyle = ["style", "explode", "allowReserved"].some((key) => key in encoding);
    return convertStyle(encoding, hasStyle ? undefined : encoding.contentType);
  });
  const entries = Object.entries(styles).filter(([, style]) => Object.keys(style).length > 0);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
