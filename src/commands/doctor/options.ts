import {
  defineArgument,
  defineBooleanFlag,
  defineTimeoutFlag,
  type OptionValues,
} from "../../cli/options.ts";
import { clientQuestion, configFlag } from "../shared/client-options.ts";
import { remoteOptions } from "../shared/server-options.ts";
import { dryRunFlag } from "../shared/write-options.ts";

export const optionDefinitions = {
  name: defineArgument("name", "the registered server to launch; default: this project's"),
  client: clientQuestion,
  config: configFlag,
  ...remoteOptions,
  all: defineBooleanFlag("--all", "launch every registered server"),
  fix: defineBooleanFlag("--fix", "apply the automatic fixes, then check again"),
  timeout: defineTimeoutFlag("startup timeout; default: the client's"),
  dryRun: dryRunFlag,
};

export type DoctorOptions = OptionValues<typeof optionDefinitions>;
