import { existsSync } from "node:fs";
import { mapValues, omitKeys } from "../util/json.ts";
import type { ServerConfig } from "../util/server-config.ts";
import { findSecretsInArguments } from "./arguments.ts";
import { isNonSecretValue, isSecretName, stripQuotes } from "./names.ts";
import { MASK, maskSpans } from "./spans.ts";
import { findSecretsInText } from "./text.ts";

export { MASK };

/** Masks passwords in URLs, and values labelled as a token, key or the like. */
export function maskText(text: string): string {
  return maskSpans(text, findSecretsInText(text));
}

export function maskArguments(args: readonly string[]): string[] {
  const spans = findSecretsInArguments(args);
  return args.map((arg, index) => maskSpans(arg, spans[index] ?? []));
}

/** Any value of `env` or `headers` may be a secret, so all are masked. */
export function maskServerConfig(config: ServerConfig): ServerConfig {
  if (config.kind === "remote") {
    const [url = ""] = maskArguments([config.url]);
    return { ...config, url, headers: mapValues(config.headers, () => MASK) };
  }
  const [command = "", ...args] = maskArguments([config.command, ...config.args]);
  return { ...config, command, args, env: mapValues(config.env, () => MASK) };
}

export function formatServerConfig(config: ServerConfig): string {
  return formatMaskedServerConfig(maskServerConfig(config));
}

export function formatMaskedServerConfig(masked: ServerConfig): string {
  return masked.kind === "remote" ? masked.url : [masked.command, ...masked.args].join(" ");
}

export interface Secret {
  value: string;
  /** The value is not labelled as a secret, but any setting of a server may be one. */
  isGuess?: boolean;
}

export function getArgumentSecrets(args: readonly string[]): Secret[] {
  return findSecretsInArguments(args).flatMap((spans, index) =>
    spans.map(({ start, end, isGuess }) => ({
      value: stripQuotes(args[index]?.slice(start, end) ?? ""),
      isGuess,
    })),
  );
}

/** Returns the values with a secret name, and the secrets inside the other values. */
export function getEnvironmentSecrets(variables: NodeJS.Dict<string>): Secret[] {
  return Object.entries(variables).flatMap(([name, value = ""]) => [
    ...(isSecretName(name) && !isNonSecretValue(value) ? [{ value }] : []),
    ...getArgumentSecrets([value]),
  ]);
}

/** As for an environment, but the values were set for this server, so each may be a secret. */
export function getSettingSecrets(settings: NodeJS.Dict<string>): Secret[] {
  const values = Object.values(settings).flatMap((value = "") => (isPath(value) ? [] : value));
  return [...getEnvironmentSecrets(settings), ...values.map((value) => ({ value, isGuess: true }))];
}

/** An error about a directory must show its path. A key may start with a slash too, but not with /home. */
function isPath(value: string): boolean {
  const [topDirectory] = /^\/[^/]+\//.exec(value) ?? [];
  return topDirectory
    ? existsSync(topDirectory)
    : /^([a-z]:[\\\r\n]|\\[\\\r\n]|(~|\.\.?)[\\/])/i.test(value);
}

export function getServerConfigSecrets(config: ServerConfig): Secret[] {
  const [args, settings] =
    config.kind === "local"
      ? [[config.command, ...config.args], omitKeys(config.env, ["PATH"])]
      : [[config.url], config.headers];
  return [...getArgumentSecrets(args), ...getSettingSecrets(settings)];
}
