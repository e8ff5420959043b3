import { join, parse } from "node:path";
import { readText } from "../../fs/read.ts";
import { runCommand } from "../../process/run.ts";
import type { PackageManager } from "./managers.ts";

/** How each package manager reports a version that is too recent, and its two settings for that. */
const POLICIES: Record<PackageManager, [error: RegExp, setting: string, exclude: string]> = {
  npm: [/with a date before|ENOVERSIONS/, "min-release-age or before", "min-release-age-exclude"],
  pnpm: [/NO_MATURE_MATCHING_VERSION/, "minimumReleaseAge", "minimumReleaseAgeExclude"],
  yarn: [/quarantined/, "npmMinimalAgeGate", "npmPreapprovedPackages"],
  bun: [/minimum-release-age/, "minimumReleaseAge", "minimumReleaseAgeExcludes"],
};

/** Whether npm limits the age of releases in `root`. It does not apply that limit to a lockfile. */
export async function hasNpmReleaseAgePolicy(root: string): Promise<boolean> {
  // Until `root` has a package.json, npm would read an enclosing package's .npmrc instead.
  const cwd = parse(root).root;
  const argv = "npm config get before min-release-age --no-update-notifier --logs-max=0".split(" ");
  const { output } = await runCommand(argv, { cwd });
  const settings = `${output}\n${readText(join(root, ".npmrc")) ?? ""}`;
  return /^\s*(before|min-release-age)\s*=(?!\s*(null|undefined|0)\s*$)/m.test(settings);
}

/** The next step, if `output` shows that a release age policy stopped the install. */
export function getReleaseAgeHint(manager: PackageManager, output: string): string | undefined {
  const [error, setting, exclude] = POLICIES[manager];
  if (!error.test(output)) return undefined;
  return `Your ${manager} setting ${setting} excludes every version of that package that the project can use. Wait until one is old enough, or list the package in ${exclude}.`;
}
