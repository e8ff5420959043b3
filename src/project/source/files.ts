import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

export const CODE_FILE = /\.[cm]?[jt]s$/;
const TYPESCRIPT_FILE = /\.m?ts$/;
const NOT_CODE = /^(\..*|node_modules|dist|build|out|coverage)$/;
const TESTS = /^(tests?|__tests__|.*\.(test|spec|d)\.[cm]?[jt]s)$/;

const isNotSource = (name: string): boolean => NOT_CODE.test(name) || TESTS.test(name);

export const isCodeFile = (path: string): boolean => CODE_FILE.test(path);

/** Lists the files that match `pattern`, except tests, build output and nested packages. */
export function listSourceFiles(
  directory: string,
  pattern = TYPESCRIPT_FILE,
  isExcluded = isNotSource,
): string[] {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name);
    if (isExcluded(entry.name)) return [];
    if (!entry.isDirectory()) return entry.isFile() && pattern.test(entry.name) ? path : [];
    return existsSync(join(path, "package.json")) ? [] : listSourceFiles(path, pattern, isExcluded);
  });
}

/** Like `listSourceFiles`, but includes tests and JavaScript. */
export function listCodeFiles(directory: string): string[] {
  return listSourceFiles(directory, CODE_FILE, (name) => NOT_CODE.test(name));
}

/** Whether `listSourceFiles` would list this project-relative path, which need not exist yet. */
export function isSourcePath(path: string): boolean {
  return TYPESCRIPT_FILE.test(path) && !path.split(/[\\/]/).some(isNotSource);
}
