import type { CommandDefinition } from "../definition.ts";
import { exampleClient, secondExampleClient } from "../shared/client-options.ts";
import { optionDefinitions } from "./options.ts";

export const registerCommand: CommandDefinition<typeof optionDefinitions> = {
  name: "register",
  summary: "add a server to clients",
  usage: "[name] [options] [-- <command> [args...]]",
  examples: [
    `register --client ${exampleClient},${secondExampleClient}`,
    `register --client ${exampleClient} --dev`,
    `register --client ${exampleClient} --portable`,
    "register memory --client auto -- npx -y some-mcp-server",
    "register docs --client auto --url https://example.com/mcp",
  ],
  takesCommandLine: true,
  options: optionDefinitions,
  run: async (context, options) => (await import("./action.ts")).runRegister(context, options),
};
