import { CliError, createUsageError } from "../../util/errors.ts";
import { formatSuggestion } from "../../util/text.ts";
import type { Client, ConfigLocation } from "../client.ts";
import { isSameServer, resolveProjectPaths } from "../identity.ts";
import { loadClients } from "./load.ts";
import { getStartOptions, type StartOptions } from "./start-options.ts";

/** How to start the server that `clients` have registered as `name`, even if it is disabled. */
export function findServer(
  clients: readonly Client[],
  location: ConfigLocation,
  name: string,
): StartOptions {
  const { installations, errors } = loadClients(clients, location);
  const matches = installations.flatMap((installation) => {
    const usable = installation.entries
      .filter((entry) => entry.name === name)
      .filter(({ loadStatus }) => !["invalid", "overridden"].includes(loadStatus.status));
    const entry = usable.findLast(({ isSkipped }) => !isSkipped) ?? usable.at(-1);
    const options = entry && getStartOptions(installation, entry);
    if (!options) return [];
    const resolved = resolveProjectPaths(options.serverConfig, options.cwd);
    return { id: installation.client.id, options, resolved };
  });
  const [first] = matches;
  if (first) {
    if (matches.every((match) => isSameServer(match.resolved, first.resolved)))
      return first.options;
    const hint = `Select one with --client: ${matches.map(({ id }) => id).join(", ")}.`;
    throw createUsageError(`"${name}" is not the same server in every client.`, hint);
  }

  const message = `No client has a working entry named "${name}".`;
  for (const { entries } of installations) {
    const entry = entries.findLast((candidate) => candidate.name === name);
    if (entry?.loadStatus.status !== "invalid") continue;
    const cause = `The entry in ${entry.map.source.path} is invalid: ${entry.loadStatus.validationError.cause}.`;
    throw new CliError("not-found", `${message} ${cause}`, `Run: create-mcp-server doctor ${name}`);
  }
  const readError = installations.flatMap(({ unreadable }) => unreadable)[0]?.error ?? errors[0];
  const names = installations.flatMap(({ entries }) => entries.map((entry) => entry.name));
  const otherNames = names.filter((other) => other !== name);
  const hint = `${formatSuggestion(name, otherNames)}To see all entries, run: create-mcp-server list`;
  throw readError ?? new CliError("not-found", message, hint);
}
