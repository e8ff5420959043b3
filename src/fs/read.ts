import { existsSync, lstatSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { join, relative } from "node:path";
import { up } from "empathic/walk";
import { CliError, getErrorCode } from "../util/errors.ts";

const MAX_FILE_MEGABYTES = 100;

/** Also tolerates ENOTDIR, which `throwIfNoEntry` does not cover. */
export function lstatIfExists(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (getErrorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The real path of a file that need not exist yet. */
export function resolveSymlinks(path: string): string {
  const existing = up(path).find((candidate) => existsSync(candidate)) ?? path;
  return join(realpathSync(existing), relative(existing, path));
}

/** A user's text file with its BOM kept, or undefined when there is none. */
export function readText(path: string): string | undefined {
  if (!lstatIfExists(path)) return undefined;
  const throwUnreadable = (cause: string, hint: string): never => {
    throw new CliError("unreadable-file", `${path} ${cause}.`, hint);
  };
  const stats =
    statSync(path, { throwIfNoEntry: false }) ??
    throwUnreadable("is a link to a file that does not exist", "Repair or remove the link.");
  if (!stats.isFile())
    throwUnreadable("is not a regular file", "Check that this is the right path.");
  if (stats.size > MAX_FILE_MEGABYTES * 2 ** 20) {
    throwUnreadable(
      `exceeds the limit of ${MAX_FILE_MEGABYTES} MB`,
      "Check that this is the right file.",
    );
  }
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return throwUnreadable(
      "is not UTF-8 text",
      "Save it as UTF-8 (not UTF-16 or ANSI) and try again.",
    );
  }
}
