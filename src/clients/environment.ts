import type { Host } from "../util/host.ts";

const BASE_VARIABLES =
  /^(HOME|LANG|LOGNAME|PATH|PATHEXT|SHELL|TERM|USER(NAME|PROFILE)?|(LOCAL)?APPDATA|SYSTEM(ROOT|DRIVE)|COMSPEC|TEMP)$/i;

/** The variables that every process inherits, plus those in `extraNames`. */
export function getBaseEnvironment({ env }: Host, extraNames: string[] = []): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => BASE_VARIABLES.test(name) || extraNames.includes(name)),
  );
}

/** The PATH of a desktop app on Linux and macOS. On Windows it equals a terminal's PATH. */
export function getSystemPathDirectories({ platform }: Host): string[] {
  const homebrew = platform === "darwin" ? ["/opt/homebrew/bin"] : [];
  return [...homebrew, "/usr/local/bin", "/usr/bin", "/bin"];
}

export function getPathDelimiter({ platform }: Host): string {
  return platform === "win32" ? ";" : ":";
}
