import { join } from "node:path";
import { version } from "../../package.json";
import { Document } from "../formats/document.ts";
import { jsonc } from "../formats/json.ts";
import type { Plan } from "../fs/plan.ts";
import { CliError } from "../util/errors.ts";
import {
  getObjectAt,
  getValueAt,
  isDeepEqual,
  isJsonObject,
  isStringArray,
  type JsonObject,
  type KeyPath,
} from "../util/json.ts";

/** Its format is in docs/upkeep.md. */
export const RECORD_FILE = ".create-mcp-server.json";
export const CURRENT_RELEASE: string = version;

type RecordOwner = { plan: Plan; root: string };

/** An upgrade that has not been built and checked yet. */
export interface UnfinishedUpgrade {
  from: string;
  /** The manual steps, as some cannot be derived again from the upgraded files. */
  steps: string[];
}

export function openRecord({ plan, root }: RecordOwner): Document {
  return new Document(plan, join(root, RECORD_FILE), jsonc);
}

/** Whether `create` generated the project, as opposed to `add` only extending it. */
export function isScaffolded(project: RecordOwner): boolean {
  return openRecord(project).data.scaffolded === true;
}

export function getRelease(project: RecordOwner, key: KeyPath = ["release"]): string | undefined {
  const { data, path } = openRecord(project);
  const value = getValueAt(data, key);
  if (value === undefined || (typeof value === "string" && /^\d+\.\d+\.\d+$/.test(value)))
    return value;
  const hint = "Restore it from version control, or delete that line.";
  throw new CliError("unreadable-file", `"${key.join(".")}" in ${path} is not a version.`, hint);
}

export function isOlderVersion(a: string, b: string): boolean {
  return a.localeCompare(b, "en", { numeric: true }) < 0;
}

export function getUnfinishedUpgrade(project: RecordOwner): UnfinishedUpgrade | undefined {
  const from = getRelease(project, ["unfinishedUpgrade", "from"]);
  if (!from) return undefined;
  return { from, steps: getRecordedList(project, ["unfinishedUpgrade", "steps"]) };
}

/** `addons` maps ids to options, `generated` paths to releases, and `files` paths to fingerprints. */
type MapField = "addons" | "generated" | "files";

export function getRecordedMap(project: RecordOwner, field: MapField): JsonObject {
  return getObjectAt(openRecord(project).data, [field]);
}

/** Merges `entries` into the map, sorted by key. An undefined value deletes its key. */
export function updateRecordedMap(project: RecordOwner, field: MapField, entries: object): void {
  const merged = sortKeys({ ...getRecordedMap(project, field), ...entries });
  setRecordedValue(project, [field], JSON.parse(JSON.stringify(merged)));
}

export function sortKeys(data: object): JsonObject {
  return Object.fromEntries(Object.entries(data).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** False for the files that several templates and the user share, such as package.json. */
export function isWholeFile(path: string): boolean {
  return !/^(package\.json|(README|AGENTS)\.md|\.env\.example|\.\w+ignore)$/.test(path);
}

/** Records that the files at these template paths come from the current templates. */
export function recordGeneratedFiles(project: RecordOwner, paths: Iterable<string>): void {
  const entries = [...paths].filter(isWholeFile).map((path) => [path, CURRENT_RELEASE]);
  updateRecordedMap(project, "generated", Object.fromEntries(entries));
}

export function getRecordedList(project: RecordOwner, key: KeyPath): string[] {
  const list = getValueAt(openRecord(project).data, key);
  return isStringArray(list) ? list : [];
}

/** An empty `value` deletes `key`, and each parent object that this leaves empty. */
export function setRecordedValue(project: RecordOwner, key: KeyPath, value: unknown): void {
  const record = openRecord(project);
  // `set` merges an object into the existing one, which would not keep the order of its keys.
  if (isJsonObject(value) && JSON.stringify(value) !== JSON.stringify(getValueAt(record.data, key)))
    record.set(key, null);
  record.set(key, isDeepEqual(value, {}) || isDeepEqual(value, []) ? undefined : value);
  const parent = key.slice(0, -1);
  if (parent.length > 0) setRecordedValue(project, parent, getValueAt(record.data, parent));
}
