import { fileURLToPath, pathToFileURL } from "node:url";
import { readText } from "../../../fs/read.ts";
import { maskText } from "../../../secrets/mask.ts";
import { CliError, getErrorMessage } from "../../../util/errors.ts";
import { type Host, resolveUserPath } from "../../../util/host.ts";
import { getObjectAt, type JsonObject, parseJson } from "../../../util/json.ts";
import { getProxyAdvice, getProxyRefusal } from "../../../util/proxy.ts";
import type { Skipped } from "./model.ts";
import { upgradeSwagger } from "./swagger.ts";

const MAX_MEGABYTES = 64;
const MAX_DEPTH = 200;
/** Counted with YAML aliases expanded. GitHub's description has about 300,000. */
const MAX_VALUES = 5_000_000;
const MAX_FILES = 5000;
const DOWNLOAD_TIMEOUT_MS = 60_000;
const USER_KEYED_MAPS =
  /^(properties|parameters|schemas|definitions|\$defs|headers|requestBodies|mediaTypes|pathItems)$/;

/** A description as one OpenAPI 3 document. Its internal `$ref`s are not resolved. */
export interface Description {
  root: JsonObject;
  /** The requested URL: a file: URL, or a remote URL that may contain secrets. */
  location: string;
  /** The final URL of a downloaded description, which is the base for relative server URLs. */
  url?: string;
  duplicateKeys: Skipped[];
}

/** The state that all files of one description share. */
interface ReadState extends Pick<Description, "url" | "duplicateKeys"> {
  isRemote: boolean;
  hasExternalReferences?: boolean;
  byteCount: number;
  valueCount: number;
}

export async function readDescription(host: Host, source: string): Promise<Description> {
  const isRemote = /^https?:\/\//i.test(source);
  const state: ReadState = { isRemote, duplicateKeys: [], byteCount: 0, valueCount: 0 };
  const location = isRemote ? source : pathToFileURL(resolveUserPath(host, source)).href;
  let root = getObjectAt(await loadDocument(state, location), []);
  const version = String(root.openapi ?? root.swagger);
  if (!/^[23](\.|$)/.test(version))
    throwInvalid(
      `${maskText(source)} contains no Swagger 2.0 or OpenAPI 3 description.`,
      'Pass a JSON or YAML file with a top-level "openapi" or "swagger" key.',
    );
  const { url, duplicateKeys } = state;
  if (state.hasExternalReferences) root = await bundleFiles(state, url ?? location, root);
  if (version.startsWith("2"))
    root = await upgradeSwagger(root, url).catch((error) => {
      const message = `The Swagger description cannot be converted to OpenAPI 3: ${getErrorMessage(error)}`;
      return throwInvalid(message, "Correct the description.");
    });
  return { root, location, url, duplicateKeys };
}

async function loadDocument(state: ReadState, location: string): Promise<unknown> {
  const isFile = location.startsWith("file:");
  const name = isFile ? fileURLToPath(location) : maskText(location);
  if (state.url && new URL(location).origin !== new URL(state.url).origin) {
    const message = `The description refers to ${name}, outside the origin that it came from.`;
    throwInvalid(message, "If you trust it, download it and pass the file.");
  }
  const text = isFile ? readText(name) : await downloadText(state, location, name);
  if (text === undefined)
    throwInvalid(`${name} does not exist.`, "Check the path. A URL starts with https://");
  if (isFile) countBytes(state, Buffer.byteLength(text));
  const content = text.replace(/^\uFEFF/, "");
  const data = parseJson(content) ?? (await parseYaml(content, name, state.duplicateKeys));
  checkNode(state, data);
  return data;
}

