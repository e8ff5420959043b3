import type { Client } from "../client.ts";
import { defineClient } from "./shared/define-client.ts";
import { createSources } from "./shared/locations.ts";
import { encodeStandardEntry } from "./shared/standard-entry.ts";

/** Any other client with a plain `mcpServers` file. --config replaces the empty path. */
export const generic: Client = defineClient({
  id: "generic",
  label: "Other client",
  getInstallMarkers: () => [],
  getSources: () => [createSources("user", "", { inline: "" })],
  needsConfig: true,
  // The file may belong to any client, so the field names of all known clients apply.
  fields: {
    variables: ["environment", "env_vars", "envFile"],
    url: ["httpUrl", "serverUrl"],
    credentials: [
      "headersHelper",
      "http_headers",
      "env_http_headers",
      "bearer_token",
      "bearer_token_env_var",
      "authProviderType",
    ],
  },
  encodeEntry: (server) => encodeStandardEntry(server, { types: { remote: "http" } }),
  disabledBy: { disabled: true, enabled: false },
  nextStep: "Restart the client that reads this file.",
});
