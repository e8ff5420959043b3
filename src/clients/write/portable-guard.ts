import { join, relative, sep } from "node:path";
import { findIgnoreRule, isTracked } from "../../process/git.ts";
import {
  getArgumentSecrets,
  getEnvironmentSecrets,
  getServerConfigSecrets,
  maskText,
  type Secret,
} from "../../secrets/mask.ts";
import { CliError } from "../../util/errors.ts";
import { getObjectAt, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import { formatList } from "../../util/text.ts";
import type { Client, ConfigLocation } from "../client.ts";
import { getScriptArgument, splitFlagPrefix } from "../identity.ts";
import { getServers, type Installation, type ServerMap } from "../load/installation.ts";
import type { ServerRegistration } from "./encode.ts";
import { containsMachinePath, toProjectRelativePath } from "./portable.ts";

/** A variable's name, or a reference to one in any client's syntax. */
const REFERENCE = /\$?\{[^{}]+\}|^(\w+ )?\$\w+$|^[A-Z]+(_[A-Z\d]+)+$/;

/** Throws if `config` contains a secret, or a path outside the repository. */
export function assertShareable(config: ServerConfig, location: ConfigLocation): void {
  if (getServerConfigSecrets(config).some(({ isGuess }) => !isGuess)) {
    throw new CliError(
      "tracked-secret",
      "A portable entry is meant to be committed, and this one appears to contain a secret.",
      "Reference a variable instead (--env NAME, --token-env NAME), or set it in the server's .env.",
    );
  }
  for (const text of listConfigValues(config)) {
    const relativePath = toProjectRelativePath(location.projectDir, splitFlagPrefix(text).value);
    if (relativePath !== undefined || !containsMachinePath(text, location)) continue;
    throw new CliError(
      "unsupported",
      `${maskText(text)} would be invalid in a clone: a path is portable only if it is the whole value and is inside the repository.`,
      "Move it into the repository, let the server read it from its .env, or omit --portable.",
    );
  }
}

/** Checks that a staged entry can be committed, and unignores its file. Returns notes. */
export function prepareForCommit(
  installation: Installation,
  map: ServerMap,
  { name, serverConfig: config, tokenEnv, passEnv = [] }: ServerRegistration,
): string[] {
  const { client, location } = installation;
  const entry = getObjectAt(getServers(client, map), [name]);
  const subject = `"${name}" in ${map.source.path} would still contain`;
  const hint = `Remove it from the entry, or remove the entry first: create-mcp-server unregister ${name} --client ${client.id} --scope project`;
  if (containsSecret(entry, [tokenEnv, ...passEnv]))
    throw new CliError("tracked-secret", `${subject} what appears to be a secret.`, hint);
  if (containsMachinePath(entry, location))
    throw new CliError("unsupported", `${subject} a machine-specific path.`, hint);

  const notes = unignoreFile(installation, map);
  const keys = Object.entries(config.kind === "local" ? config.env : config.headers)
    .filter(([, value]) => toProjectRelativePath(location.projectDir, value) === undefined)
    .map(([key]) => key);
  if (keys.length === 0) return notes;
  return [...notes, `Anyone who clones the repository can read the value of ${formatList(keys)}.`];
}

/** What a user of another clone has to know about the paths in a portable entry. */
export function getPortabilityNotes(
  config: ServerConfig,
  root: string,
  clients: Client[],
): string[] {
  const paths = listConfigValues(config)
    .map((text) => splitFlagPrefix(text).value)
    .filter((path) => toProjectRelativePath(root, path) !== undefined);
  const notes = paths.filter(findIgnoreRule).map((path) => {
    const step = path === getScriptArgument(config) ? "install and build" : "create it";
    return `Git ignores ${toProjectRelativePath(root, path)}, so whoever clones has to ${step} first.`;
  });
  const labels = clients
    .filter((client) => client.projectDirReference === ".")
    .flatMap(({ label, runtime }) => (runtime.startedFrom === "terminal" ? label : []));
  if (paths.length > 0 && labels.length > 0)
    notes.push(`The paths are relative, so start ${formatList(labels)} in the project directory.`);
  return notes;
}

function listConfigValues(config: ServerConfig): string[] {
  if (config.kind === "remote") return [];
  return [config.command, ...config.args, ...Object.values(config.env)];
}

/** Removes the .gitignore line that an earlier `register` added. Other rules are the user's. */
function unignoreFile({ plan, location }: Installation, { source, document }: ServerMap): string[] {
  const isUntracked = !isTracked(source.path);
  const rule = isUntracked ? findIgnoreRule(source.path) : undefined;
  const pattern = relative(location.projectDir, source.path).replaceAll(sep, "/");
  const ignoreFile = join(location.projectDir, ".gitignore");
  const lines = (plan.read(ignoreFile) ?? "").split(/(?<=\n)/);
  const otherLines = lines.filter((line) => line.trim().replace(/^\//, "") !== pattern);
  const isListed = otherLines.length < lines.length;
  if (!rule && !isListed) return [];
  if (isUntracked && containsSecret(document.data)) {
    const message = `Git ignores ${source.path}, and another value in it appears to be a secret.`;
    const hint = "Move it to user scope or into a variable, so that the file can be committed.";
    throw new CliError("tracked-secret", message, hint);
  }
  if (isListed) plan.write(ignoreFile, otherLines.join(""));
  if (!rule || (isListed && rule.pattern.replace(/^\//, "") === pattern))
    return ["The file was removed from .gitignore. Review the rest of it before you commit it."];
  const hint = `Add it once with: git add --force ${pattern}`;
  return [`"${rule.pattern}" in ${rule.file} ignores this file. ${hint}`];
}

/** Checks every string in `data`. References and `variableNames` are not secrets. */
function containsSecret(data: JsonObject, variableNames: (string | undefined)[] = []): boolean {
  const isLiteral = ({ value, isGuess }: Secret): boolean =>
    !isGuess && !variableNames.includes(value) && !REFERENCE.test(value);
  return Object.entries(data).some(([key, value]) => {
    if (typeof value === "string") return getEnvironmentSecrets({ [key]: value }).some(isLiteral);
    const items: unknown[] = Array.isArray(value) ? value : [value];
    return (
      getArgumentSecrets(items.filter((item) => typeof item === "string")).some(isLiteral) ||
      items.filter(isJsonObject).some((item) => containsSecret(item, variableNames))
    );
  });
}
