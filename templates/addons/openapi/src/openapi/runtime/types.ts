/** The shape of operations.json. */
export interface Api {
  operations: Operation[];
}

export interface Operation {
  name: string;
  /** The operationId, if it differs from `name`. */
  id?: string;
  method: string;
  path: string;
  summary: string;
  description?: string;
  tags: string[];
  server?: string;
  accept?: string;
  /** Alternative sets of credentials. One complete set is required. */
  security: Credential[][];
  parameters: Parameter[];
  body?: Body;
  /** Validates the arguments. */
  schema: Schema;
  /** `schema` in the subset of JSON Schema that every model provider accepts. */
  advertised?: Schema;
}

export type JsonObject = Record<string, unknown>;

/** The keywords of JSON Schema that the runtime reads. */
export interface Schema {
  type?: string | string[];
  format?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | false;
  items?: Schema;
  prefixItems?: Schema[];
  anyOf?: Schema[];
  enum?: unknown[];
}

/** OpenAPI's serialization options, with the additional style "json". */
export interface Style {
  style?: string;
  explode?: boolean;
  allowReserved?: boolean;
  /** The media type of a multipart field. */
  contentType?: string;
  /** The style of each field, for a parameter that is the entire query string. */
  styles?: Record<string, Style>;
}

export interface Parameter extends Style {
  name: string;
  in: "path" | "query" | "header" | "cookie";
  /** The tool argument's name, if `name` is a duplicate or is invalid for model providers. */
  argument?: string;
}

export interface Body {
  format: "json" | "form" | "multipart" | "text" | "raw";
  contentType: string;
  styles?: Record<string, Style>;
  /** The multipart fields that are files. */
  files?: string[];
}

export type Credential = {
  variables: string[];
  /** If several credentials are set, the one with the lowest rank is used. Default: 0. */
  rank?: number;
} & (
  | { kind: "bearer" | "basic" }
  | { kind: "key"; in: "header" | "query" | "cookie"; name: string; prefix?: string }
  | { kind: "client"; tokenUrl: string; scope?: string }
);
