import type { CommandDefinition } from "../definition.ts";
import { optionDefinitions } from "./options.ts";

export const callCommand: CommandDefinition<typeof optionDefinitions> = {
  name: "call",
  summary: "list a server's tools, or call one",
  usage: "[tool] [key=value...] [options] [-- <command>...]",
  examples: ["call", "call hello name=Ada", "call --server notes --resource notes://1"],
  takesCommandLine: true,
  options: optionDefinitions,
  run: async (context, options) => (await import("./action.ts")).runCall(context, options),
};
