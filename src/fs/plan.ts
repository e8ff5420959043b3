import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { up } from "empathic/walk";
import { CliError } from "../util/errors.ts";
import { detectLineEnding, indentText } from "../util/text.ts";
import { assertPortableName } from "./paths.ts";
import { lstatIfExists, readText } from "./read.ts";
import { assertReplaceable, hasContent, writeFiles } from "./write.ts";

export interface Change {
  path: string;
  action: "create" | "update" | "delete";
}

interface StagedFile {
  before: string | undefined;
  after: string | undefined;
  /** Permissions, if the file is new. */
  mode?: number;
  isPrivate?: boolean;
  /** The permissions that a deleted file had, for a rollback. */
  deletedMode?: number;
}

const BACKUP_SUFFIX = ".orig";
/** A backup exists before its source is replaced, and a module is deleted after its imports. */
const COMMIT_ORDER: Change["action"][] = ["create", "update", "delete"];

/** File changes held in memory until all of them are known to be safe. Paths are absolute. */
export class Plan {
  readonly #files = new Map<string, StagedFile>();
  readonly #conflicts = new Set<string>();
  readonly #scanned = new Map<string, string>();
  #committed: string[] = [];
  #journalPath?: string;

  /** The file as it will be once the plan is committed. */
  read(path: string): string | undefined {
    return this.#getStagedFile(path).after;
  }

  /** The text on disk, without validation. A later `write` is checked against this version. */
  scan(path: string): string {
    return this.#scanned.getOrInsertComputed(path, () => readFileSync(path, "utf8"));
  }

  /** Stages a new file. An existing file at `path` or at a parent directory is a conflict. */
  create(path: string, text: string): void {
    assertPortableName(basename(path));
    const nearest = up(path).find((candidate) => lstatIfExists(candidate)) ?? path;
    const isDirectory = statSync(nearest, { throwIfNoEntry: false })?.isDirectory();
    if (nearest === path || !isDirectory) this.#conflicts.add(nearest);
    else if (this.#files.get(path)?.after !== undefined) this.#conflicts.add(path);
    this.#files.set(path, { before: undefined, after: text });
  }

  /** Stages new content, derived from `read`, for a file that may exist. */
  write(path: string, text: string, mode?: number): void {
    const file = this.#getStagedFile(path);
    if (file.before !== undefined && file.before !== text) assertReplaceable(path);
    Object.assign(file, { after: text, mode });
  }

  /** Stages content with a secret. The file gets mode 0600, even if it exists. */
  writePrivate(path: string, text: string): void {
    this.write(path, text, 0o600);
    this.#getStagedFile(path).isPrivate = true;
  }

  remove(path: string): void {
    const deletedMode = statSync(path, { throwIfNoEntry: false })?.mode;
    Object.assign(this.#getStagedFile(path), { after: undefined, deletedMode });
  }

  /** Stages a copy of the original file as `<path>.orig`, unless an interrupted run wrote it. */
  backUp(path: string): void {
    const text = this.readOriginal(path) ?? "";
    if (!hasContent(path + BACKUP_SUFFIX, text)) this.create(path + BACKUP_SUFFIX, text);
  }

  /** The file as it was before the plan. */
  readOriginal(path: string): string | undefined {
    return this.#getStagedFile(path).before;
  }

  /** Stages `text` at the end of a file, in that file's line endings. */
  append(path: string, text: string): void {
    const current = this.read(path) ?? "";
    const added = current === "" || current.endsWith("\n") ? text : `\n${text}`;
    this.write(path, current + added.replaceAll("\n", detectLineEnding(current)));
  }

  /** Appends the lines that a list such as .gitignore lacks. */
  addLines(path: string, lines: readonly string[]): void {
    const present = (this.read(path) ?? "").split("\n").map((line) => line.trim());
    const missing = lines.filter((line) => !present.includes(line));
    if (missing.length > 0) this.append(path, `${missing.join("\n")}\n`);
  }

  get changes(): Change[] {
    return this.#listChanged().map(([path, { before, after }]) => {
      if (after === undefined) return { path, action: "delete" };
      return { path, action: before === undefined ? "create" : "update" };
    });
  }

  /** The changed files that another program may be writing too. */
  get shared(): string[] {
    return this.#listChanged()
      .filter(([, { before, mode }]) => before !== undefined || mode !== undefined)
      .map(([path]) => path);
  }

  /** Whether every file that the plan has read is unchanged on disk. */
  isCurrent(): boolean {
    return [...this.#files].every(([path, { before }]) => hasContent(path, before));
  }

  assertNoConflicts(hint: string): void {
    if (this.#conflicts.size === 0) return;
    const paths = indentText([...this.#conflicts].join("\n"));
    throw new CliError("conflict", `Nothing was written, as these already exist:\n${paths}`, hint);
  }

  /**
   * Writes every change, or undoes what it wrote and throws. It throws if a file to be written has
   * changed since it was read. `journalPath` is written first, and restored only if all else is.
   */
  commit(journalPath?: string): void {
    this.assertNoConflicts("Move or delete them.");
    const getRank = ({ path, action }: Change): number =>
      path === journalPath ? -1 : COMMIT_ORDER.indexOf(action);
    const paths = this.changes.sort((a, b) => getRank(a) - getRank(b)).map(({ path }) => path);
    writeFiles(
      paths.map((path) => {
        const { before, after, mode, isPrivate } = this.#getStagedFile(path);
        return { path, text: after, before, mode, isPrivate };
      }),
    );
    this.#committed = paths;
    this.#journalPath = journalPath;
  }

  /** Counts the current content of `path`, which a child process wrote, as part of the commit. */
  adopt(path: string): void {
    this.#getStagedFile(path).after = readText(path);
    if (!this.#committed.includes(path)) this.#committed.push(path);
  }

  /** Restores each file that still has the committed content. Returns the paths of the others. */
  rollBack(): string[] {
    const kept: string[] = [];
    for (const path of this.#committed.toReversed()) {
      const { before, after, deletedMode } = this.#getStagedFile(path);
      try {
        if (hasContent(path, before)) continue;
        if (path === this.#journalPath && kept.length > 0 && hasContent(path, after)) continue;
        // The backup of a file that was not restored is the only copy of the original.
        if (kept.some((source) => source + BACKUP_SUFFIX === path)) kept.push(path);
        else writeFiles([{ path, text: before, before: after, mode: deletedMode }]);
      } catch {
        kept.push(path);
      }
    }
    return kept;
  }

  #getStagedFile(path: string): StagedFile {
    let file = this.#files.get(path);
    if (!file) {
      const onDisk = readText(path);
      const text = this.#scanned.get(path) ?? onDisk;
      file = { before: text, after: text };
      this.#files.set(path, file);
    }
    return file;
  }

  #listChanged(): [string, StagedFile][] {
    return [...this.#files].filter(([, { before, after }]) => before !== after);
  }
}
