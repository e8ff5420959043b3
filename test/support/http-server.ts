import { once } from "node:events";
import { createServer } from "node:net";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { bundleProject } from "./project.ts";

/** The MCP_AUTH_TOKEN that `startHttp` sets and `connectHttp` sends, unless they are given another. */
export const HTTP_TOKEN = "a-token-that-is-long-enough";
export const authHeaders = { authorization: `Bearer ${HTTP_TOKEN}` };

export async function findFreePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Waits for the startup message of an HTTP server, and returns its address. */
export async function waitForListening(child) {
  onTestFinished(() => void child.kill("SIGKILL"));
  const [line] = await Promise.race([
    once(child.stdout, "data"),
    child.then(({ all }) => Promise.reject(new Error(all))),
  ]);
  const port = /:(\d+)\/mcp/.exec(line)[1];
  return { child, port, url: `http://127.0.0.1:${port}/mcp` };
}

export const startHttp = (sandbox, project, env = {}) =>
  waitForListening(
    sandbox.run(process.execPath, [sandbox.resolvePath(`${project}/dist/http.js`)], {
      env: { PORT: "0", MCP_AUTH_TOKEN: HTTP_TOKEN, ...env },
    }),
  );

export async function connectHttp(url, mode, transportOptions, answer) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  if (answer) {
    client.registerCapabilities({ elicitation: {} });
    client.setRequestHandler("elicitation/create", answer);
  }
  const requestInit = transportOptions?.authProvider ? undefined : { headers: authHeaders };
  const options = { requestInit, ...transportOptions };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), options));
  onTestFinished(() => client.close());
  return client;
}

/** Adds a tool that logs `id`, waits for `ms`, and returns `id` with the caller's subject. */
export function addSlowTool(sandbox, project) {
  const tool = `server.registerTool("slow", { description: "Waits", inputSchema: z.object({ id: z.string(), ms: z.number() }) }, async ({ id, ms }, { http, mcpReq }) => {
    console.log("accepted " + id);
    await (await import("node:timers/promises")).setTimeout(ms, 0, { signal: mcpReq.signal });
    return { content: [{ type: "text", text: id + (http?.authInfo?.extra?.subject ?? "") }] };
  });`;
  sandbox.edit(
    `${project}/src/server.ts`,
    (text) => `import * as z from "zod";\n${text.replace("return server", `${tool}\n$&`)}`,
  );
  return bundleProject(sandbox, project);
}
