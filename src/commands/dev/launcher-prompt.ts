import { isAbsolute, resolve } from "node:path";
import { getScriptArgument } from "../../clients/identity.ts";
import { getClientsForHost } from "../../clients/index.ts";
import { loadClients } from "../../clients/load/load.ts";
import { registerServer } from "../../clients/write/register.ts";
import { getLauncherPath } from "../../fs/dev-directory.ts";
import { isSamePath } from "../../fs/paths.ts";
import { getLauncherConfig } from "../../project/launcher.ts";
import { getEntryFile, type Project } from "../../project/project.ts";
import { formatList } from "../../util/text.ts";
import type { CommandContext } from "../definition.ts";
import { reportEditResults } from "../shared/edit-results.ts";

/** Reloading and the trace work only for a client whose entry starts the launcher. */
export async function promptToUseLauncher(
  context: CommandContext,
  project: Project,
): Promise<void> {
  const { host, output, resolver } = context;
  const location = { host, projectDir: project.root };
  const entries = loadClients(getClientsForHost(host), location).installations.flatMap(
    ({ client, entries }) =>
      entries.flatMap(({ name, serverConfig, loadStatus, definedBy }) => {
        const script =
          loadStatus.status === "loaded" && serverConfig && getScriptArgument(serverConfig);
        const { scope } = definedBy.map.source;
        // A relative path in a project config is shared, but the launcher exists only on this machine.
        const isShared = scope === "project" && script && !isAbsolute(script);
        return script && !isShared
          ? { client, name, scope, script: resolve(project.root, script) }
          : [];
      }),
  );
  if (entries.some(({ script }) => isSamePath(script, getLauncherPath(project.root)))) return;

  const builtEntries = entries.filter(({ script }) => isSamePath(script, getEntryFile(project)));
  const ids = [...new Set(builtEntries.map(({ client }) => client.id))];
  const labels = formatList([...new Set(builtEntries.map(({ client }) => client.label))]);
  const message = `Switch ${labels} from the built server to one that reloads on save?`;
  if (ids.length === 0 || !(await resolver.prompter?.confirm({ message, fallback: true }))) {
    const flag = ids.length > 0 ? ` --client ${ids.join()}` : "";
    const command = `create-mcp-server register --dev${flag}`;
    output.log(`No client is configured to reload this server. Run: ${command}`, "warning");
    return;
  }
  for (const { client, name, scope: entryScope } of builtEntries) {
    const scope = entryScope === "project" ? entryScope : "user";
    const server = { name, serverConfig: getLauncherConfig(project, host), keepsArguments: true };
    const results = await registerServer(client, server, { ...location, scope });
    const error = reportEditResults(results, { host, output, name, scope });
    if (error) output.log(`${error.message}\n${error.hint}`, "failure");
  }
}
