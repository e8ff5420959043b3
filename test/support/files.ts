import { join, relative } from "node:path";
import fs from "fs-extra";

/** Maps each path under `root` to its text, excluding node_modules, dist and .git. */
export function readDirectoryTree(root, directory = root) {
  const entries = fs
    .readdirSync(directory, { withFileTypes: true })
    .filter(({ name }) => !["node_modules", "dist", ".git"].includes(name))
    .flatMap((entry) => {
      const path = join(directory, entry.name);
      const key = relative(root, path).replaceAll("\\", "/");
      if (!entry.isDirectory()) return [[key, fs.readFileSync(path, "utf8")]];
      return [[`${key}/`, ""], ...Object.entries(readDirectoryTree(root, path))];
    });
  return Object.fromEntries(entries);
}
