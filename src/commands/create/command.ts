import type { CommandDefinition } from "../definition.ts";
import { addonIds } from "../shared/addon-options.ts";
import { exampleClient, secondExampleClient } from "../shared/client-options.ts";
import { createOptions } from "./options.ts";

export const createCommand: CommandDefinition<typeof createOptions> = {
  name: "create-mcp-server",
  summary: "Creates, tests and registers a TypeScript MCP server.",
  examples: [
    "",
    `weather --yes --client ${exampleClient},${secondExampleClient}`,
    `data --capabilities tools --with ${addonIds.slice(0, 2).join()}`,
  ],
  options: createOptions,
  run: async (context, options) => (await import("./action.ts")).runCreate(context, options),
};
