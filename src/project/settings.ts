import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findCalls, getDescendants, getName, getStringValue } from "./source/parse.ts";

/** An environment variable that a project reads. */
export interface Setting {
  name: string;
  description: string;
  example?: string;
  required?: boolean;
  secret?: boolean;
}

/** Declares the settings that belong to no add-on. */
export const SETTINGS_MODULE = "src/settings.ts";

const OPTIONAL_METHODS = ["optional", "nullish", "default", "prefault", "catch"];

/** Lists the settings that `source` declares with `setting("NAME", schema)`. */
export function parseSettings(source: string): Setting[] {
  return findCalls(source, "setting").flatMap(({ arguments: [nameNode, schema] }) => {
    const name = getStringValue(nameNode);
    if (!name || !/^\w+$/.test(name)) return [];
    const nodes = schema ? getDescendants(schema) : [];
    const calls = nodes.filter((node) => node.type === "CallExpression");
    const properties = nodes.filter((node) => node.type === "ObjectProperty");
    const description =
      calls.find(({ callee }) => getName(callee) === "describe")?.arguments[0] ??
      properties.find(({ key }) => getName(key) === "description")?.value;
    const secret = properties.find(({ key }) => getName(key) === "secret")?.value;
    // A schema that is defined elsewhere may be optional.
    const isInline = nodes.some((node) => node.start === schema?.start && getName(node) === "z");
    const isOptional = calls.some(({ callee }) => OPTIONAL_METHODS.includes(getName(callee) ?? ""));
    return {
      name,
      description: getStringValue(description) ?? name,
      required: isInline && !isOptional,
      secret: secret?.type === "BooleanLiteral" && secret.value,
    };
  });
}

/** Lists the names of the settings that `source` declares with `secret: true`. */
export function parseSecretNames(source: string): string[] {
  if (!source.includes("secret")) return [];
  return parseSettings(source).flatMap(({ name, secret }) => (secret ? name : []));
}

export function getSecretSettingNames({ root }: { root: string }): string[] {
  const path = join(root, SETTINGS_MODULE);
  return existsSync(path) ? parseSecretNames(readFileSync(path, "utf8")) : [];
}
