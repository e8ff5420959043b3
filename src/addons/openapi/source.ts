import { relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { readDotEnv } from "../../fs/dot-env.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { maskText } from "../../secrets/mask.ts";
import { CliError } from "../../util/errors.ts";
import type { Host } from "../../util/host.ts";
import { getObjectAt, isStringArray } from "../../util/json.ts";
import { configureProxy } from "../../util/proxy.ts";
import { formatList } from "../../util/text.ts";
import { type Description, readDescription } from "./converter/read.ts";
import { readData, SETTINGS_FILE } from "./stored.ts";

/** Where a description came from, in a form that is safe to commit. */
interface DescriptionSource {
  /** From the project's root. */
  file?: string;
  url?: string;
  /** The query parameters that were removed from the URL. */
  without?: string[];
}

/** Whatever its name, such a value may be a key. */
const RANDOM_LOOKING =
  /(?=[\w+/=]*\d)(?=[\w+/=]*[a-z])[\w+/=]{16}|[\da-f]{8}-[\da-f]{4}-|[a-z]{24}/i;

export function toDescriptionSource(location: string, projectRoot: string): DescriptionSource {
  if (location.startsWith("file:"))
    return { file: relative(projectRoot, fileURLToPath(location)).replaceAll(sep, "/") };
  const url = new URL(location);
  const address = url.origin + url.pathname;
  if (maskText(address) !== address) return {};
  const isSecret = (pair: string): boolean => {
    const value = pair.replace(/%../g, "/").replace(/^[^=]*=/, "");
    return maskText(`${address}?${pair}`) !== `${address}?${pair}` || RANDOM_LOOKING.test(value);
  };
  const pairs = url.search.slice(1).split("&").filter(Boolean);
  const { secret, safe } = Object.groupBy(pairs, (pair) => (isSecret(pair) ? "secret" : "safe"));
  const without = secret?.map((pair) => (pair.includes("=") ? pair.replace(/=.*/, "") : "a key"));
  return { url: safe ? `${address}?${safe.join("&")}` : address, without };
}

/** Downloads use the proxy that the project's server would: that of the environment, or of .env. */
export function configureDownloads(host: Host, project: StagedProject | undefined): void {
  const nonBlank = Object.entries(host.env).filter(([, value]) => value?.trim());
  configureProxy({ ...(project && readDotEnv(project.root)), ...Object.fromEntries(nonBlank) });
}

/** Undefined if the project stores no source. */
export async function readRecordedDescription(
  host: Host,
  project: StagedProject,
): Promise<Description | undefined> {
  const { file, url, without } = getObjectAt(readData(project, SETTINGS_FILE), ["source"]);
  const source = typeof file === "string" ? resolve(project.root, file) : url;
  if (typeof source !== "string") return undefined;
  try {
    return await readDescription(host, source);
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    const omitted = isStringArray(without) ? `, without its secret (${formatList(without)})` : "";
    const hint = `The project stores that source${omitted}. Pass it again: add openapi <file or URL> --force`;
    throw new CliError(error.code, error.message, hint);
  }
}
