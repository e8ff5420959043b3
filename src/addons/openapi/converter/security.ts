import { constantCase } from "change-case";
import { getObjectAt, type JsonObject } from "../../../util/json.ts";
import type { Credential } from "./model.ts";
import { asArray, joinSentences, type References, toPlainText } from "./references.ts";

const BEARER: Credential = { kind: "bearer", variables: ["API_TOKEN"] };

/** As in `<your token>`, which would otherwise be removed as an HTML tag. */
const PLACEHOLDER = /<([\w -]*(?:key|token)[\w -]*)>/gi;
/** "Prepended with "token"", "prefix: `Token`", or an example such as "Bearer <key>". */
const PREFIXES = [
  /\b(?:prefix|prepend|preced|start|begin|word)\w*[\w :]{0,30}["'`](\w+) ?["'`]/i,
  /["'`](\w+) ?["'`] (?:prefix|followed|first|before|\[space\]|and then|then)/i,
  /\b(Bearer|Token|Bot|Key|ApiKey|SSWS) (?:[<{[$]|YOUR)/i,
];

/** The credentials that satisfy each security scheme, by its id. An OAuth scheme may have two. */
export type Schemes = Map<string, Credential[]>;

/** Adds the description of each scheme to `descriptions`, by environment variable. */
export function convertSchemes(references: References, descriptions: Map<string, string>): Schemes {
  const sources = Object.entries(getObjectAt(references.root, ["components", "securitySchemes"]));
  const schemes = sources.map(([id, source]) => ({ id, scheme: references.follow(source) }));
  const hasOneKey = schemes.filter(({ scheme }) => scheme.type === "apiKey").length === 1;
  const result: Schemes = new Map();
  for (const { id, scheme } of schemes) {
    const suffix = hasOneKey ? "" : `_${constantCase(id).replace(/\W/g, "")}`;
    const credentials = listCredentials(scheme, `API_KEY${suffix}`);
    const ranked = credentials.map((item) => ({ ...item, rank: getRank(scheme, item) }));
    result.set(id, ranked);
    const variable = credentials[0]?.variables[0];
    const text = toPlainText(String(scheme.description ?? "").replace(PLACEHOLDER, "{$1}"), 300);
    const description = joinSentences(scheme.deprecated === true && "Deprecated.", text);
    if (variable && description) descriptions.getOrInsert(variable, description);
  }
  return result;
}

function listCredentials(scheme: JsonObject, keyVariable: string): Credential[] {
  const { type, name, description } = scheme;
  const location = (["header", "query", "cookie"] as const).find((item) => item === scheme.in);
  const httpScheme = type === "http" && String(scheme.scheme).toLowerCase();
  const { tokenUrl } = getObjectAt(scheme, ["flows", "clientCredentials"]);
  if (type === "apiKey" && location) {
    const prefix = isAuthorization(scheme) ? findPrefix(String(description ?? "")) : undefined;
    return [{ kind: "key", in: location, name: String(name), prefix, variables: [keyVariable] }];
  }
  if (httpScheme === "basic")
    return [{ kind: "basic", variables: ["API_USERNAME", "API_PASSWORD"] }];
  const variables = ["API_CLIENT_ID", "API_CLIENT_SECRET"];
  if (typeof tokenUrl === "string") return [BEARER, { kind: "client", tokenUrl, variables }];
  return httpScheme === "bearer" || type === "oauth2" || type === "openIdConnect" ? [BEARER] : [];
}

function isAuthorization(scheme: JsonObject): boolean {
  return scheme.in === "header" && /^authorization$/i.test(String(scheme.name));
}

/** Swagger has no bearer scheme, so many APIs declare a key and give its prefix in prose. */
function findPrefix(description: string): string | undefined {
  const prefixes = PREFIXES.map((pattern) => pattern.exec(description.slice(0, 1000))?.[1]);
  return prefixes.find((prefix) => prefix && !/^authorization$/i.test(prefix));
}

/** The lowest rank is preferred: a header before a URL, which servers log. */
function getRank(scheme: JsonObject, credential: Credential): number | undefined {
  const isDeprecated =
    scheme.deprecated === true || /\bdeprecated\b/i.test(toPlainText(scheme.description, 80) ?? "");
  const penalty = isDeprecated ? 4 : 0;
  if (credential.kind === "basic") return penalty + 1;
  if (credential.kind !== "key" || isAuthorization(scheme)) return penalty || undefined;
  return penalty + { header: 1, cookie: 2, query: 3 }[credential.in];
}

/** Returns an operation's alternative sets of credentials, or undefined if none is supported. */
export function convertSecurity(
  requirements: unknown,
  schemes: Schemes,
): Credential[][] | undefined {
  // Many descriptions, including GitHub's, accept a token without declaring it.
  if (!Array.isArray(requirements))
    return schemes.size > 0 ? [...schemes.values()].flat().map((item) => [item]) : [[BEARER]];
  const alternatives = requirements.flatMap((requirement) => {
    let sets: Credential[][] = [[]];
    for (const [id, scopes] of Object.entries(getObjectAt(requirement, []))) {
      const credentials = (schemes.get(id) ?? [BEARER]).map((item) =>
        item.kind === "client" ? { ...item, scope: asArray(scopes).join(" ") } : item,
      );
      sets = sets.flatMap((set) => credentials.map((item) => [...set, item])).slice(0, 8);
    }
    return sets;
  });
  if (requirements.length > 0 && alternatives.length === 0) return undefined;
  const uniqueSets = new Map(alternatives.map((set) => [JSON.stringify(set), set]));
  return [...uniqueSets.values()].filter((set) => set.length > 0);
}
