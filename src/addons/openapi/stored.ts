import type { Setting } from "../../project/settings.ts";
import { getName, getStringValue, listNodes } from "../../project/source/parse.ts";
import type { RegisteredName, StagedProject } from "../../project/staged-project.ts";
import {
  getObjectAt,
  isJsonObject,
  isStringArray,
  type JsonObject,
  parseJson,
} from "../../util/json.ts";
import { modes, type Selection } from "./converter/model.ts";

// What a project stores about its API. The user may have edited any of it.

export const OPERATIONS_FILE = "src/openapi/operations.json";
export const SETTINGS_FILE = "src/openapi/settings.json";
export const TYPES_FILE = "src/openapi/arguments.d.ts";
export const OVERRIDES_FILE = "src/openapi/overrides.ts";

export function readData(project: StagedProject, file: string): JsonObject {
  return getObjectAt(parseJson(project.read(file)?.trim() ?? ""), []);
}

export function readStoredOperations(project: StagedProject): JsonObject[] {
  return [readData(project, OPERATIONS_FILE).operations].flat().filter(isJsonObject);
}

/** One operation a line, so that its diffs are readable. */
export function writeOperations(project: StagedProject, operations: object[]): void {
  const lines = operations.map((operation) => JSON.stringify(operation)).join(",\n");
  project.plan.write(project.resolvePath(OPERATIONS_FILE), `{"operations": [\n${lines}\n]}\n`);
}

export function writeSettings(project: StagedProject, settings: object): void {
  project.plan.write(project.resolvePath(SETTINGS_FILE), `${JSON.stringify(settings, null, 2)}\n`);
}

export function readStoredSettings(project: StagedProject): Setting[] {
  const { variables } = readData(project, SETTINGS_FILE);
  return [variables].flat().filter((variable): variable is Setting => isJsonObject(variable));
}

/** A catalog's own tools are in its source. The names that the data and the overrides add are here. */
export function listStoredTools(project: StagedProject): RegisteredName[] {
  const nodes = listNodes(project.read(OVERRIDES_FILE) ?? "", /rename|asTool/);
  const properties = nodes.filter((node) => node.type === "ObjectProperty");
  const keys = new Set(properties.map(({ key }) => getName(key)));
  const renames = properties.filter(({ key }) => getName(key) === "rename");
  const isCatalog = readData(project, SETTINGS_FILE).mode !== "tools";
  // In a catalog, any operation that has an override may have `asTool`.
  const operations = isCatalog && !keys.has("asTool") ? [] : readStoredOperations(project);
  const names = operations.map(({ name }) => String(name)).filter((n) => !isCatalog || keys.has(n));
  const newNames = renames.flatMap(({ value }) => getStringValue(value) ?? []);
  return [
    ...names.map((name) => ({ name, file: project.resolvePath(OPERATIONS_FILE) })),
    ...newNames.map((name) => ({ name, file: project.resolvePath(OVERRIDES_FILE) })),
  ];
}

export function readStoredSelection(project: StagedProject): Selection | undefined {
  const { selection } = readData(project, SETTINGS_FILE);
  if (!isJsonObject(selection)) return undefined;
  const { tags, operations, exclude, readOnly, mode } = selection;
  return {
    tags: isStringArray(tags) ? tags : [],
    operations: isStringArray(operations) ? operations : [],
    exclude: isStringArray(exclude) ? exclude : [],
    readOnly: readOnly === true,
    mode: modes.find((candidate) => candidate === mode) ?? "auto",
  };
}

/**
 * The operations that the user's overrides name. The file is parsed, and never run. `isComplete`
 * is false if code computes some of the names, which the server then reports at run time.
 */
export function findOverriddenOperations(project: StagedProject): {
  names: string[];
  isComplete: boolean;
} {
  const value = listNodes(project.read(OVERRIDES_FILE) ?? "const overrides = {}", "overrides")
    .filter((node) => node.type === "VariableDeclarator")
    .find(({ id }) => getName(id) === "overrides")?.init;
  const isCast = value?.type === "TSSatisfiesExpression" || value?.type === "TSAsExpression";
  const object = isCast ? value.expression : value;
  if (object?.type !== "ObjectExpression") return { names: [], isComplete: false };
  const names = object.properties
    .filter((property) => property.type === "ObjectProperty")
    .filter(({ key, computed }) => !computed || key.type === "StringLiteral")
    .flatMap(({ key }) => getName(key) ?? []);
  return { names, isComplete: names.length === object.properties.length };
}
