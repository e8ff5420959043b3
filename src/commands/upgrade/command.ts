import type { CommandDefinition } from "../definition.ts";
import { optionDefinitions } from "./options.ts";

export const upgradeCommand: CommandDefinition<typeof optionDefinitions> = {
  name: "upgrade",
  summary: "update a project to the current templates, and keep its edits",
  examples: ["upgrade --dry-run", "upgrade", "upgrade --replace src/index.ts"],
  options: optionDefinitions,
  run: async (context, options) => (await import("./action.ts")).runUpgrade(context, options),
};
