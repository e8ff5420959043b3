import { styleBold, styleDim } from "../cli/output.ts";
import { findProjectDirectory } from "../project/project.ts";
import { formatMaskedServerConfig } from "../secrets/mask.ts";
import { CliError } from "../util/errors.ts";
import { formatPath } from "../util/host.ts";
import { formatCount, stripControlCharacters } from "../util/text.ts";
import type { CommandDefinition } from "./definition.ts";
import {
  clientQuestion,
  configFlag,
  exampleClient,
  getConfigPath,
} from "./shared/client-options.ts";
import { resolveSourceClients } from "./shared/select-clients.ts";

export const listCommand: CommandDefinition = {
  name: "list",
  summary: "list the registered servers, without starting them",
  examples: ["list", `list --client ${exampleClient} --json`],
  options: { client: clientQuestion, config: configFlag },
  async run(context) {
    const { listServers } = await import("../clients/load/listing.ts");
    const { host, output } = context;
    const clients = resolveSourceClients(context);
    const location = {
      host,
      projectDir: findProjectDirectory(host),
      config: getConfigPath(context),
    };
    const { groups, problems } = listServers(clients, location);
    output.addFields({ servers: groups.flatMap(({ servers }) => servers), problems });

    for (const { client, source, servers } of groups) {
      const width = servers.reduce((max, { name }) => Math.max(max, name.length), 0);
      const rows = servers.map(({ name, status, launch }) => {
        const prefix = `  ${name.padEnd(width)}  ${status === "enabled" ? "" : `(${status}) `}`;
        return stripControlCharacters(prefix + (launch ? formatMaskedServerConfig(launch) : ""));
      });
      const heading = `${styleBold(client.label)}, ${source.scope} scope: ${styleDim(formatPath(host, source.path))}`;
      output.log([heading, ...rows].join("\n"));
    }
    if (groups.length + problems.length === 0)
      output.log("No server is registered. Add one with: create-mcp-server register");

    if (problems.length === 0) return;
    for (const problem of problems) output.log(problem.message, "failure");
    const message = `${formatCount(problems.length, "file")} could not be read, so the list may be incomplete.`;
    throw new CliError("unreadable-file", message, "Fix the reported errors and try again.");
  },
};
