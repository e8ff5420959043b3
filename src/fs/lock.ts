import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fs from "fs-extra";
import { CliError, createWriteError, getErrorCode } from "../util/errors.ts";
import { Plan } from "./plan.ts";
import { lstatIfExists, resolveSymlinks } from "./read.ts";

const RETRY_MS = 25;
const STALE_MS = 10_000;
/** The error codes of a lost race for the lock. Windows reports EPERM. */
const CONTENTION_CODES = ["ENOENT", "ENOTEMPTY", "EEXIST", "EPERM"];

/** Commits what `stage` plans, and plans again if a file changed before its lock was acquired. */
export async function editUnderLock<Result>(
  stage: (plan: Plan) => Result,
  shouldCommit: (result: Result) => boolean = () => true,
): Promise<Result> {
  const createPlan = (): { plan: Plan; result: Result; locks: string[] } => {
    const plan = new Plan();
    const result = stage(plan);
    // A client locks the path that it uses, and another CLI process may use the symlink's target.
    const names = plan.shared.flatMap((path) => [
      // Resolving the directory keeps one lock from being acquired twice by two paths.
      join(resolveSymlinks(dirname(path)), basename(path)),
      resolveSymlinks(path),
    ]);
    return { plan, result, locks: [...new Set(names)].sort() };
  };
  let edit = createPlan();
  while (shouldCommit(edit.result)) {
    const held = edit.locks;
    const isDone = await withLocks(held, () => {
      if (!edit.plan.isCurrent()) edit = createPlan();
      if (edit.locks.some((lock) => !held.includes(lock))) return false;
      if (shouldCommit(edit.result)) edit.plan.commit();
      return true;
    });
    if (isDone) break;
  }
  return edit.result;
}

function withLocks<Result>([file, ...rest]: string[], action: () => Result): Promise<Result> {
  if (file === undefined) return Promise.resolve(action());
  return withLock(file, { minutes: 1 }, () => withLocks(rest, action));
}

/**
 * Runs `action` under the lock of `file`. No library implements this protocol, which Cline uses:
 * `FILE.lock` is a directory that contains its owner's token, and is created by a rename.
 */
export async function withLock<Result>(
  file: string,
  wait: { minutes: number; signal?: AbortSignal },
  action: () => Promise<Result>,
): Promise<Result> {
  const token = `${process.pid}.${Date.now()}.${Math.random().toString(36).slice(2)}`;
  const lock = `${file}.lock`;
  const deadline = Date.now() + wait.minutes * 60_000;
  while (!tryToLock(file, token)) {
    if (wait.signal?.aborted)
      throw new CliError("cancelled", "Nothing was written.", "Run the command again.");
    if (Date.now() > deadline) {
      const hint = `If no other program is using it, delete ${lock} and try again.`;
      throw new CliError("locked", `${file} stayed locked for ${wait.minutes} min.`, hint);
    }
    await sleep(RETRY_MS);
  }
  const touch = (): void => fs.utimesSync(lock, new Date(), new Date());
  const heartbeat = setInterval(() => ignoreContention(touch), STALE_MS / 5);
  try {
    return await action();
  } finally {
    clearInterval(heartbeat);
    releaseLock(lock, [`owner.${token}`]);
  }
}

function tryToLock(file: string, token: string): boolean {
  const lock = `${file}.lock`;
  // Checking first also respects a lock that is an empty directory, which a rename would replace.
  if (lstatIfExists(lock)) {
    ignoreContention(() => {
      const owners = fs.readdirSync(lock);
      const age = Date.now() - (lstatIfExists(lock)?.mtimeMs ?? Date.now());
      if (age >= STALE_MS) releaseLock(lock, owners);
    });
    return false;
  }
  const staging = `${lock}.tmp.${token}`;
  try {
    fs.outputFileSync(join(staging, `owner.${token}`), token);
    return ignoreContention(() => fs.renameSync(staging, lock));
  } catch (error) {
    throw createWriteError(file, error);
  } finally {
    fs.removeSync(staging);
  }
}

/** Removes only the named owners, so a lock that another process has acquired meanwhile stays. */
function releaseLock(lock: string, owners: string[]): void {
  for (const owner of owners) fs.removeSync(join(lock, owner));
  ignoreContention(() => fs.rmdirSync(lock));
}

function ignoreContention(action: () => void): boolean {
  try {
    action();
    return true;
  } catch (error) {
    if (CONTENTION_CODES.includes(getErrorCode(error) ?? "")) return false;
    throw error;
  }
}
