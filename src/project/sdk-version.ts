import { existsSync } from "node:fs";
import { join } from "node:path";
import { CliError } from "../util/errors.ts";
import { getAllDependencies, readManifest } from "./manifest.ts";
import { findInstalledPackage, type Project, SDK } from "./project.ts";
import { usesClass } from "./source/server.ts";
import type { StagedProject } from "./staged-project.ts";

const MIN_MINOR_VERSION = 6;

export const SDK_V1_MIGRATION_HINT = `Commit your work, and migrate it to version 2 with the SDK's codemod:
  npx @modelcontextprotocol/codemod v1-to-v2 .
Then install again, resolve each @mcp-codemod-error comment, and build.`;

export function usesSdkV1({ manifest }: Project): boolean {
  return !(SDK in getAllDependencies(manifest));
}

export function assertSupportedProject(project: StagedProject): void {
  if (usesSdkV1(project)) {
    const cause = "This project uses version 1 of the MCP SDK, and add writes code for version 2.";
    throw new CliError("unsupported", cause, SDK_V1_MIGRATION_HINT);
  }
  if (project.read("tsconfig.json") === undefined && project.sources.size === 0) {
    throw new CliError(
      "unsupported",
      "This project has no TypeScript source or tsconfig.json, and add writes TypeScript.",
      "Create a TypeScript project with: create-mcp-server <directory>",
    );
  }
}

/** Only an `McpServer` has the `register*` methods. */
export function assertHasMcpServer({ sources }: StagedProject): void {
  const [file] = [...sources].find(([, source]) => usesClass(source, "Server")) ?? [];
  if (!file || sources.values().some((source) => usesClass(source, "McpServer"))) return;
  throw new CliError(
    "unsupported",
    `${file} uses the SDK's low-level Server class, and add writes code for McpServer.`,
    "Nothing was written. Move the server and its handlers to McpServer first, or edit the handlers manually.",
  );
}

/** For generated code that uses APIs introduced in SDK 2.6. */
export function assertRecentSdk({ root, manifest }: Project): void {
  const directory = existsSync(join(root, "package.json")) && findInstalledPackage(root, SDK);
  // A caret range installs the newest version, so it passes.
  const version = directory ? readManifest(directory).version : getAllDependencies(manifest)[SDK];
  const minor = /^~?2\.(\d+)/.exec(version ?? "")?.[1];
  if (minor === undefined || Number(minor) >= MIN_MINOR_VERSION) return;
  throw new CliError(
    "unsupported",
    `This needs version 2.${MIN_MINOR_VERSION} of the MCP SDK, and the project has ${version}.`,
    `Nothing was written. Install ${SDK}@2 first.`,
  );
}
