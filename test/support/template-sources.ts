import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import fs from "fs-extra";
import { onTestFinished } from "vitest";

const checkout = resolve(import.meta.dirname, "../..");

/** A scratch project with these templates' sources, which a test can import with no install. */
export function copyTemplateSources(...directories) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "sources-")));
  onTestFinished(() => fs.removeSync(root));
  for (const directory of directories)
    fs.copySync(join(checkout, "templates", directory, "src"), join(root, "src"));
  fs.symlinkSync(join(checkout, "node_modules"), join(root, "node_modules"), "junction");
  return { root, load: (path) => import(join(root, "src", path)) };
}
