// Stores the templates of a released commit, which `upgrade` merges from.
// Usage: node scripts/record-release.js <commit> [directory]
import { join } from "node:path";
import { execa } from "execa";
import fs from "fs-extra";

const root = join(import.meta.dirname, "..");
const [commit, directory = join(root, "templates/releases")] = process.argv.slice(2);
if (!commit) {
  console.error("Name the commit that was released.");
  process.exit(2);
}
const git = async (...args) =>
  (await execa("git", args, { cwd: root, stripFinalNewline: false })).stdout;

const { version } = JSON.parse(await git("show", `${commit}:package.json`));
const paths = (await git("ls-tree", "-r", "--name-only", `${commit}:templates`))
  .split("\n")
  .filter((path) => path && path !== "lock.json" && !path.startsWith("releases/"));
const templates = {};
for (const path of paths) templates[path] = await git("show", `${commit}:templates/${path}`);
const id = (await git("rev-parse", commit)).trim();
fs.outputJsonSync(join(directory, `${version}.json`), { commit: id, templates }, { spaces: 2 });
