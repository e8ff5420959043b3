import { McpServer } from "@modelcontextprotocol/server";

/** The registrations under test, apart from the entry point, which starts when it is imported. */
export function createServer(): McpServer {
  const server = new McpServer({ name: "test", version: "1.0.0" });
  return server;
}
