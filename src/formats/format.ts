import type { JsonObject, KeyPath } from "../util/json.ts";

/** A config file syntax. Each method is a pure function of the file's text. */
export interface Format {
  /** Throws a `FormatError` for text that the client's parser would reject. */
  parse(text: string): JsonObject;
  /** Sets the value at `path`, or removes it if `value` is undefined. No other byte changes. */
  edit(text: string, path: KeyPath, value: unknown): string;
  /** Copies the comments inside the value at `path` to just before it, to survive its removal. */
  hoistComments(text: string, path: KeyPath): string;
}

/** The message never quotes the file's values, which may be secrets. */
export class FormatError extends Error {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}
