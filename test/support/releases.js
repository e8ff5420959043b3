import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import fs from "fs-extra";

export const RELEASE_COMMITS = { "0.1.0": "3102cf6", "0.2.0": "d687262" };

const CACHE_DIRECTORY = join(tmpdir(), `create-mcp-server-releases-${userInfo().uid}`);

/** Returns the path of the CLI of release `version`. The build is cached by commit. */
export async function buildRelease(version) {
  const commit = RELEASE_COMMITS[version];
  const outputDirectory = join(CACHE_DIRECTORY, commit);
  const cliPath = join(outputDirectory, "bin/create-mcp-server.js");
  if (fs.existsSync(cliPath)) return cliPath;

  fs.ensureDirSync(CACHE_DIRECTORY, 0o700);
  const buildDirectory = fs.mkdtempSync(`${outputDirectory}-`);
  try {
    const archive = join(buildDirectory, "cli.tar");
    await execa({ cwd: join(import.meta.dirname, "../..") })`git archive -o ${archive} ${commit}`;
    await execa({ cwd: buildDirectory })`tar xf cli.tar`;
    // The install script bundles the CLI, which then needs no node_modules.
    await execa({ cwd: buildDirectory })`npm ci --no-audit --include=dev`;
    fs.removeSync(join(buildDirectory, "node_modules"));
    // The rename is atomic, so the cache never holds a partial build.
    fs.renameSync(buildDirectory, outputDirectory);
  } catch (error) {
    fs.removeSync(buildDirectory);
    const isBuiltByAnotherProcess = fs.existsSync(cliPath);
    if (!isBuiltByAnotherProcess) throw error;
  }
  return cliPath;
}
