import { type Output, styleDim } from "../../cli/output.ts";
import type { Scope } from "../../clients/client.ts";
import { clients } from "../../clients/index.ts";
import type { EditResult } from "../../clients/write/edit.ts";
import { MASK } from "../../secrets/mask.ts";
import { CliError } from "../../util/errors.ts";
import { formatPath, type Host } from "../../util/host.ts";
import { formatList, indentText } from "../../util/text.ts";

/** The text for each status: after the change, and in a dry run. */
const STATUS_TEXT = {
  added: ["added to", "would be added to"],
  updated: ["updated in", "would be updated in"],
  unchanged: ["already in", "already in"],
  removed: ["removed from", "would be removed from"],
  absent: ["not registered", "not registered"],
} as const;

/** Prints the result for each client, and returns the error that the command should throw. */
export function reportEditResults(
  results: EditResult[],
  options: { host: Host; output: Output; name: string; scope?: Scope; dryRun?: boolean },
): CliError | undefined {
  const { host, output, name, scope = "user", dryRun } = options;
  output.addFields({ clients: results });
  const failedLabels = new Set<string>();
  for (const { client: id, status, files, notes, entry, error } of results) {
    const client = clients.find((candidate) => candidate.id === id);
    const label = client?.label ?? id;
    if (status === "failed") {
      failedLabels.add(label);
      const advice = entry?.includes(MASK) ? `, with the real values for ${MASK}` : "";
      const hint = `${error?.hint}${entry ? `\nOr add this entry manually${advice}:\n${indentText(entry)}` : ""}`;
      if (error && results.length === 1) return new CliError(error.code, error.message, hint);
      output.log(`${label}: ${error?.message}\n${hint}`, "failure");
      continue;
    }
    const paths = formatList(files.map((file) => formatPath(host, file)));
    const summary = `${label}: ${name} ${STATUS_TEXT[status][dryRun ? 1 : 0]} ${paths}`;
    const lines = [summary.trimEnd(), ...notes];
    if (status === "added" || status === "updated")
      lines.push(styleDim((dryRun ? entry : client?.getNextStep(scope)) ?? ""));
    output.log(lines.join("\n"), notes.length > 0 || status === "absent" ? "warning" : "success");
  }

  const firstError = results.find(({ error }) => error)?.error;
  if (!firstError || output.json) return firstError;
  const message = `The edit failed for ${formatList([...failedLabels])}.`;
  return new CliError(firstError.code, message, "See above for the cause and the next step.");
}
