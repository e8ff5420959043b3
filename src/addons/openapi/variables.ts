import type { Setting } from "../../project/settings.ts";
import { stripControlCharacters } from "../../util/text.ts";
import type { Credential, Operation } from "./converter/model.ts";

const CREDENTIALS: Record<string, string> = {
  API_TOKEN: "A bearer token for the API",
  API_USERNAME: "The user name for basic authentication",
  API_PASSWORD: "The password for basic authentication",
  API_CLIENT_ID: "The OAuth client's id",
  API_CLIENT_SECRET: "The OAuth client's secret",
};

const TOKEN_URL: Setting = {
  name: "API_TOKEN_URL",
  description: "Where the OAuth client gets tokens, in place of what the description says",
};
const AUDIENCE: Setting = {
  name: "API_AUDIENCE",
  description: "The audience that the OAuth client asks for, if its issuer needs one",
};
const HEADERS: Setting = {
  name: "API_HEADERS",
  description: "Headers for every request, as a JSON object",
  secret: true,
};
const CALLERS: Setting = {
  name: "API_CREDENTIALS",
  description: "With caller, each HTTP caller sends their own credential in X-API-Credential",
  example: "shared",
};

/** `my-shop` gives `MY_SHOP_`. A variable name cannot start with a digit, so `3d` gives `_3D_`. */
export function toVariablePrefix(serverId: string): string {
  return `${serverId.toUpperCase().replaceAll("-", "_").replace(/^\d/, "_$&")}_`;
}

/** Returns `operations` with `prefix` before the name of each credential variable. */
export function prefixCredentials(operations: Operation[], prefix: string): Operation[] {
  const addPrefix = (credential: Credential): Credential => ({
    ...credential,
    variables: credential.variables.map((name) => prefix + name),
  });
  return operations.map((operation) => ({
    ...operation,
    security: operation.security.map((set) => set.map(addPrefix)),
  }));
}

/** The sets of credentials, in the order in which the runtime prefers them. */
export function sortCredentials(security: Credential[][]): Credential[][] {
  const getRank = (set: Credential[]): number => Math.max(...set.map(({ rank = 0 }) => rank));
  return security.toSorted((a, b) => getRank(a) - getRank(b));
}

/** What the runtime reads, without the prefix. `descriptions` are those of the security schemes. */
export function getApiSettings(
  operations: Operation[],
  descriptions: Map<string, string>,
): Setting[] {
  const credentials = new Map<string, Setting>();
  for (const credential of sortCredentials(operations.flatMap(({ security }) => security)).flat()) {
    const valuePrefix = credential.kind === "key" && credential.prefix;
    for (const name of credential.variables) {
      const sentences = [
        CREDENTIALS[name] ?? describeCredential(credential),
        descriptions.get(name)?.replace(/\.$/, ""),
        valuePrefix && `The server adds "${valuePrefix} " if you leave it out`,
      ];
      const description = stripControlCharacters(sentences.filter(Boolean).join(". "));
      credentials.getOrInsert(name, { name, description, secret: true });
    }
  }
  const tokenUrl = credentials.has("API_CLIENT_ID") ? [TOKEN_URL] : [];
  return appendCommonSettings([
    getBaseUrlSetting(operations),
    ...credentials.values(),
    ...tokenUrl,
  ]);
}

export function appendCommonSettings(settings: Setting[]): Setting[] {
  // A resumed upgrade passes prefixed names.
  const hasName = (suffix: string): boolean => settings.some(({ name }) => name.endsWith(suffix));
  const common = [...(hasName("API_CLIENT_ID") ? [AUDIENCE] : []), HEADERS, CALLERS];
  return [...settings, ...common.filter(({ name }) => !hasName(name))];
}

function describeCredential(credential: Credential): string {
  if (credential.kind !== "key") return "A credential for the API";
  const location = credential.in === "query" ? "URL parameter" : credential.in;
  return `A key, sent in the ${location} ${credential.name.replace(/\s+/g, " ")}`;
}

function getBaseUrlSetting(operations: Operation[]): Setting {
  const required = operations.some(({ server }) => server === undefined);
  return {
    name: "API_BASE_URL",
    description: required
      ? "Where the API is; its description does not say"
      : "Where the API is, in place of what its description says",
    example: operations.find(({ server }) => server)?.server ?? "https://api.example.com",
    required,
  };
}
