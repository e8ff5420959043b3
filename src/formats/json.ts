import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { isJsonObject, type JsonObject } from "../util/json.ts";
import { getLineNumber } from "../util/text.ts";
import { type Format, FormatError } from "./format.ts";
import { editJson, hoistComments, type JsonCodec } from "./json-edit.ts";

/** The extensions to strict JSON that a client's parser accepts. */
export interface Dialect {
  comments: boolean;
  trailingCommas: boolean;
  bom: boolean;
  /** For a client that treats escape sequences in the raw text specially. */
  beforeParse?(text: string): string;
  afterPrint?(json: string): string;
}

export const STRICT: Dialect = { comments: false, trailingCommas: false, bom: false };
export const LENIENT: Dialect = { comments: true, trailingCommas: true, bom: true };

export function createJsonFormat(dialect: Dialect): Format {
  const codec: JsonCodec = {
    parse: (text) => parseValue(dialect.beforeParse?.(text) ?? text, dialect),
    print: (value) => dialect.afterPrint?.(JSON.stringify(value)) ?? JSON.stringify(value),
  };
  return {
    parse(text: string): JsonObject {
      if (text.startsWith("\uFEFF") && !dialect.bom)
        throw new FormatError("a byte order mark (BOM) is not allowed by the client", 1);
      const data = codec.parse(text.replace(/^\uFEFF/, " "));
      if (data === undefined) return {};
      if (!isJsonObject(data)) throw new FormatError("the file must contain one JSON object", 1);
      return data;
    },
    hoistComments,
    edit: (text, path, value) => editJson(text, path, value, codec),
  };
}

export const jsonc: Format = createJsonFormat(LENIENT);

function parseValue(text: string, dialect: Dialect): unknown {
  try {
    // Several times faster on large files, which are machine-written and so strict JSON.
    return JSON.parse(text);
  } catch {
    const errors: ParseError[] = [];
    const tree = parseTree(text, errors, {
      disallowComments: !dialect.comments,
      allowTrailingComma: dialect.trailingCommas,
      allowEmptyContent: true,
    });
    const [error] = errors;
    if (!error) return tree && getNodeValue(tree);
    throw new FormatError(describeError(error, text), getLineNumber(text, error.offset));
  }
}

function describeError({ error, offset }: ParseError, text: string): string {
  const code = printParseErrorCode(error);
  if (code === "InvalidCommentToken") return "a comment is not allowed by the client";
  if (text.slice(offset).trim() === "") return "the file ends before its brackets are closed";
  if (/[}\]]/.test(text.charAt(offset)) && text.slice(0, offset).trimEnd().endsWith(","))
    return "a comma before this closing bracket is not allowed by the client";
  return `not valid JSON (${code.replace(/\B[A-Z]/g, " $&").toLowerCase()})`;
}