async function bundleFiles(state: ReadState, url: string, root: JsonObject): Promise<JsonObject> {
  const { $RefParser } = await import("@apidevtools/json-schema-ref-parser");
  let loadError: unknown;
  const read = ({ url }: { url: string }): Promise<unknown> => {
    const location = /^\w{2,}:/.test(url) ? url : pathToFileURL(decodeURIComponent(url)).href;
    return loadDocument(state, location).catch((error) => {
      loadError ??= error;
      throw error;
    });
  };
  const parsed = { canParse: true, allowEmpty: true, parse: ({ data }: JsonObject) => data };
  // Every file is read by `loadDocument`, which enforces the size and origin limits.
  const options: object = {
    maxExternalDocuments: MAX_FILES,
    maxExternalBytes: Number.MAX_SAFE_INTEGER,
    resolve: { file: false, http: false, limited: { canRead: true, read } },
    parse: { json: false, yaml: false, text: false, binary: false, parsed },
  };
  try {
    const base = state.isRemote ? url : fileURLToPath(url);
    return (await new $RefParser().bundle(base, root, options)) as JsonObject;
  } catch (error) {
    if (loadError) throw loadError;
    const message = `A $ref in the description cannot be resolved: ${getErrorMessage(error)}`;
    throwInvalid(message, "Correct that reference.");
  }
}

async function downloadText(state: ReadState, url: string, name: string): Promise<string> {
  const chunks: Uint8Array[] = [];
  try {
    const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
    // A redirect could send a reference to another origin.
    const response = await fetch(url, { signal, redirect: state.url ? "error" : "follow" });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    if (state.isRemote) state.url ??= response.url;
    for await (const chunk of response.body ?? []) {
      countBytes(state, chunk.length);
      chunks.push(chunk);
    }
  } catch (error) {
    if (error instanceof CliError) throw error;
    const cause = getProxyRefusal(error) ?? getErrorMessage((error as Error).cause ?? error);
    const hint = `Check the URL, or download the description and pass the file.${getProxyAdvice()}`;
    throwInvalid(`Could not fetch ${name} (${maskText(cause)}).`, hint);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function countBytes(state: ReadState, byteCount: number): void {
  state.byteCount += byteCount;
  if (state.byteCount <= MAX_MEGABYTES * 2 ** 20) return;
  const message = `The description is over the limit of ${MAX_MEGABYTES} MB.`;
  throwInvalid(message, "Remove the paths that you do not need.");
}

/** Enforces the limits and detects external references. `isUnused` is true in examples and extensions. */
function checkNode(state: ReadState, value: unknown, depth = 0, key = "", isUnused = false): void {
  if (++state.valueCount > MAX_VALUES || depth > MAX_DEPTH) {
    const message = `The description has over ${MAX_VALUES} values or ${MAX_DEPTH} levels, with its YAML aliases expanded.`;
    throwInvalid(message, "Use $ref in place of nested aliases.");
  }
  if (typeof value !== "object" || value === null) return;
  const node = value as JsonObject;
  if (typeof node.$ref === "string" && !node.$ref.startsWith("#")) {
    if (isUnused) delete node.$ref;
    else state.hasExternalReferences = true;
  }
  const hasKeywords = depth > 0 && !USER_KEYED_MAPS.test(key);
  for (const name in node) {
    const isAnnotation = hasKeywords && /^(x-|example)/.test(name);
    checkNode(state, node[name], depth + 1, name, isUnused || isAnnotation);
  }
}

async function parseYaml(text: string, name: string, duplicateKeys?: Skipped[]): Promise<unknown> {
  const { load, CORE_SCHEMA, mergeTag } = await import("js-yaml");
  const options = { maxDepth: MAX_DEPTH, schema: CORE_SCHEMA.withTags(mergeTag) };
  try {
    // The option `json` allows duplicate keys.
    return load(text, { ...options, json: !duplicateKeys });
  } catch (error) {
    const [cause = ""] = getErrorMessage(error).split("\n");
    const message = `${name} is neither JSON nor YAML: ${cause}`;
    if (!duplicateKeys || !cause.includes("duplicated mapping key"))
      throwInvalid(message, "Fix the syntax at the (line:column) shown.");
    // Real descriptions have duplicate keys, so they are reported instead of rejected.
    const reason = `${cause}; the last value of a repeated key is used`;
    duplicateKeys.push({ operation: `part of ${name}`, reason });
    return parseYaml(text, name);
  }
}

function throwInvalid(message: string, hint: string): never {
  throw new CliError("bad-description", message, hint);
}
