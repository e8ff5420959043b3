import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";

// Each test file installs what it needs, once. Written for Debian, as root.

export const CACHE_DIRECTORY = join(
  process.env.XDG_CACHE_HOME || join(homedir(), ".cache"),
  "create-mcp-server-platforms",
);

/** Installs one version of a program from conda-forge, and returns its path. */
export async function installFromConda(name, version, command = name) {
  const prefix = join(CACHE_DIRECTORY, `${name}-${version}`);
  const program = join(prefix, "bin", command);
  if (!existsSync(program))
    await execa`micromamba create -y -q -p ${prefix} -c conda-forge ${name}=${version}`;
  return program;
}

/** Installs one version of an npm package, and returns its directory. */
export async function installFromNpm(name, version) {
  const prefix = join(CACHE_DIRECTORY, `${name}-${version}`);
  const directory = join(prefix, "node_modules", name);
  // With --force, also a package for another platform.
  // npm writes this file last, so an interrupted install is repeated.
  if (!existsSync(join(prefix, "node_modules/.package-lock.json")))
    await execa`npm install --no-audit --force --prefix ${prefix} ${name}@${version}`;
  return directory;
}

export async function installFromDebian(...names) {
  const { failed } = await execa({ reject: false })`dpkg --status ${names}`;
  if (!failed) return;
  const apt = execa({ env: { DEBIAN_FRONTEND: "noninteractive" } });
  // Test files run side by side, and an update fails at once if another holds its lock.
  await apt`flock /var/lib/apt/lists apt-get update -qq`;
  await apt`apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 ${names}`;
}
