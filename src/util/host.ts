import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";

/** The process environment. It is a parameter, so that tests can simulate any platform. */
export interface Host {
  platform: NodeJS.Platform;
  home: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Whether prompts can be shown. */
  interactive: boolean;
}

export function getCurrentHost(): Host {
  const { platform, env } = process;
  return {
    platform,
    env,
    home: homedir(),
    // A shell on Windows keeps the drive's letter as it was typed.
    cwd: process.cwd().replace(/^[a-z]:/, (drive) => drive.toUpperCase()),
    interactive: !env.CI && Boolean(process.stdout.isTTY && process.stdin.isTTY),
  };
}

/** Makes `path` absolute. No shell has expanded `~` in a prompt or after `--flag=`. */
export function resolveUserPath(host: Host, path: string): string {
  return /^~($|[\\/])/.test(path) ? join(host.home, path.slice(1)) : resolve(host.cwd, path);
}

export function formatPath(host: Host, path: string): string {
  return path.startsWith(host.home + sep) ? `~${path.slice(host.home.length)}` : path;
}
