import { join } from "node:path";
import type { Client } from "../client.ts";
import { defineClient } from "./shared/define-client.ts";
import {
  applyEnvFile,
  editorSyntax,
  expandEditorVariables,
  WORKSPACE_FOLDER,
} from "./shared/editor.ts";
import { createUserAndProjectSources } from "./shared/locations.ts";
import { encodeStandardEntry } from "./shared/standard-entry.ts";

const FILE = join(".cursor", "mcp.json");

export const cursor: Client = defineClient({
  id: "cursor",
  label: "Cursor",
  getInstallMarkers: ({ home }) => ["cursor", join(home, ".cursor")],
  getSources: ({ home }, projectDir) => [
    createUserAndProjectSources(join(home, FILE), join(projectDir, FILE)),
  ],
  getUnreadPaths: ({ home }) => ({ user: [join(home, ".cursor", "settings.json")] }),
  ...editorSyntax,
  projectDirReference: WORKSPACE_FOLDER,
  fields: { variables: ["envFile"] },
  encodeEntry: (server) => encodeStandardEntry(server, { types: { local: "stdio" } }),
  disabledBy: { disabled: true, enabled: false },
  runtime: {
    startedFrom: "editor",
    expandVariables: expandEditorVariables,
    resolveServerConfig: applyEnvFile,
  },
  nextStep: "Restart Cursor, and enable the server in its MCP settings if prompted.",
});
