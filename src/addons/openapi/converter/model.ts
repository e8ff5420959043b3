import type { JsonObject } from "../../../util/json.ts";

/** The generated runtime defines the types of operations.json, so the two cannot diverge. */
export type {
  Api,
  Body,
  Credential,
  Operation,
  Parameter,
  Schema as StoredSchema,
  Style,
} from "../../../../templates/addons/openapi/src/openapi/runtime/types.ts";

export const modes = ["auto", "tools", "catalog"] as const;
export type Mode = (typeof modes)[number];

/** Which operations to serve, and how. Stored in the project, so that regeneration repeats it. */
export interface Selection {
  tags: string[];
  operations: string[];
  /** Tags, operations and paths with `*`. */
  exclude: string[];
  readOnly: boolean;
  mode: Mode;
}

/** An Operation Object with its position in the description. */
export interface DeclaredOperation {
  method: string;
  path: string;
  pathItem: JsonObject;
  operation: JsonObject;
}

export interface Skipped {
  operation: string;
  reason: string;
}
