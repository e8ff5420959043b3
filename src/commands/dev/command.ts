import type { CommandDefinition } from "../definition.ts";
import { optionDefinitions } from "./options.ts";

export const devCommand: CommandDefinition<typeof optionDefinitions> = {
  name: "dev",
  summary: "watch reloads, type errors and every client's calls",
  examples: ["dev", "dev --inspect"],
  options: optionDefinitions,
  run: async (context, options) => (await import("./action.ts")).runDev(context, options),
};
