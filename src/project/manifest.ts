import { join } from "node:path";
import { Document } from "../formats/document.ts";
import { jsonc } from "../formats/json.ts";
import { Plan } from "../fs/plan.ts";
import { getObjectAt, getValueAt, isStringArray, type JsonObject } from "../util/json.ts";

type StringRecord = Record<string, string>;

/** The fields of package.json that the CLI reads. A field of the wrong type counts as missing. */
export interface Manifest {
  name?: string;
  version?: string;
  description?: string;
  mcpName?: string;
  main?: string;
  files?: string[];
  workspaces?: string[];
  bin: StringRecord;
  engines: StringRecord;
  scripts: StringRecord;
  dependencies: StringRecord;
  devDependencies: StringRecord;
}

export function toManifest(data: JsonObject): Manifest {
  const asString = (value: unknown): string | undefined =>
    typeof value === "string" ? value : undefined;
  const asArray = (value: unknown): string[] | undefined =>
    isStringArray(value) ? value : undefined;
  const getRecord = (field: string): StringRecord =>
    Object.fromEntries(
      Object.entries(getObjectAt(data, [field])).filter(([, value]) => typeof value === "string"),
    ) as StringRecord;
  return {
    name: asString(data.name),
    version: asString(data.version),
    description: asString(data.description),
    mcpName: asString(data.mcpName),
    main: asString(data.main),
    files: asArray(data.files),
    workspaces: asArray(getValueAt(data, ["workspaces", "packages"]) ?? data.workspaces),
    bin: typeof data.bin === "string" ? { [String(data.name)]: data.bin } : getRecord("bin"),
    engines: getRecord("engines"),
    scripts: getRecord("scripts"),
    dependencies: getRecord("dependencies"),
    devDependencies: getRecord("devDependencies"),
  };
}

/** Opens package.json for edits that preserve its formatting. */
export function openManifest(plan: Plan, root: string): Document {
  return new Document(plan, join(root, "package.json"), jsonc);
}

export function readManifest(root: string, plan = new Plan()): Manifest {
  return toManifest(openManifest(plan, root).data);
}

export function getAllDependencies({ dependencies, devDependencies }: Manifest): StringRecord {
  return { ...devDependencies, ...dependencies };
}
