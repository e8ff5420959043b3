import { defineFlag, type OptionValues } from "../../cli/options.ts";
import { createUsageError } from "../../util/errors.ts";

function parsePort(text: string): number {
  const port = Number(text);
  if (Number.isInteger(port) && port >= 1024 && port <= 65535) return port;
  throw createUsageError(`--inspect cannot be "${text}".`, "Pass a port from 1024 to 65535.");
}

export const optionDefinitions = {
  inspect: defineFlag<number | true>("--inspect [port]", "let a debugger attach; default: 9229", {
    parse: parsePort,
  }),
};

export type DevOptions = OptionValues<typeof optionDefinitions>;
