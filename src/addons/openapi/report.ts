import type { Setting } from "../../project/settings.ts";
import { formatCount, formatList, indentText, stripControlCharacters } from "../../util/text.ts";
import type { AddonReport, NextSteps } from "../addon.ts";
import type { Operation, Skipped } from "./converter/model.ts";
import { READ_METHODS } from "./converter/select.ts";
import { sortCredentials } from "./variables.ts";

const MAX_LISTED_NAMES = 10;

/** After a regeneration, the names of the operations that differ. */
export type OperationChanges = Record<"added" | "removed" | "changed", string[]>;

interface ApiSummary {
  mode: "tools" | "catalog";
  operations: number;
  skipped: Skipped[];
  changes?: OperationChanges;
  /** The names in overrides.ts that no operation has. */
  goneOverrides: string[];
}

export function createApiReport(api: ApiSummary): AddonReport {
  const { mode, operations, skipped, changes, goneOverrides } = api;
  const lines = [
    `${formatCount(operations, "operation")}, as ${mode === "tools" ? "a tool each" : "a catalog"}`,
    ...Object.entries(changes ?? {})
      .filter(([, names]) => names.length > 0)
      .map(([kind, names]) => `${kind}: ${formatNames(names)}`),
    ...skipped.map(({ operation, reason }) => `skipped ${operation}: ${reason}`),
    ...goneOverrides.map((name) => `overrides.ts names ${name}, which is no operation now`),
  ];
  const text = stripControlCharacters(indentText(lines.join("\n")).trimStart());
  return { text, isWarning: skipped.length + goneOverrides.length > 0, fields: { api } };
}

function formatNames(names: string[]): string {
  const more = names.length - MAX_LISTED_NAMES;
  return formatList(more > 0 ? [...names.slice(0, MAX_LISTED_NAMES), `${more} more`] : names);
}

const CURRENT_USER_PATH = /\/(me|user|whoami|self|myself|account|profile)\/?$/i;

/** The credential to set, and the operation that shows most simply that it works. */
export function getNextSteps(
  operations: Operation[],
  variables: Setting[],
  serverId: string,
): NextSteps {
  const costs = operations.map(estimateCost);
  const minCost = costs.reduce((a, b) => Math.min(a, b), Infinity);
  const operation = operations[costs.indexOf(minCost)];
  const candidates = operation?.security.length ? [operation] : operations;
  const [credentials = []] = sortCredentials(candidates.flatMap(({ security }) => security));
  const names = credentials.flatMap((credential) => credential.variables);
  const lines = variables
    .filter(({ name }) => names.includes(name))
    .map(({ name, description }) => `\n  ${name}: ${description}.`);
  const text = `To sign in to the API, set ${formatList(names)} in .env:${lines.join("")}`;
  const setUp = names.length > 0 ? text : undefined;
  if (!operation) return { setUp };
  const { name, method, path } = operation;
  // Nobody should be told to try a write.
  const verb = READ_METHODS.includes(method) ? "Run" : "Describe";
  const toTry = stripControlCharacters(`Ask "${verb} ${name} of ${serverId}" (${method} ${path})`);
  return { setUp, toTry };
}

function estimateCost({ method, path, summary, schema }: Operation): number {
  const costs = [
    method === "GET" ? 0 : 1000,
    // Some APIs change things on a GET.
    /log_?(in|out)|sign_?(in|out)|delete|reset|token|admin/i.test(path) ? 200 : 0,
    summary.startsWith("Deprecated.") ? 100 : 0,
    (schema.required?.length ?? 0) * 50,
    CURRENT_USER_PATH.test(path) ? 0 : 20,
    path.split("/").length,
  ];
  return costs.reduce((sum, cost) => sum + cost);
}
