import { type CliError, createUsageError } from "../../../util/errors.ts";
import { formatSuggestion } from "../../../util/text.ts";
import type { DeclaredOperation, Selection } from "./model.ts";

type NamedOperation = DeclaredOperation & { name: string };

export const READ_METHODS = ["GET", "HEAD", "OPTIONS", "QUERY"];

export const getTags = ({ operation }: DeclaredOperation): string[] =>
  [operation.tags ?? []].flat().map(String);
const getNames = ({ name, operation }: NamedOperation): string[] => [
  name,
  String(operation.operationId ?? name),
];
const includesLabel = (labels: string[], label: string): boolean =>
  labels.some((candidate) => candidate.toLowerCase() === label.toLowerCase());

/** Selects the union of `tags` and `operations`, then applies `exclude` and `readOnly`. */
export function selectOperations(
  allOperations: NamedOperation[],
  { tags, operations, exclude, readOnly }: Selection,
): { selected: NamedOperation[]; unmatchedExclusions: CliError[] } {
  const findMatches = (kind: "tag" | "operation", label: string): NamedOperation[] => {
    const getLabels = kind === "tag" ? getTags : getNames;
    const matches = allOperations.filter((item) => includesLabel(getLabels(item), label));
    if (matches.length > 0) return matches;
    throw createNotFoundError(kind, label, allOperations.flatMap(getLabels));
  };
  const included = new Set([
    ...tags.flatMap((tag) => findMatches("tag", tag)),
    ...operations.flatMap((name) => findMatches("operation", name)),
  ]);
  const isExcluded = (label: string, item: NamedOperation): boolean =>
    includesLabel([...getTags(item), ...getNames(item)], label) || matchesPath(label, item.path);
  const unmatchedExclusions = exclude.flatMap((label) => {
    if (allOperations.some((item) => isExcluded(label, item))) return [];
    const paths = allOperations.map(({ path }) => path);
    if (label.includes("/")) return createNotFoundError("path", label, paths);
    const labels = [...allOperations.flatMap(getTags), ...allOperations.flatMap(getNames)];
    return createNotFoundError("tag or operation", label, labels);
  });
  const selected = allOperations
    .filter((item) => included.size === 0 || included.has(item))
    .filter((item) => !exclude.some((label) => isExcluded(label, item)))
    .filter((item) => !readOnly || READ_METHODS.includes(item.method));
  return { selected, unmatchedExclusions };
}

/** `*` matches any characters, including slashes. A variable matches a variable of any name. */
function matchesPath(pattern: string, path: string): boolean {
  if (!/^[/*]/.test(pattern) && !pattern.includes("/")) return false;
  const normalizePath = (text: string): string =>
    text.replace(/\{[^}]*\}/g, "{}").replace(/^(?![/*])/, "/");
  const parts = normalizePath(pattern).split(/\*+/).map(RegExp.escape);
  return new RegExp(`^${parts.join(".*")}$`, "i").test(normalizePath(path));
}

function createNotFoundError(kind: string, label: string, labels: string[]): CliError {
  const knownLabels = [...new Set(labels)];
  const preview = `${knownLabels.slice(0, 30).join(", ") || "none"}${knownLabels.length > 30 ? " and more" : ""}`;
  return createUsageError(
    `The description has no ${kind} "${label}".`,
    `${formatSuggestion(label, knownLabels)}It has: ${preview}.`,
  );
}
