import { formatSettingsTable } from "../../generator/settings.ts";
import type { Setting } from "../../project/settings.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { detectLineEnding, spliceText } from "../../util/text.ts";

const TABLE = /^\|.*(?:\r?\n\|.*)+/gm;

/** Regenerates the API's rows of the README's table of variables. The user's rows follow them. */
export function updateSettingsTable(
  { plan, readme }: StagedProject,
  previous: Setting[],
  settings: Setting[],
): void {
  const text = plan.read(readme) ?? "";
  const names = [...previous, ...settings].map(({ name }) => name);
  const findName = (row: string) => names.find((name) => name === /^\|\s*`(\w+)`/.exec(row)?.[1]);
  const splitRows = (table: string): string[] => table.trim().split(/\r?\n/);
  const table = text
    .matchAll(TABLE)
    .find(([match]) => splitRows(match).some((row) => findName(row)?.endsWith("API_BASE_URL")));
  if (!table || previous.length === 0) return;
  const rows = splitRows(table[0]).filter((row) => !findName(row));
  rows.splice(2, 0, ...splitRows(formatSettingsTable(settings)).slice(2));
  const end = table.index + table[0].length;
  plan.write(readme, spliceText(text, table.index, end, rows.join(detectLineEnding(text))));
}
