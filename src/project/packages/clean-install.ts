import { existsSync } from "node:fs";
import { up } from "empathic/walk";
import { getCommandOutput } from "../../process/run.ts";
import type { PackageManager } from "./managers.ts";

/** The commands that install a project where only Node is present: in an image build or a CI job. */
export interface CleanInstallCommands {
  /** Installs the package manager itself. */
  setUp: string;
  /** The files that an install reads besides package.json, as globs. */
  files: string;
  install: string;
  /** Removes the development dependencies. */
  prune: string;
}

/** `hasOwnLockfile` is false for a workspace member. */
export function getCleanInstallCommands(
  packageManager: PackageManager,
  root: string,
  hasOwnLockfile: boolean,
): CleanInstallCommands {
  if (packageManager === "npm") {
    const install = hasOwnLockfile ? "npm ci" : "npm install";
    return { setUp: "", files: "package-lock.json*", install, prune: "npm prune --omit=dev" };
  }
  // Only the major version that wrote a lockfile is guaranteed to read it.
  const cwd = up(root).find(existsSync);
  const major = Number.parseInt(getCommandOutput([packageManager, "--version"], cwd) ?? "", 10);
  const frozenFlag = hasOwnLockfile ? " --frozen-lockfile" : "";
  const [files, prune] = (
    {
      pnpm: ["pnpm-lock.yaml* pnpm-workspace.yaml*", "pnpm prune --prod"],
      bun: ["bun.lock*", "rm -r node_modules && bun install --production"],
      yarn: ["yarn.lock* .yarnrc.yml*", `yarn install --production${frozenFlag}`],
    } as const
  )[packageManager];
  if (packageManager === "yarn" && major > 1) {
    const setUp = `npm install --global --force @yarnpkg/cli-dist@${major}`;
    const install = hasOwnLockfile
      ? "yarn install --immutable"
      : "yarn config set nodeLinker node-modules && yarn install --no-immutable";
    return { setUp, files, install, prune: "yarn workspaces focus --production" };
  }
  const setUp = `npm install --global --force ${packageManager}@${major || "latest"}`;
  return { setUp, files, install: `${packageManager} install${frozenFlag}`, prune };
}
