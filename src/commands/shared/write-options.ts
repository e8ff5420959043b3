import {
  defineBooleanFlag,
  defineNegatableFlag,
  type OptionDefinition,
} from "../../cli/options.ts";

export const dryRunFlag = defineBooleanFlag("--dry-run", "show the changes, and write nothing");

export function defineInstallFlag(help: string): OptionDefinition<boolean> {
  return defineNegatableFlag("install", `${help} (the default)`, "only write the files");
}
