import type { Plan } from "../fs/plan.ts";
import { CliError } from "../util/errors.ts";
import type { JsonObject, KeyPath } from "../util/json.ts";
import { exceedsDepth, getValueAt, isDeepEqual, isJsonObject, MAX_DEPTH } from "../util/json.ts";
import { type Format, FormatError } from "./format.ts";

/** A config file that is read from a `Plan`, and whose edits are verified and staged in it. */
export class Document {
  readonly path: string;
  readonly exists: boolean;
  data: JsonObject;
  readonly #plan: Plan;
  readonly #format: Format;
  #text: string;

  constructor(plan: Plan, path: string, format: Format, text = plan.read(path)) {
    this.path = path;
    this.exists = text !== undefined;
    this.#plan = plan;
    this.#format = format;
    this.#text = text ?? "";
    // Most files that a client may read are missing, and a parser's first run takes milliseconds.
    this.data = text ? this.#translateErrors(() => format.parse(text)) : {};
    if (exceedsDepth(this.data, MAX_DEPTH)) throw this.#createDepthError();
  }

  /** Stages `value` at `key`; undefined removes it. `mode` applies if the file is new. */
  set(key: KeyPath, value: unknown, mode?: number): void {
    if (isDeepEqual(getValueAt(this.data, key), value)) return;
    const text = this.#editText(key, value);
    const data = this.#tryParse(text);
    const isExact =
      data &&
      isDeepEqual(getValueAt(data, key), value) &&
      isDeepEqual(omitPath(data, key), omitPath(this.data, key));
    if (!isExact) {
      const cause = `: "${key.join(".")}" cannot be edited without changing other values`;
      throw this.#createError(cause, "Edit it manually.");
    }
    this.#text = text;
    this.data = data;
    this.#plan.write(this.path, text, mode);
  }

  /** Like `set`, but comments that the edit would delete are moved above the value. */
  replace(key: KeyPath, value: unknown): void {
    const getCommentLength = (text: string): number =>
      this.#format.hoistComments(text, key).length - text.length;
    const edited = value !== undefined && this.#editText(key, value);
    if (!edited || getCommentLength(edited) < getCommentLength(this.#text))
      this.#text = this.#format.hoistComments(this.#text, key);
    this.set(key, value);
  }

  #editText(key: KeyPath, value: unknown): string {
    return this.#translateErrors(() => this.#format.edit(this.#text, key, value));
  }

  #tryParse(text: string): JsonObject | undefined {
    try {
      return this.#format.parse(text);
    } catch {
      return undefined;
    }
  }

  #translateErrors<Result>(action: () => Result): Result {
    try {
      return action();
    } catch (error) {
      // The parsers are recursive, so extreme nesting overflows the stack.
      if (error instanceof RangeError) throw this.#createDepthError();
      if (!(error instanceof FormatError)) throw error;
      const cause = `, line ${error.line}: ${error.message}`;
      throw this.#createError(cause, "Fix that line and try again.");
    }
  }

  #createDepthError(): CliError {
    const cause = ` is nested too deeply: the limit is ${MAX_DEPTH} levels`;
    return this.#createError(cause, "Remove the nested value and try again.");
  }

  #createError(cause: string, fix: string): CliError {
    const hint = `The file was not modified. ${fix}`;
    return new CliError("unreadable-file", `${this.path}${cause}.`, hint);
  }
}

/** `data` without the value at the path, and without the parent objects that become empty. */
function omitPath(data: JsonObject, [first, ...rest]: KeyPath): JsonObject {
  if (first === undefined) return {};
  const { [first]: child, ...others } = data;
  const remainder = isJsonObject(child) ? omitPath(child, rest) : {};
  return Object.keys(remainder).length > 0 ? { ...others, [first]: remainder } : others;
}
