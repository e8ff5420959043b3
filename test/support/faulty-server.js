// A small MCP server with the fault that its first argument names. A second argument is its tool.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [fault, given = "{}"] = process.argv.slice(2);
const log = (line) => process.env.LOG && appendFileSync(process.env.LOG, `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const tool = {
  name: "echo",
  description: "Echoes",
  inputSchema: { type: "object" },
  ...JSON.parse(given),
};
const pages = {
  duplicate: [[tool], [tool]],
  paged: [[{ ...tool, name: "first" }], [tool]],
  huge: [
    Array.from({ length: 100 }, (_, n) => ({
      ...tool,
      name: `t${n}`,
      description: "x".repeat(900),
    })),
  ],
}[fault] ?? [[tool]];

log(`pid ${process.pid}`);
if (fault === "crash") throw new Error(`cannot log in with ${process.env.PASSWORD}`);
if (fault === "noise") console.log("Server started!");
if (fault === "linger") {
  process.on("SIGTERM", () => {});
  log(`pid ${spawn(process.execPath, ["-e", "setTimeout(() => {}, 60000)"]).pid}`);
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  log(`${method} ${params?.protocolVersion ?? ""}`);
  if (id === undefined || fault === "silent") continue;
  if (method === "initialize") {
    send({
      id,
      result: {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "faulty", version: "1" },
      },
    });
  } else if (method === "tools/list") {
    const page = Number(params?.cursor ?? 0);
    send({ id, result: { tools: pages[page], nextCursor: pages[page + 1] && String(page + 1) } });
  } else if (method === "tools/call") {
    send({
      method: "notifications/progress",
      params: { ...params._meta, progress: 1, total: 2, message: "halfway" },
    });
    const result = {
      content: [{ type: "text", text: JSON.stringify(params.arguments) }],
      isError: fault === "refuse",
    };
    if (fault !== "slow") setTimeout(() => send({ id, result }), 20);
  } else send({ id, error: { code: -32601, message: "Method not found" } });
}
