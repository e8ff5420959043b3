import type { McpServer } from "@modelcontextprotocol/server";
import pkg from "../../package.json" with { type: "json" };

const mimeType = "application/json";

// Whatever a resource returns can reach the model, so pick the fields; never pass on process.env.
const config = { name: pkg.name, version: pkg.version, node: process.version };

export function registerAppConfigResource(server: McpServer): void {
  server.registerResource(
    "app-config",
    "config://app",
    { description: "This server's name, version and runtime", mimeType },
    (uri) => ({ contents: [{ uri: uri.href, mimeType, text: JSON.stringify(config, null, 2) }] }),
  );
}
