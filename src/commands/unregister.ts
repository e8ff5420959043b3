import { defineArgument } from "../cli/options.ts";
import { findProjectDirectory, getServerConfig, requireProject } from "../project/project.ts";
import type { CommandDefinition } from "./definition.ts";
import {
  clientQuestion,
  configFlag,
  defineScopeFlag,
  exampleClient,
  getConfigPath,
} from "./shared/client-options.ts";
import { reportEditResults } from "./shared/edit-results.ts";
import { resolveTargetClients } from "./shared/select-clients.ts";
import { dryRunFlag } from "./shared/write-options.ts";

const optionDefinitions = {
  name: defineArgument("name", "default: this project's server"),
  client: clientQuestion,
  scope: defineScopeFlag("user or project; default: the scope that has the entry"),
  config: configFlag,
  dryRun: dryRunFlag,
};

export const unregisterCommand: CommandDefinition<typeof optionDefinitions> = {
  name: "unregister",
  summary: "remove a server from clients",
  examples: [
    "unregister --client auto",
    `unregister docs --client ${exampleClient} --scope project`,
  ],
  options: optionDefinitions,
  async run(context, { name: nameArgument = "", scope, dryRun = false }) {
    const { unregisterServer } = await import("../clients/write/unregister.ts");
    const { host, output } = context;
    const hint = "Run this in a project, or name the server: unregister <name>";
    const project = nameArgument ? undefined : requireProject(host, hint);
    const name = project?.serverId ?? nameArgument;
    const server = { name, serverConfig: project && getServerConfig(project, host) };
    const clients = await resolveTargetClients(context);
    const projectDir = project?.root ?? findProjectDirectory(host);
    const options = { host, projectDir, config: getConfigPath(context), scope, dryRun };
    const edits = clients.map((client) => unregisterServer(client, server, options));
    const results = (await Promise.all(edits)).flat();
    output.addFields({ name, dryRun });
    const error = reportEditResults(results, { host, output, name, dryRun });
    if (error) throw error;
  },
};
