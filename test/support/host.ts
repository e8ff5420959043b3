import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export function createTempDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "cms-unit-")));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** A `Host` of `platform`, with a temporary home and an empty environment. */
export function createFakeHost(platform = "linux") {
  const home = createTempDirectory();
  return { platform, home, cwd: join(home, "project"), env: {}, interactive: false };
}
