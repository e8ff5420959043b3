import {
  defineArgument,
  defineBooleanFlag,
  defineRepeatableFlag,
  defineTimeoutFlag,
  type OptionValues,
} from "../../cli/options.ts";
import { clientQuestion, configFlag, defineScopeFlag } from "../shared/client-options.ts";
import { remoteOptions } from "../shared/server-options.ts";
import { dryRunFlag } from "../shared/write-options.ts";

export const optionDefinitions = {
  name: defineArgument("name", "default: this project's server id"),
  client: clientQuestion,
  dev: defineBooleanFlag("--dev", "start this project through a launcher that reloads on save"),
  portable: defineBooleanFlag(
    "--portable",
    "write a committable project entry, without machine-specific paths",
    ["--config"],
  ),
  ...remoteOptions,
  env: defineRepeatableFlag("--env <NAME[=value]>", "set or forward a variable; repeatable"),
  scope: defineScopeFlag(),
  config: configFlag,
  timeout: defineTimeoutFlag("the client's timeout for this server"),
  force: defineBooleanFlag(
    "--force",
    "retarget another server's entry, or write a secret into a tracked file",
  ),
  dryRun: dryRunFlag,
};

export type RegisterOptions = OptionValues<typeof optionDefinitions>;
