import { existsSync, realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import which from "which";
import type { Host } from "../util/host.ts";

/** Directories that fnm, Yarn, Bun and npm put on PATH for one shell, one command or one install. */
const TEMPORARY_PATH = /fnm_multishells|[\\/](xfs-|yarn--|bun-node)|node_modules[\\/]\.bin/;

export function isTemporaryPath(path: string): boolean {
  return TEMPORARY_PATH.test(path);
}

export function findOnPath(host: Host, command: string): readonly string[] {
  return which.sync(command, { path: host.env.PATH ?? "", all: true, nothrow: true }) ?? [];
}

/**
 * The running Node, by a path that survives a Node upgrade. `process.execPath` has its links resolved,
 * so under Homebrew or Snap it names a versioned directory that the next upgrade deletes.
 */
export function getStableNodePath(host: Host): string {
  const onPath = findOnPath(host, "node").filter((path) => !isTemporaryPath(path));
  const running = (process.versions.bun && onPath[0]) || process.execPath;
  const candidates = [
    process.argv0,
    ...onPath,
    running.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"),
    running.replace(/^\/snap\/node\/\d+\//, "/snap/node/current/"),
  ];
  const isLink = (path: string): boolean =>
    path !== running && isAbsolute(path) && existsSync(path) && realpathSync(path) === running;
  // On most Linux systems /bin is only another name for /usr/bin.
  const isStable = (path: string): boolean => !isTemporaryPath(path) && `/usr${path}` !== running;
  return candidates.find((path) => isStable(path) && isLink(path)) ?? running;
}
