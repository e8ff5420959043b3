import { existsSync } from "node:fs";
import { basename, isAbsolute, parse, relative, resolve, sep } from "node:path";
import { resolveSymlinks } from "../../fs/read.ts";
import { findGitRoot } from "../../process/git.ts";
import { findOnPath } from "../../process/node-path.ts";
import { resolveUserPath } from "../../util/host.ts";
import { isJsonObject, type JsonObject, omitKeys } from "../../util/json.ts";
import type { Client, ConfigLocation } from "../client.ts";
import { splitFlagPrefix } from "../identity.ts";
import { type ResolvedCommand, resolveArguments, resolveExecutable } from "./absolute-command.ts";

// A portable entry can be committed: it has program names, project-relative paths and no secrets.

/** The command line with the program's name in place of its path, unless it is in the repository. */
export function toPortableCommand(location: ConfigLocation, argv: string[]): ResolvedCommand {
  const { host, projectDir } = location;
  const [command = "", ...rawArgs] = argv;
  const args = resolveArguments(host, command, rawArgs);
  if (!/[\\/]/.test(command)) {
    if (command !== "node") resolveExecutable(host, command);
    return { command, args };
  }
  const path = resolveUserPath(host, command);
  resolveExecutable(host, path);
  const name = basename(path).replace(/\.(exe|cmd)$/i, "");
  const isInRepository = toProjectRelativePath(projectDir, path) !== undefined;
  const isOnPath = name === "node" || findOnPath(host, name).length > 0;
  return { command: !isInRepository && isOnPath ? name : path, args };
}

/** An existing entry without its absolute working directory and its PATH. */
export function omitMachineSettings({ fields }: Client, entry: JsonObject): JsonObject {
  const absoluteFields = fields.directory.filter((field) => isAbsolute(String(entry[field])));
  const result = omitKeys(entry, absoluteFields);
  for (const field of fields.variables) {
    if (!isJsonObject(result[field])) continue;
    const { PATH: _, ...variables } = result[field];
    if (Object.keys(variables).length > 0) result[field] = variables;
    else delete result[field];
  }
  return result;
}

/** Whether `value`, or any string nested in it, contains a machine-specific path. */
export function containsMachinePath(value: unknown, location: ConfigLocation): boolean {
  if (typeof value !== "string")
    return Object.values(value ?? {}).some((item) => containsMachinePath(item, location));
  const path = splitFlagPrefix(value).value;
  const { root } = parse(path);
  // "/mcp" may be part of a URL, so a path counts only if its first directory exists.
  const [first] = path.slice(root.length).split(/[\\/:;]/);
  if (isAbsolute(path) && first && existsSync(root + first)) return true;
  return [location.host.home, findGitRoot(location.projectDir) ?? location.projectDir]
    .filter((directory) => directory !== parse(directory).root)
    .some((directory) => `${value}${sep}`.includes(directory + sep));
}

/** `path` relative to `projectDir`, with forward slashes. Undefined outside the repository. */
export function toProjectRelativePath(projectDir: string, path: string): string | undefined {
  // A list, or a mount such as /a:/b, is not a single path.
  if (!isAbsolute(path) || /[:;,]\s*([\\/]|[A-Za-z]:[\\/])/.test(path.slice(2))) return undefined;
  const root = findGitRoot(projectDir) ?? projectDir;
  const candidates = [resolve(path), resolveSymlinks(resolve(path))];
  const inside = candidates.find((candidate) => `${candidate}${sep}`.startsWith(root + sep));
  return inside && relative(projectDir, inside).replaceAll(sep, "/");
}
