import { win32 } from "node:path";
import { createUsageError } from "../util/errors.ts";

/** For comparison only: Windows ignores letter case and the direction of slashes. */
export function normalizePath(path: string): string {
  return /^([a-z]:[\\/]|\\\\)/i.test(path) ? win32.normalize(path).toLowerCase() : path;
}

export function isSamePath(a: string, b: string): boolean {
  return normalizePath(a) === normalizePath(b);
}

/** Windows reserves these names for devices, with any extension, and git cannot check them out there. */
export function assertPortableName(fileName: string): void {
  const [, device] = /^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)/i.exec(fileName) ?? [];
  if (!device) return;
  throw createUsageError(
    `That would create a file or directory named ${fileName}, which Windows reserves for a device.`,
    `Choose a longer name than "${device}".`,
  );
}
