import { defineArgument, defineBooleanFlag, type OptionValues } from "../../cli/options.ts";
import { addonIds, addonOptions } from "../shared/addon-options.ts";
import { defineInstallFlag, dryRunFlag } from "../shared/write-options.ts";

export const writeOptions = {
  install: defineInstallFlag("install new dependencies, build and verify"),
  dryRun: dryRunFlag,
};

export const optionDefinitions = {
  words: defineArgument<string[]>("add-on...", addonIds.join(", ")),
  ...addonOptions,
  force: defineBooleanFlag("--force", "replace an add-on's data, such as an API's operations"),
  ...writeOptions,
};

export type WriteOptions = OptionValues<typeof writeOptions>;
export type AddOptions = OptionValues<typeof optionDefinitions>;
