import { existsSync } from "node:fs";
import { sep } from "node:path";
import { findGitRoot } from "../../../process/git.ts";
import {
  getObjectAt,
  isJsonObject,
  type JsonObject,
  omitEmptyValues,
  omitKeys,
} from "../../../util/json.ts";
import type { Client, ClientConfig, ConfigSource } from "../../client.ts";
import * as opencode from "../opencode/entry.ts";
import { resolveFileReference } from "../opencode/index.ts";
import { mergeDeep } from "../shared/standard-entry.ts";
import { type FieldTypes, toEntryError } from "../shared/validation.ts";
import { getSources, isLegacySource, isRequiredSource, isUntrustedSource } from "./files.ts";

// Where OpenCode rejects its whole config, Kilo usually skips only the invalid file. Project files
// are untrusted: they may not read variables, or files outside the project.

/** `\u007b` is no escape in a project file, which Kilo parses once before it expands references. */
const REFERENCE = /(\{|\\\\u007b)(env|file):([^}"]+)\}/g;
const LOCAL: FieldTypes = {
  command: "stringArray",
  environment: "stringRecord",
  env: "stringRecord",
};

export const findEntryError = (entry: unknown): string | undefined =>
  opencode.findEntryError(entry, opencode.FLAT, LOCAL);

/** Kilo removes such an entry before it validates the file. */
const hasForbiddenHeader = (entry: unknown, source: ConfigSource): boolean =>
  isUntrustedSource(source) &&
  !isLegacySource(source) &&
  /(\{|\\u007b)(env|file):[^}"]+\}/.test(JSON.stringify(getObjectAt(entry, ["headers"])));

const listValidatedEntries = (source: ConfigSource, data: JsonObject): [string, unknown][] =>
  Object.entries(getObjectAt(data, ["mcp"])).filter(([, raw]) => !hasForbiddenHeader(raw, source));

function findReferenceError(
  source: ConfigSource,
  data: JsonObject,
  { host, projectDir }: ClientConfig,
): string | undefined {
  const isUntrusted = isUntrustedSource(source);
  const text = JSON.stringify([omitKeys(data, ["mcp"]), listValidatedEntries(source, data)]);
  for (const [, brace, kind, name = ""] of text.matchAll(REFERENCE)) {
    if (!isUntrusted && (brace !== "{" || kind === "env")) continue;
    if (kind === "env") return `refers to the variable ${name}, which a project file may not do`;
    const file = resolveFileReference(host, source.path, name);
    if (!existsSync(file)) return `refers to ${file}, which is missing`;
    if (isUntrusted && !file.startsWith((findGitRoot(projectDir) ?? projectDir) + sep))
      return `refers to ${file}, which is outside the project`;
  }
  return undefined;
}

export const loadRules: Partial<Client> = {
  parseEntry(raw, source) {
    if (!isJsonObject(raw) || hasForbiddenHeader(raw, source)) return undefined;
    if (findEntryError(raw)) return opencode.isToggle(raw) ? { enabled: raw.enabled } : undefined;
    const entry = { environment: raw.env, ...omitKeys(raw, ["cwd"]) };
    return opencode.pickKnownFields(entry, ["enabled", "timeout"]);
  },
  validateEntry(raw, merged, source) {
    const cause = findEntryError(raw);
    if (cause && opencode.isToggle(raw)) {
      const definesServer = ["command", "url"].some((field) => field in getObjectAt(raw, []));
      return { cause, effect: definesServer && !merged.type ? "invalid-entry" : "skipped" };
    }
    if (cause)
      return { cause, effect: isRequiredSource(source) ? "invalid-config" : "invalid-entry" };
    if (!hasForbiddenHeader(raw, source)) return undefined;
    return toEntryError("a project's headers may not refer to a variable or a file");
  },
  // A project entry inherits no credentials for another URL, and only two fields from another type.
  mergeEntries(lower, higher, source) {
    if (!isUntrustedSource(source)) return mergeDeep(lower, higher);
    if (higher.type && higher.type !== lower.type)
      return { ...omitEmptyValues({ enabled: lower.enabled, timeout: lower.timeout }), ...higher };
    const changesUrl = higher.url !== undefined && higher.url !== lower.url;
    return mergeDeep(changesUrl ? omitKeys(lower, ["headers", "oauth"]) : lower, higher);
  },
  checkSource(source, config) {
    const data = config.files.find(({ path }) => path === source.path)?.data;
    if (!data || isLegacySource(source) || isRequiredSource(source)) return undefined;
    const invalid = listValidatedEntries(source, data).find(
      ([, raw]) => findEntryError(raw) && !opencode.isToggle(raw),
    );
    const error = invalid
      ? `has the invalid entry "${invalid[0]}"`
      : findReferenceError(source, data, config);
    if (!error) return undefined;
    return { cause: `it skips all of ${source.path}, which ${error}`, fix: "Correct that file." };
  },
  createPolicyCheck(config) {
    const sources = config.config ? [] : getSources(config.host, config.projectDir).flat();
    const causes = sources.filter(isRequiredSource).flatMap((source) => {
      const data = config.files.find(({ path }) => path === source.path)?.data;
      const error = data ? findReferenceError(source, data, config) : "cannot be read";
      return error ? `it does not start while ${source.path} ${error}` : [];
    });
    return () => causes;
  },
};
