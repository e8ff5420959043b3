import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import fs from "fs-extra";
import { expect, onTestFinished, test } from "vitest";
import { ACKNOWLEDGED } from "../../src/dev/proxy/messages.ts";
import { serializeMessage } from "../../src/protocol/json-rpc.ts";
import { startFakeHttpLauncher } from "../support/fake-launcher.ts";
import { createTempDirectory } from "../support/host.ts";

const waitUntil = (read) => expect.poll(read, { timeout: 20_000 });
const SESSION = { "mcp-session-id": "session-1" };

/** A launcher whose server responds with its version. Its tool `slow` waits for `finishSlowCall`. */
async function startServer(dotEnv = "") {
  const root = createTempDirectory();
  fs.outputFileSync(join(root, ".env"), `PORT=0\n${dotEnv}`);
  const received = [];
  const slowCall = Promise.withResolvers();
  async function loadServer({ version, rejectedMethod }, subprocess) {
    const server = createServer(async (request, response) => {
      const { id, method = "GET", params } = await json(request).catch(() => ({}));
      received.push(`${version} ${method}`);
      if (method === "GET" || method === "subscriptions/listen") {
        response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
        if (id) response.write(`data: ${serializeMessage({ method: ACKNOWLEDGED })}\n\n`);
        return;
      }
      if (params?.name === "slow") await slowCall.promise;
      if (params?.name === "crash") {
        subprocess.sendReport({ fatal: "Error: boom" });
        subprocess.killTree();
        return response.destroy();
      }
      const outcome = method === rejectedMethod ? { error: { code: 1 } } : { result: { version } };
      response.end(serializeMessage({ id, ...outcome }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    subprocess.on("exit", () => server.close());
    subprocess.sendReport({ isListenOutput: true });
    subprocess.stdout.write("Ready\n");
    subprocess.sendReport({ isListenOutput: false });
    subprocess.stdout.write("Loaded\n");
    subprocess.sendReport({ privatePort: server.address().port });
    return {};
  }
  const launcher = await startFakeHttpLauncher(root, loadServer, { version: 1 });
  const post = (message, headers) =>
    fetch(launcher.url, { method: "POST", headers, body: serializeMessage(message) });
  const callTool = (name, headers) =>
    post({ id: 1, method: "tools/call", params: { name } }, headers);
  return {
    ...launcher,
    received,
    post,
    callTool,
    finishSlowCall: slowCall.resolve,
    getResult: async (...args) => (await (await callTool(...args)).json()).result,
  };
}

/** Returns a function that gives the text that `response` has streamed so far. */
function collectStream(response) {
  const chunks = [];
  const controller = new AbortController();
  const sink = new WritableStream({ write: (chunk) => void chunks.push(chunk) });
  response.body.pipeTo(sink, { signal: controller.signal }).catch(() => {});
  onTestFinished(() => controller.abort());
  return () => Buffer.concat(chunks).toString();
}

test("a request during a reload waits for the active call, and then runs the new code", async () => {
  const server = await startServer();
  const activeCall = server.getResult("slow");
  await waitUntil(() => server.received).toEqual(["1 tools/call"]);
  server.save({ version: 2 });
  const waitingCall = server.getResult("hello");
  await waitUntil(() => server.builder.build).toHaveBeenCalledTimes(2);
  await server.post({ method: "notifications/cancelled" });
  server.finishSlowCall();
  expect([await activeCall, await waitingCall]).toEqual([{ version: 1 }, { version: 2 }]);
  expect(server.received).toEqual(["1 tools/call", "1 notifications/cancelled", "2 tools/call"]);
});

test("a listen stream stays open across a reload, and gets the notifications of its filter", async () => {
  const server = await startServer();
  const notifications = { toolsListChanged: true, resourceSubscriptions: ["note://a"] };
  const request = { id: 7, method: "subscriptions/listen", params: { notifications } };
  const getText = collectStream(await server.post(request));
  await waitUntil(getText).toContain(ACKNOWLEDGED);
  server.save({ version: 2 });
  await waitUntil(() => getText().match(/notifications\/[\w/]+/g)).toEqual([
    ACKNOWLEDGED,
    "notifications/tools/list_changed",
    "notifications/resources/updated",
  ]);
});

test.each([
  ["the new server rejects it", true, "resources/subscribe"],
  ["the session has no stream", false, undefined],
])(
  "a session gets 404 if its subscription is lost because %s",
  async (_, hasStream, rejectedMethod) => {
    const server = await startServer();
    await server.post(
      { id: 1, method: "resources/subscribe", params: { uri: "note://a" } },
      SESSION,
    );
    if (hasStream) collectStream(await fetch(server.url, { headers: SESSION }));
    server.save({ version: 2, rejectedMethod });
    expect((await server.callTool("hello", SESSION)).status).toBe(404);
    expect(await server.getResult("hello")).toEqual({ version: 2 });
  },
);

test("a session's subscription is replayed before its next call", async () => {
  const server = await startServer();
  await server.post({ method: "notifications/initialized" }, SESSION);
  await server.post({ id: 1, method: "resources/subscribe", params: { uri: "note://a" } }, SESSION);
  const getText = collectStream(await fetch(server.url, { headers: SESSION }));
  server.save({ version: 2 });
  await server.getResult("hello", SESSION);
  const expected = ["notifications/initialized", "resources/subscribe", "GET", "tools/call"];
  expect(server.received.slice(3)).toEqual(expected.map((method) => `2 ${method}`));
  await waitUntil(getText).toMatch(/tools\/list_changed[\s\S]*note:\/\/a/);
});

const VALID = { authorization: "Bearer accepted-token" };
const OTHER = { authorization: "Bearer other" };

test.each([
  ["MCP_AUTH_TOKEN=accepted-token", VALID, [{}, OTHER]],
  ["OAUTH_ISSUER=https://issuer.example", VALID, [{}, OTHER]],
  ["MCP_ALLOW_ANONYMOUS=true", {}, [{ origin: "https://other.example" }]],
])(
  "with %s, only an authorized caller reads a build error",
  async (setting, accepted, rejected) => {
    const server = await startServer(setting);
    await server.getResult("hello", accepted);
    server.save({ isInvalid: true });
    expect((await server.getResult("hello", accepted)).content[0].text).toContain("Invalid syntax");
    for (const headers of rejected) {
      const response = await server.callTool("hello", headers);
      expect([response.status, await response.text()]).toEqual([
        503,
        expect.stringContaining("unavailable"),
      ]);
    }
  },
);

test("a crash is the call's error, and the next call restarts the server", async () => {
  const server = await startServer("MCP_ALLOW_ANONYMOUS=true");
  expect((await server.getResult("crash")).content[0].text).toBe(
    "The server crashed.\nError: boom",
  );
  expect(await server.getResult("hello")).toEqual({ version: 1 });
});

test("the trace has a repeated listen message once, and other log lines at each start", async () => {
  const server = await startServer();
  for (const version of [2, 3]) {
    await server.getResult("hello");
    server.save({ version });
  }
  await server.getResult("hello");
  const logEvents = server.getTraceEvents().filter(({ kind }) => kind === "log");
  expect(logEvents.map(({ text }) => text)).toEqual(["Ready", "Loaded", "Loaded", "Loaded"]);
});
