import { defineBooleanFlag, defineRepeatableFlag, type OptionValues } from "../../cli/options.ts";
import { defineInstallFlag, dryRunFlag } from "../shared/write-options.ts";

export const optionDefinitions = {
  check: defineBooleanFlag("--check", "write nothing, and exit 1 if an upgrade is due"),
  keep: defineRepeatableFlag("--keep <file>", "leave this file as you have it; repeatable"),
  replace: defineRepeatableFlag(
    "--replace <file>",
    "take the template, and save yours as <file>.orig; repeatable",
  ),
  install: defineInstallFlag("install, build and check"),
  dryRun: dryRunFlag,
};

export type UpgradeOptions = OptionValues<typeof optionDefinitions>;
