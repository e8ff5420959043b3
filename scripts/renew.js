// Locks the newest version in each template's ranges in templates/lock.json, and raises the ranges.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { execa } from "execa";
import fs from "fs-extra";
import semver from "semver";

// Yarn 4 refuses a range whose versions are all under a day old, and many teams set a week.
const MIN_RELEASE_AGE_MS = 7 * 24 * 3600 * 1000;
const templates = join(import.meta.dirname, "..", "templates");
const fragments = readdirSync(templates, { recursive: true })
  .filter((path) => basename(path) === "package.json")
  .map((path) => join(templates, path));
const rangesIn = (path) => ({
  ...fs.readJsonSync(path).dependencies,
  ...fs.readJsonSync(path).devDependencies,
});

// A lockfile lists the optional packages of every platform, whichever one it is made on.
const cwd = mkdtempSync(join(tmpdir(), "renew-"));
fs.writeJsonSync(join(cwd, "package.json"), {
  dependencies: Object.assign({}, ...fragments.map(rangesIn)),
});
await execa({
  cwd,
  stdio: "inherit",
})`npm install --package-lock-only --omit-lockfile-registry-resolved`;
const { "": _root, ...packages } = fs.readJsonSync(join(cwd, "package-lock.json")).packages;
rmSync(cwd, { recursive: true });

/** `range`, raised to its newest version that is at least MIN_RELEASE_AGE_MS old. */
async function raiseRange(name, range) {
  const { time, versions } = JSON.parse(
    (await execa`npm view ${name} time versions --json`).stdout,
  );
  const mature = versions.filter((v) => Date.now() - Date.parse(time[v]) >= MIN_RELEASE_AGE_MS);
  const version = semver.maxSatisfying(mature, range);
  return version ? range[0] + version : range;
}

for (const path of fragments) {
  let text = fs.readFileSync(path, "utf8");
  for (const [name, range] of Object.entries(rangesIn(path))) {
    const newest = await raiseRange(name, range);
    if (newest !== range) console.log(`${name}: ${range} → ${newest}`);
    text = text.replace(`"${name}": "${range}"`, `"${name}": "${newest}"`);
  }
  fs.writeFileSync(path, text);
}
const lines = Object.entries(packages).map((pair) =>
  pair.map((part) => JSON.stringify(part)).join(": "),
);
fs.writeFileSync(join(templates, "lock.json"), `{"packages": {\n${lines.join(",\n")}\n}}\n`);
