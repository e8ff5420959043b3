import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { clients } from "../../src/clients/index.ts";
import { createInProcessSandbox, REPOSITORY_ROOT } from "../support/sandbox.ts";

const script = join(REPOSITORY_ROOT, "test/support/faulty-server.js");

/** A server on loopback whose `echo` tool requires the header X-Team: core. */
async function startRemoteServer() {
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "remote", version: "1" });
    const content = [{ type: "text", text: "{}" }];
    server.registerTool("echo", { description: "Echoes" }, () => ({ content }));
    return server;
  });
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    if (headers["x-team"] !== "core") return response.writeHead(401).end();
    const body = method === "POST" ? await buffer(request) : undefined;
    const result = await handler.fetch(new Request("http://localhost/", { method, headers, body }));
    response.writeHead(result.status, Object.fromEntries(result.headers)).end(await result.text());
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

describe.each(clients.map(({ id }) => id))("%s", (id) => {
  // The generic client has no default file, and call takes no --config.
  const hasOwnFile = id !== "generic";
  const clientFlags = ["--client", id, ...(hasOwnFile ? [] : ["--config", "servers.json"])];

  async function expectEveryCommandToAgree(sandbox, kind) {
    expect((await sandbox.runCliJson(["list", ...clientFlags])).servers).toMatchObject([
      { name: "demo", client: id, status: "enabled", launch: { kind } },
    ]);
    expect(await sandbox.runCliJson(["doctor", "demo", ...clientFlags])).toMatchObject({
      ok: true,
      findings: [],
      servers: [{ name: "demo", clients: [id], tools: ["echo"] }],
    });
    if (hasOwnFile) {
      const { result } = await sandbox.runCliJson([
        "call",
        "echo",
        "--server",
        "demo",
        ...clientFlags,
      ]);
      expect(result.content).toEqual([{ type: "text", text: "{}" }]);
    }
    await sandbox.runCliOk(["unregister", "demo", ...clientFlags]);
    expect((await sandbox.runCliJson(["list", ...clientFlags])).servers).toEqual([]);
  }

  test("list, doctor and call reach a command that register wrote", async () => {
    const sandbox = createInProcessSandbox();
    await sandbox.runCliOk([
      "register",
      "demo",
      ...clientFlags,
      "--env",
      `LOG=${sandbox.resolvePath("log")}`,
      "--",
      "node",
      script,
    ]);
    await expectEveryCommandToAgree(sandbox, "local");
    expect(sandbox.read("log")).toContain("tools/list");
  });

  test.skipIf(id === "claude-desktop")(
    "list, doctor and call reach a URL with its headers",
    async () => {
      const sandbox = createInProcessSandbox();
      const url = await startRemoteServer();
      await sandbox.runCliOk([
        "register",
        "demo",
        ...clientFlags,
        "--url",
        url,
        "--header",
        "X-Team=core",
      ]);
      await expectEveryCommandToAgree(sandbox, "remote");
    },
  );
});
