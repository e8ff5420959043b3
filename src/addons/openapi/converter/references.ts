import { unescape as unescapeUri } from "node:querystring";
import { isJsonObject, type JsonObject } from "../../../util/json.ts";

/** Skips one operation. The message is reported, and the conversion continues. */
export class UnsupportedError extends Error {}

const MAX_CHAIN_LENGTH = 50;
/** The base URI of the description itself. It is only a lookup key. */
const ROOT_URI = "file:///description";

/** Resolves `$ref`s on demand. Inlining them all can make a description ten times larger. */
export class References {
  readonly root: JsonObject;
  /** Also true for an upgraded Swagger description. */
  readonly isOpenApi30: boolean;
  readonly #pointerTargets = new Map<string, unknown>();
  /** The schemas that have an `$id` or an anchor, by absolute URI. Filled on first use. */
  readonly #resources = new Map<string, JsonObject>();
  /** The base URI of each object with a `$ref` below an `$id`. */
  readonly #baseUris = new Map<JsonObject, string>();

  constructor(root: JsonObject) {
    this.root = root;
    this.isOpenApi30 = /^3(\.0|$)/.test(String(root.openapi));
  }

  /** Returns the target of `value`, or `value` itself if it has no `$ref`. A non-object gives `{}`. */
  follow(value: unknown, chainLength = 0): JsonObject {
    if (!isJsonObject(value)) return {};
    return typeof value.$ref === "string"
      ? this.follow(this.getTarget(value, chainLength), chainLength + 1)
      : value;
  }

  /** As `follow`, but returns undefined for a broken `$ref`. */
  tryFollow(value: unknown, onError?: (reason: string) => unknown): JsonObject | undefined {
    return catchUnsupported(() => this.follow(value), onError);
  }

  /** Resolves the `$ref` of `reference` by one step. */
  getTarget(reference: JsonObject, chainLength = 0): unknown {
    const uri = String(reference.$ref);
    if (chainLength > MAX_CHAIN_LENGTH) throw new UnsupportedError(`$ref ${uri} is circular`);
    if (uri.startsWith("#/") && !this.#pointerTargets.has(uri))
      this.#pointerTargets.set(uri, this.#resolvePointer(this.root, uri, chainLength));
    const target = this.#pointerTargets.get(uri) ?? this.#resolveUri(reference, chainLength);
    if (target === undefined) throw new UnsupportedError(`$ref ${uri} does not exist`);
    return target;
  }

  #resolveUri(reference: JsonObject, chainLength: number): unknown {
    if (this.#resources.size === 0) this.#indexResources(this.root, ROOT_URI);
    const url = URL.parse(String(reference.$ref), this.#baseUris.get(reference) ?? ROOT_URI);
    if (!url) return undefined;
    const resource = this.#resources.get(url.href.replace(/#.*/, ""));
    if (url.hash.startsWith("#/")) return this.#resolvePointer(resource, url.hash, chainLength);
    return url.hash ? this.#resources.get(url.href) : resource;
  }

  #resolvePointer(resource: unknown, fragment: string, chainLength: number): unknown {
    // decodeURIComponent would throw on a literal "%", which real descriptions contain.
    return unescapeUri(fragment.slice(2))
      .split("/")
      .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"))
      .reduce<unknown>((parent, key) => {
        const isIndirect = isJsonObject(parent) && !Object.hasOwn(parent, key);
        const container = isIndirect ? this.follow(parent, chainLength + 1) : parent;
        return typeof container === "object" && container !== null && Object.hasOwn(container, key)
          ? (container as JsonObject)[key]
          : undefined;
      }, resource);
  }

  #indexResources(value: unknown, parentUri: string): void {
    if (typeof value !== "object" || value === null) return;
    const node = value as JsonObject;
    if (node === this.root) this.#resources.set(ROOT_URI, node);
    const id = typeof node.$id === "string" ? URL.parse(node.$id, parentUri)?.href : undefined;
    const baseUri = id?.replace(/#.*/, "") ?? parentUri;
    if (id) this.#resources.set(id.replace(/#$/, ""), node);
    for (const anchor of [node.$anchor, node.$dynamicAnchor])
      if (typeof anchor === "string") this.#resources.set(`${baseUri}#${anchor}`, node);
    if (node.$ref && baseUri !== ROOT_URI) this.#baseUris.set(node, baseUri);
    for (const child of Object.values(node)) this.#indexResources(child, baseUri);
  }
}

/** Returns the result of `action`, or undefined if it throws an UnsupportedError. */
export function catchUnsupported<Result>(
  action: () => Result,
  onError?: (reason: string) => unknown,
): Result | undefined {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof UnsupportedError)) throw error;
    onError?.(error.message);
    return undefined;
  }
}

/** Joins the parts that are set. Returns undefined if there is none. */
export function joinSentences(...sentences: (string | false | undefined)[]): string | undefined {
  return sentences.filter(Boolean).join(" ") || undefined;
}

export function asArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Converts Markdown or HTML to one line of plain text, truncated to `maxLength`. */
export function toPlainText(value: unknown, maxLength: number): string | undefined {
  if (typeof value !== "string") return undefined;
  const text = value
    .slice(0, maxLength * 4)
    .replace(/\[([^\][]+)\]\([^()]*\)|<\/?[a-z][^<>]*>/gi, "$1 ")
    .replace(/\s{2,}|[^\S ]/g, " ")
    .replace(/ ([.,;])/g, "$1")
    .trim();
  return text.length > maxLength
    ? `${text.slice(0, maxLength - 1).replace(/[\uD800-\uDBFF]$/, "")}…`
    : text || undefined;
}
