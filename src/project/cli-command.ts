import type { PackageManager } from "./packages/managers.ts";
import { isScaffolded } from "./record.ts";
import type { StagedProject } from "./staged-project.ts";

const MCP_SCRIPT = "node scripts/mcp.js";

/** The command that runs the `mcp` script. Only npm needs `--` before the script's flags. */
export function getScriptCommand(packageManager: PackageManager): string {
  return packageManager === "npm" ? "npm run mcp --" : `${packageManager} run mcp`;
}

/** How a project's documentation runs the CLI. None of these commands downloads it. */
export function getCliCommand(project: StagedProject, packageManager: PackageManager): string {
  if (!isScaffolded(project)) return "create-mcp-server";
  // The user may already have a script named mcp, which `upgrade` keeps.
  const { mcp = MCP_SCRIPT } = project.manifest.scripts;
  return mcp.includes("scripts/mcp.js") ? getScriptCommand(packageManager) : MCP_SCRIPT;
}
