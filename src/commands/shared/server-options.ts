import { defineFlag, defineRepeatableFlag, type OptionValues } from "../../cli/options.ts";
import { createUsageError } from "../../util/errors.ts";
import { mapValues, omitKeys } from "../../util/json.ts";
import type { RemoteServerConfig } from "../../util/server-config.ts";

// No error in this file quotes a value, as any value may be a secret.

/** `Name=value`, or `Name: value` as in curl. */
const HEADER = /^([\w!#$%&'*+.^`|~-]+)\s*[=:]\s*([ -~\t\xa0-\xff]*)$/;

export const remoteOptions = {
  url: defineFlag("--url <url>", "a remote server", { conflicts: ["--env", "--server"] }),
  header: defineRepeatableFlag(
    "--header <Name=value>",
    "a header for the remote server, or Name=env:VARIABLE; repeatable",
  ),
  tokenEnv: defineFlag("--token-env <NAME>", "send the bearer token in this environment variable"),
};

export type RemoteFlags = OptionValues<typeof remoteOptions>;

/** Rejects the combinations that commander cannot, as it does not see the arguments after `--`. */
export function rejectMixedFlags(
  { url, header, tokenEnv }: RemoteFlags,
  hasCommand: boolean,
): void {
  if (url !== undefined && hasCommand)
    throw createUsageError("A server has a --url or a command, not both.", "Omit one of them.");
  if (url === undefined && (header || tokenEnv))
    throw createUsageError("--header and --token-env need --url.", "Pass --url, or omit them.");
}

/** `passEnv` has the `--env` flags without a value, which are forwarded by name. */
export function parseEnvFlags(flags: string[] = []): {
  env: Record<string, string>;
  passEnv: string[];
} {
  const pairs = flags.map((flag) => flag.split(/=(.*)/s, 2));
  for (const [name = ""] of pairs) validateVariableName(name, "--env");
  const env = Object.fromEntries(pairs.filter((pair) => pair.length === 2));
  return { env, passEnv: pairs.filter((pair) => pair.length === 1).flat() };
}

/** `headerEnv` maps each header given as Name=env:VARIABLE to the variable's name. */
export function parseRemoteFlags(
  url: string,
  { header: headerFlags = [], tokenEnv }: RemoteFlags,
): { serverConfig: RemoteServerConfig; headerEnv: Record<string, string>; tokenEnv?: string } {
  if (tokenEnv) validateVariableName(tokenEnv, "--token-env");
  if (!/^https?:\/\/\S+$/i.test(url) || !URL.canParse(url))
    throw createUsageError(
      "--url is not an http or https URL.",
      "Example: https://example.com/mcp",
    );
  const pairs = headerFlags.map((flag): [string, string] => {
    const [, name, value = ""] = HEADER.exec(flag.trim()) ?? [];
    if (name) return [name, value];
    const hint = "Example: --header X-Team=core";
    throw createUsageError("A --header is not Name=value on one line.", hint);
  });
  const allHeaders = Object.fromEntries(pairs);
  const references = Object.entries(allHeaders).filter(([, value]) => value.startsWith("env:"));
  const headerEnv = mapValues(Object.fromEntries(references), (text) => text.slice("env:".length));
  for (const name of Object.values(headerEnv)) validateVariableName(name, "--header");
  const headers = omitKeys(allHeaders, Object.keys(headerEnv));
  return { serverConfig: { kind: "remote", url, headers }, headerEnv, tokenEnv };
}

function validateVariableName(name: string, flag: string): void {
  if (/^[A-Za-z_]\w*$/.test(name)) return;
  const hint = "Use letters, digits and _, and do not start with a digit.";
  throw createUsageError(`${flag} was given an invalid variable name.`, hint);
}
