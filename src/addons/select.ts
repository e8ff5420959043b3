import type { OptionResolver } from "../cli/option-resolver.ts";
import { getFlagName } from "../cli/options.ts";
import { createUsageError } from "../util/errors.ts";
import type { Addon, AddonPromptContext } from "./addon.ts";
import { addons } from "./index.ts";

export interface SelectedAddon {
  addon: Addon;
  answers?: unknown;
  /** Set if it is selected only because another add-on requires it. */
  isImplied?: boolean;
}

/** The add-ons that `ids` or their flags select, with those that they require, and their answers. */
export async function selectAddons(
  ids: readonly string[],
  context: AddonPromptContext,
): Promise<SelectedAddon[]> {
  const { resolver } = context;
  const requested = addons.filter((a) => ids.includes(a.id) || isSelectedByFlag(a, resolver));
  const included = new Set(requested);
  for (const { requires = [] } of included)
    for (const addon of addons) if (requires.includes(addon.id)) included.add(addon);

  for (const { id, options = {}, primaryOption } of addons.filter((a) => !included.has(a))) {
    const flag = Object.values(options).find((option) => resolver.getValue(option) !== undefined);
    if (!flag) continue;
    const hint = `Select that too${primaryOption ? `, with ${primaryOption.label}` : ""}, or omit the flag.`;
    throw createUsageError(`${getFlagName(flag.label)} belongs to the ${id} add-on.`, hint);
  }
  const selected: SelectedAddon[] = [];
  for (const addon of addons.filter((candidate) => included.has(candidate))) {
    const answers = await addon.ask?.(context);
    selected.push({ addon, answers, isImplied: !requested.includes(addon) });
  }
  return selected;
}

export function isSelectedByFlag({ primaryOption }: Addon, resolver: OptionResolver): boolean {
  return primaryOption !== undefined && resolver.getValue(primaryOption) !== undefined;
}
