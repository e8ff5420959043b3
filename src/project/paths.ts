import { readdirSync } from "node:fs";
import { join } from "node:path";

const SKIPPED_DIRECTORIES = ["node_modules", ".git"];

/** Every path under `directory`. `fs.globSync` cannot do this, as `**` skips hidden directories. */
export function listProjectPaths(directory: string): string[] {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name);
    const isTraversed = entry.isDirectory() && !SKIPPED_DIRECTORIES.includes(entry.name);
    return isTraversed ? [path, ...listProjectPaths(path)] : [path];
  });
}
