import { getObjectAt, type JsonObject } from "../../../util/json.ts";
import type { Credential } from "./model.ts";
import { asArray } from "./references.ts";

/** Traffic to a loopback host never crosses a network. */
function isLoopback(hostname: string): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/**
 * Returns the first server's URL, unless it is a remote http URL and an https server is listed.
 * Returns undefined if the URL cannot be determined. The user must then set the base URL.
 */
export function selectServerUrl(servers: unknown[], sourceUrl?: string): string | undefined {
  const urls = (servers.length > 0 ? servers : [{}]).map((server) =>
    resolveServerUrl(getObjectAt(server, []), sourceUrl),
  );
  const [first] = urls;
  if (!first) return undefined;
  const httpsUrls = urls.filter((url) => url?.protocol === "https:");
  // A local server that served its description over http does not serve https on that port.
  const localOrigin = isLoopback(first.hostname) && sourceUrl && new URL(sourceUrl).origin;
  const { origin, pathname } =
    urls.find((url) => url?.host === first.host && url.origin === localOrigin) ??
    httpsUrls.find((url) => url?.host === first.host && url.pathname === first.pathname) ??
    httpsUrls.find((url) => url?.hostname === first.hostname) ??
    // A local server is never replaced by one that may be production.
    (isLoopback(first.hostname) ? first : (httpsUrls[0] ?? first));
  return origin + pathname.replace(/\/+$/, "");
}

function resolveServerUrl(server: JsonObject, sourceUrl: string | undefined): URL | undefined {
  const text = String(server.url ?? "/").replace(/\{([^}]+)\}/g, (match, name) => {
    const variable = getObjectAt(server, ["variables", name]);
    const offersHttps = variable.default === "http" && asArray(variable.enum).includes("https");
    return offersHttps ? "https" : String(variable.default ?? match);
  });
  const base = sourceUrl ?? (text.startsWith("//") ? "https://host" : undefined);
  const url = text.includes("{") ? null : URL.parse(text, base);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** If `server` uses https, the token URL must use https too. */
export function upgradeTokenUrl(credential: Credential, server: string | undefined): Credential {
  if (credential.kind !== "client" || !server?.startsWith("https:")) return credential;
  const url = URL.parse(credential.tokenUrl);
  if (url?.protocol !== "http:") return credential;
  if (isLoopback(url.hostname) && url.host !== new URL(server).host) return credential;
  url.protocol = "https:";
  return { ...credential, tokenUrl: url.href };
}

/** The upgrader defaults to http. Swagger defaults to the host and scheme of `sourceUrl`. */
export function setDefaultSchemes(swagger: JsonObject, sourceUrl: string | undefined): void {
  const source = sourceUrl ? new URL(sourceUrl) : undefined;
  const host = swagger.host ?? source?.host;
  if (typeof host !== "string" || !URL.canParse(`http://${host}`)) return;
  const { hostname } = new URL(`http://${host}`);
  const isLocal = isLoopback(hostname) && source?.protocol !== "https:";
  const impliedScheme = hostname === source?.hostname ? source.protocol.slice(0, -1) : undefined;
  const declaredSchemes = asArray(swagger.schemes);
  const isSecureSource = !swagger.host && impliedScheme === "https";
  swagger.schemes =
    declaredSchemes.length > 0 && !isSecureSource
      ? declaredSchemes
      : [impliedScheme ?? (isLocal ? "http" : "https")];
  swagger.host = host;
  swagger.basePath = String(swagger.basePath ?? "").replace(/^\/?/, "/");
}
