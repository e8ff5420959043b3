import { CliError } from "../../util/errors.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import { formatSuggestion } from "../../util/text.ts";
import type { Client, ConfigSource } from "../client.ts";
import { isSameServer } from "../identity.ts";
import { listRawEntries, resolveServerConfig } from "../load/installation.ts";
import { type EditOptions, type EditResult, editClient } from "./edit.ts";
import { assertNoPartialEntry } from "./merge-guard.ts";

/** Removes the entries that start `serverConfig` if it is given, and else those called `name`. */
export function unregisterServer(
  client: Client,
  { name, serverConfig }: { name: string; serverConfig?: ServerConfig },
  options: EditOptions,
): Promise<EditResult[]> {
  // A shared, read-only file belongs to another client, and is edited only through that one.
  const isEditable = ({ scope, shared, readOnly }: ConfigSource): boolean =>
    (options.scope ? scope === options.scope : scope !== "system") && !(shared && readOnly);

  return editClient(client, options, (installation) => {
    const entries = listRawEntries(installation);
    const matches = entries.filter((entry) =>
      serverConfig
        ? isSameServer(resolveServerConfig(installation, entry), serverConfig)
        : entry.name === name,
    );
    const editable = matches.filter(({ map }) => isEditable(map.source));
    // Two scopes may use one name for different servers, so a name alone removes only one of them.
    const inUserScope = editable.filter(({ map }) => map.source.scope === "user");
    const targets = !serverConfig && inUserScope.length > 0 ? inUserScope : editable;

    const unreadable = installation.unreadable.filter(({ source }) => isEditable(source));
    if (targets.length === 0 && unreadable[0]) throw unreadable[0].error;
    if (matches.length === 0) {
      const conflict = entries.find((entry) => entry.name === name);
      if (conflict) {
        const message = `"${name}" in ${conflict.map.source.path} does not start this project's built file.`;
        const hint = `To remove it anyway, pass its name: create-mcp-server unregister ${name}`;
        throw new CliError("name-taken", message, hint);
      }
      const names = entries.map((entry) => entry.name);
      const suggestion = formatSuggestion(name, names).trim();
      return { status: "absent", files: [], notes: suggestion ? [suggestion] : [] };
    }

    for (const { name, map } of targets) map.document.set([...map.source.key, name], undefined);
    for (const { name, map } of targets) assertNoPartialEntry(installation, name, map.source.path);
    const notes = matches
      .flatMap((entry) => (targets.includes(entry) ? [] : entry.map.source))
      .map(({ path, scope }) => `It is still registered in ${path} (${scope} scope).`)
      .concat(unreadable.map(({ error }) => `Could not search ${error.message}`));
    const files = [...new Set(targets.map(({ map }) => map.source.path))];
    return { status: targets.length > 0 ? "removed" : "absent", files, notes };
  });
}
