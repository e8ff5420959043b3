// An MCP server with no dependency, so that it runs wherever it is copied. On initialize, it
// appends its script path, arguments and DEMO_ variables to ~/served.jsonl.
import { appendFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [, script, ...args] = process.argv;
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => name.startsWith("DEMO_")),
);
const start = JSON.stringify({ script, args, env });
const tool = {
  name: "started",
  description: "Says how it was started",
  inputSchema: { type: "object", properties: {} },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "recording", version: "1" },
    },
    "tools/list": { tools: [tool] },
    "tools/call": { content: [{ type: "text", text: start }] },
    ping: {},
  }[method];
  if (method === "initialize") appendFileSync(join(homedir(), "served.jsonl"), `${start}\n`);
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
