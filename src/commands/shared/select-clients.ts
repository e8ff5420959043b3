import type { Choice } from "../../cli/prompter.ts";
import type { Client } from "../../clients/client.ts";
import {
  clientIds,
  clients,
  getClientsForHost,
  isInstalled,
  selectClients,
} from "../../clients/index.ts";
import { createUsageError } from "../../util/errors.ts";
import type { Host } from "../../util/host.ts";
import { clientQuestion, getConfigPath, type PromptContext } from "./client-options.ts";

/** The clients to write to. */
export async function resolveTargetClients(
  context: PromptContext,
  { isOptional = false } = {},
): Promise<Client[]> {
  const { host, resolver } = context;
  const hasConfig = getConfigPath(context) !== undefined;
  const ids = await resolver.resolve(clientQuestion, {
    isOptional,
    getChoices: () => getClientChoices(host, hasConfig),
    // --config takes one client, which cannot be detected.
    getInstalledIds: () => (hasConfig ? [] : selectClients(["auto"], host).map(({ id }) => id)),
  });
  const selected = selectValidClients(host, ids, hasConfig);
  const selectedIds = selected.map(({ id }) => id);
  // The printed command to repeat this run then names the clients that "auto" detected.
  if (selected.length > 0) resolver.setValue(clientQuestion, selectedIds);
  if (selected.length > 0 || isOptional) return selected;
  const hint = `Name one with --client: ${clientIds.join(", ")}.`;
  throw createUsageError("No client was found on this machine.", hint);
}

/** The clients to read: all of them, unless --client or --config is given. */
export function resolveSourceClients(context: PromptContext): readonly Client[] {
  const ids = context.resolver.getValue(clientQuestion);
  const hasConfig = getConfigPath(context) !== undefined;
  if (!ids && !hasConfig) return getClientsForHost(context.host);
  return selectValidClients(context.host, ids ?? [], hasConfig);
}

function selectValidClients(host: Host, ids: string[], hasConfig: boolean): Client[] {
  const selected = selectClients(ids, host);
  if (hasConfig && selected.length !== 1) {
    const hint = `Pass a single --client. For an unlisted client's file, use ${clients.find(({ needsConfig }) => needsConfig)?.id}.`;
    throw createUsageError("--config names one file, so it takes one client.", hint);
  }
  const generic = selected.find((client) => client.needsConfig);
  if (hasConfig || !generic) return selected;
  const message = `The "${generic.id}" client has no default config file.`;
  throw createUsageError(message, "Name one with --config <file>.");
}

/** Installed clients come first. */
function getClientChoices(host: Host, hasConfig: boolean): Choice[] {
  const available = clients.filter((client) => hasConfig || !client.needsConfig);
  const installed = available.filter((client) => isInstalled(client, host));
  return [...new Set([...installed, ...available])].map((client) => ({
    value: client.id,
    label: installed.includes(client) ? `${client.label} (found)` : client.label,
  }));
}
