import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { up } from "empathic/walk";
import { CliError, createWriteError } from "../util/errors.ts";
import { lstatIfExists, resolveSymlinks } from "./read.ts";

// The libraries for atomic writes ignore a short write, so on a full disk they truncate the file.

const TEMP_SUFFIX = ".create-mcp-server";
/** Of a new project file. It replaces no data, so its temporary file needs no fsync. */
const DEFAULT_MODE = 0o666;

export interface FileWrite {
  path: string;
  /** Undefined deletes the file. */
  text: string | undefined;
  /** The content that the file must still have. Undefined means that it must not exist. */
  before?: string;
  /** Permissions for a new file that another program may read at any moment. */
  mode?: number;
  /** Gives the file mode 0600, even if it exists. */
  isPrivate?: boolean;
}

/** Throws if replacing `path` by a rename would fail, or lose its links or ownership. */
export function assertReplaceable(path: string): void {
  const throwUnwritable = (cause: string, hint: string): never => {
    throw new CliError("file-system", `${path} ${cause}, so it was not changed.`, hint);
  };
  const { nlink, mode, uid, gid } = statSync(path);
  const user = process.geteuid?.() ?? 0;
  if ((mode & 0o222) === 0 || !isWritable(path))
    throwUnwritable("is read-only", "Make it writable and try again.");
  if (!isWritable(dirname(realpathSync(path))))
    throwUnwritable("is in a read-only directory", "Make the directory writable and try again.");
  if (nlink > 1)
    throwUnwritable(
      "has a hard link, which a safe write would split",
      "Use a symbolic link instead.",
    );
  if (user !== 0 && (uid !== user || !process.getgroups?.().includes(gid)))
    throwUnwritable(
      "has an owner or group that a safe write would change",
      "Run this as its owner.",
    );
}

/** Whether the content of `path` is `text`. An undefined `text` matches only a missing file. */
export function hasContent(path: string, text: string | undefined): boolean {
  if (text === undefined) return !lstatIfExists(path);
  const expected = Buffer.from(text);
  const stats = lstatIfExists(path) && statSync(path, { throwIfNoEntry: false });
  return stats?.size === expected.length && stats.isFile() && readFileSync(path).equals(expected);
}

/** Whether `path` names a temporary file of `writeFiles`, which a killed process can leave behind. */
export function isDraftPath(path: string): boolean {
  return path.endsWith(`${TEMP_SUFFIX}-old`) || path.endsWith(`${TEMP_SUFFIX}-new`);
}

/**
 * Writes all the files or none. Everything that needs disk space happens first, in temporary files.
 * Those are then renamed in the order of `writes`, each only if its target still equals `before`.
 */
export function writeFiles(writes: readonly FileWrite[]): void {
  const undo: (() => void)[] = [];
  const renames: (FileWrite & { tempPath?: string; backup?: string })[] = [];
  const createTempFile = (target: string, suffix: string, text: string, mode?: number): string => {
    // The name is fixed, so that the next run replaces what a killed one left.
    const tempPath = `${target}${TEMP_SUFFIX}-${suffix}`;
    undo.push(() => rmSync(tempPath));
    writeTempFile(tempPath, text, target, mode);
    return tempPath;
  };

  let current = "";
  try {
    for (const write of writes) {
      const { path, text, before, mode } = write;
      const forcedMode = write.isPrivate ? 0o600 : undefined;
      current = path;
      if (text === undefined) renames.push({ ...write, backup: `${path}${TEMP_SUFFIX}-old` });
      else if (before === undefined) {
        undo.push(
          ...createDirectories(dirname(path)).map((directory) => () => rmdirSync(directory)),
        );
        renames.push({
          ...write,
          tempPath: createTempFile(path, "new", text, forcedMode ?? mode ?? DEFAULT_MODE),
        });
      } else {
        const target = resolveSymlinks(path);
        const backup = writes.length > 1 ? createTempFile(target, "old", before) : undefined;
        renames.push({
          ...write,
          path: target,
          backup,
          tempPath: createTempFile(target, "new", text, forcedMode),
        });
      }
    }
    for (const { path, text, before, tempPath, backup } of renames) {
      current = path;
      if (!hasContent(path, before)) {
        // A concurrent run may have made the same change.
        if (hasContent(path, text)) continue;
        const message = `${path} changed after this command read it, so nothing was written.`;
        throw new CliError("conflict", message, "Run the command again.");
      }
      if (tempPath) renameSync(tempPath, path);
      else if (backup) renameSync(path, backup);
      undo.push(() => {
        if (!hasContent(path, text)) return;
        if (backup) renameSync(backup, path);
        else rmSync(path);
      });
    }
  } catch (error) {
    for (const step of undo.reverse()) tryAction(step);
    throw error instanceof CliError ? error : createWriteError(current, error);
  }
  for (const { path, text, tempPath, backup } of renames) {
    for (const file of [tempPath, backup]) if (file) rmSync(file, { force: true });
    if (text === undefined) removeEmptyDirectories(dirname(path));
  }
}

function removeEmptyDirectories(directory: string): void {
  const isRemoved = directory !== process.cwd() && tryAction(() => rmdirSync(directory));
  if (isRemoved) removeEmptyDirectories(dirname(directory));
}

function writeTempFile(tempPath: string, text: string, target: string, mode?: number): void {
  rmSync(tempPath, { force: true });
  writeFileSync(tempPath, text, { flag: "wx", flush: mode !== DEFAULT_MODE, mode: mode ?? 0o600 });
  const original = statSync(target, { throwIfNoEntry: false });
  if (!original) return;
  const { uid, gid } = statSync(tempPath);
  if (uid !== original.uid || gid !== original.gid) chownSync(tempPath, original.uid, original.gid);
  chmodSync(tempPath, mode ?? original.mode);
}

/** Returns the directories that it created, outermost first. */
function createDirectories(directory: string): string[] {
  if (existsSync(directory)) return [];
  const missing = up(directory).filter((path) => !existsSync(path));
  mkdirSync(directory, { recursive: true });
  return missing.reverse();
}

function isWritable(path: string): boolean {
  return tryAction(() => accessSync(path, constants.W_OK));
}

function tryAction(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
