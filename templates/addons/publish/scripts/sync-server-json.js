// Copies the name and version from package.json: the MCP Registry rejects a mismatch.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const { name, mcpName, version } = JSON.parse(readFileSync("package.json", "utf8"));
const server = JSON.parse(readFileSync("server.json", "utf8"));

Object.assign(server, { name: mcpName, version });
for (const entry of server.packages) {
  if (entry.registryType === "npm") Object.assign(entry, { identifier: name, version });
}
writeFileSync("server.json", `${JSON.stringify(server, null, 2)}\n`);

// So that the commit which `npm version` makes has both files.
if (process.argv.includes("--stage")) spawnSync("git", ["add", "server.json"]);
