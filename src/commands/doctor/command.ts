import type { CommandDefinition } from "../definition.ts";
import { exampleClient } from "../shared/client-options.ts";
import { optionDefinitions } from "./options.ts";

export const doctorCommand: CommandDefinition<typeof optionDefinitions> = {
  name: "doctor",
  summary: "diagnose why a server fails to connect",
  usage: "[name] [options] [-- <command> [args...]]",
  examples: [
    "doctor",
    `doctor notes --client ${exampleClient} --fix`,
    "doctor -- python server.py",
  ],
  takesCommandLine: true,
  options: optionDefinitions,
  run: async (context, options) => (await import("./action.ts")).runDoctor(context, options),
};
