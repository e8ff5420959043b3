import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import fs from "fs-extra";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createInProcessSandbox, isRunning, REPOSITORY_ROOT } from "../support/sandbox.ts";

const OPENCODE = "~/.config/opencode/opencode.json";
const CLINE = "~/.cline/data/settings/cline_mcp_settings.json";
const node = process.execPath;
const script = join(REPOSITORY_ROOT, "test/support/faulty-server.js");
const createEntry = (...args) => ({ command: node, args: [script, ...args] });
const createOpencodeEntry = (...args) => ({ type: "local", command: [node, script, ...args] });
const createClineFiles = (demo, others) => ({ [CLINE]: { mcpServers: { demo, ...others } } });
const createToolFiles = (tool) => ({
  [OPENCODE]: { mcp: { demo: createOpencodeEntry("none", JSON.stringify(tool)) } },
});
const createPropertyFiles = (schema) =>
  createToolFiles({ inputSchema: { type: "object", properties: { at: schema } } });
const listCodes = ({ findings }) => findings.map(({ severity, code }) => `${severity} ${code}`);

function createSandboxWithFiles(files, env) {
  const sandbox = createInProcessSandbox(env);
  for (const [path, content] of Object.entries(files)) sandbox.write(path, content);
  return sandbox;
}

// Each row: the fault, its files, the one finding, text that it must show, and whether --fix repairs it.
test.each([
  [
    "a file that does not parse",
    { [OPENCODE]: '{\n"mcp": {' },
    "error unreadable-config",
    "line 2",
  ],
  [
    "a tutorial's mcpServers",
    { [OPENCODE]: { mcpServers: { demo: createEntry() } } },
    "error misplaced-entry",
    '"mcpServers"',
    true,
  ],
  [
    "a file that is never read",
    { "~/.opencode/config.json": { mcp: { demo: createOpencodeEntry() } } },
    "error misplaced-entry",
    "never reads",
    true,
  ],
  [
    "args that OpenCode drops",
    { [OPENCODE]: { mcp: { demo: { type: "local", command: [node], args: [script] } } } },
    "error invalid-entry",
    '"args"',
    true,
  ],
  [
    "env that OpenCode drops",
    { [OPENCODE]: { mcp: { demo: { ...createOpencodeEntry(), env: { A: "1" } } } } },
    "error invalid-entry",
    '"env"',
    true,
  ],
  [
    "another client's entry format",
    { [OPENCODE]: { mcp: { demo: createEntry() } } },
    "error invalid-entry",
    "no server at all",
    true,
  ],
  [
    "another entry that invalidates Cline's file",
    createClineFiles(createEntry(), { bad: { ...createEntry(), env: { PORT: 1 } } }),
    "error invalid-entry",
    "no server at all",
    true,
  ],
  [
    "a disabled entry",
    createClineFiles({ ...createEntry(), disabled: true }),
    "error disabled",
    '"disabled"',
  ],
  [
    "a shadowed entry",
    {
      [OPENCODE]: { mcp: { demo: { type: "local", command: ["other"] } } },
      "opencode.json": { mcp: { demo: createOpencodeEntry() } },
    },
    "error shadowed",
    "opencode.json",
  ],
  [
    "an excluded entry",
    {
      "~/.gemini/settings.json": {
        mcp: { excluded: ["demo"] },
        mcpServers: { demo: createEntry() },
      },
    },
    "error blocked",
    "mcp.excluded",
  ],
  [
    "a missing command",
    createClineFiles({ command: "no-such-program" }),
    "error command-not-found",
    "no-such-program",
  ],
  [
    "a missing script",
    createClineFiles({ command: node, args: ["/gone/index.js"] }),
    "error script-not-found",
    "index.js",
  ],
  [
    "a stale Node",
    createClineFiles({ ...createEntry(), command: "/gone/v18/bin/node" }),
    "error stale-node",
    "/gone/v18",
    true,
  ],
  [
    "a relative path",
    { ...createClineFiles({ command: node, args: ["server.js"] }), "server.js": "" },
    "error relative-path",
    "server.js",
  ],
  [
    "a crash",
    createClineFiles({ ...createEntry("crash"), env: { PASSWORD: "hunter2" } }),
    "error crashed",
    "cannot log in with ***",
  ],
  [
    "no response within the client's timeout",
    createClineFiles({ ...createEntry("silent"), timeout: 2 }),
    "error no-answer",
    "2 s",
  ],
  [
    "text on stdout",
    createClineFiles(createEntry("noise")),
    "error stdout-noise",
    "Server started!",
  ],
  [
    "a process that outlives stdin",
    createClineFiles(createEntry("linger")),
    "warning outlives-stdin",
    "stdin",
  ],
  ["a long name", createToolFiles({ name: "n".repeat(60) }), "error tool-name", "demo_nnn"],
  ["an invalid name", createToolFiles({ name: "a.b c" }), "warning tool-name", "a.b c"],
  [
    "a duplicate name on two pages",
    createClineFiles(createEntry("duplicate")),
    "error tool-name",
    "same name",
  ],
  [
    "a union at the root",
    createToolFiles({ inputSchema: { type: "object", oneOf: [{ type: "object" }] } }),
    "error tool-schema",
    "echo",
  ],
  [
    "an array without items",
    createPropertyFiles({ type: "array" }),
    "error tool-schema",
    "echo.at",
  ],
  ["an invalid keyword", createPropertyFiles({ type: "int" }), "error tool-schema", "echo.at"],
  ["a null in the tool list", createToolFiles({ title: null }), "error protocol-error", "title"],
  [
    "args that are not an array",
    { "~/.cursor/mcp.json": { mcpServers: { demo: { command: node, args: script } } } },
    "error invalid-entry",
    '"args"',
  ],
  [
    "a key in another case",
    { "~/.cursor/mcp.json": { mcpservers: { demo: createEntry() } } },
    "error misplaced-entry",
    "mcpservers",
    true,
  ],
  [
    "an entry at the top level",
    { "~/.cursor/mcp.json": { demo: createEntry() } },
    "error misplaced-entry",
    "top level",
    true,
  ],
  ["no description", createToolFiles({ description: "" }), "warning tool-description", "echo"],
  [
    "a huge tool list",
    createClineFiles(createEntry("huge")),
    "warning tool-list-size",
    "100 tools",
  ],
])("reports %s, and nothing else", async (_, files, code, text, isFixable = false) => {
  const sandbox = createSandboxWithFiles(files);
  const result = await sandbox.runCliJson(["doctor", "demo"]);
  expect(listCodes(result)).toEqual([code]);
  expect(Object.values(result.findings[0]).join("\n")).toContain(text);
  expect([result.exitCode, result.findings[0].fixable]).toEqual([
    code.startsWith("error") ? 1 : 0,
    isFixable,
  ]);
  if (!isFixable) return;
  expect(await sandbox.runCliJson(["doctor", "demo", "--fix", "--dry-run"])).toMatchObject({
    exitCode: 1,
    fixed: [{}],
  });
  expect(await sandbox.runCliJson(["doctor", "demo", "--fix"])).toMatchObject({
    exitCode: 0,
    findings: [],
    fixed: [{}],
    servers: [{ tools: ["echo"] }],
  });
});

test("--fix keeps every comment of a block that it moves", async () => {
  const entry = JSON.stringify({ ...createEntry(), env: { A: "1" } }).replace(
    '"A"',
    '/* three */ "A"',
  );
  const sandbox = createSandboxWithFiles({
    [OPENCODE]: `// one\n{\n\t"mcpServers": {\n\t\t// two\n\t\t"a": ${entry},\n\t\t"b": ${entry}\n\t},\n\t"model": "m" // four\n}\n`,
  });
  await sandbox.runCliOk(["doctor", "--fix"]);
  expect(
    sandbox
      .read(OPENCODE)
      .match(/one|two|three|four|mcpServers|environment/g)
      .sort(),
  ).toEqual(["environment", "environment", "four", "one", "three", "three", "two"]);
});

test.skipIf(process.platform === "win32")(
  "a desktop app does not have the shell's PATH",
  async () => {
    const sandbox = createInProcessSandbox();
    fs.ensureSymlinkSync(node, sandbox.resolvePath("bin/my-node"));
    sandbox.env.PATH = sandbox.resolvePath("bin") + delimiter + sandbox.env.PATH;
    sandbox.write("config.json", {
      mcpServers: { demo: { ...createEntry(), command: "my-node" } },
    });
    const runDoctorAs = (client) =>
      sandbox.runCliJson(["doctor", "demo", "--config", "config.json", "--client", client]);
    expect(listCodes(await runDoctorAs("claude-desktop"))).toEqual(["error command-not-found"]);
    expect(listCodes(await runDoctorAs("cline"))).toEqual([]);
  },
);

test("launches only the selected server, as its client would, and leaves no process", async () => {
  const sandbox = createInProcessSandbox();
  const env = { LOG: sandbox.resolvePath("log") };
  sandbox.write("opencode.json", {
    mcp: { cloned: { ...createOpencodeEntry("linger"), environment: { LOG: "{env:WHERE}" } } },
  });
  sandbox.write(CLINE, { mcpServers: { mine: { ...createEntry(), env } } });
  sandbox.env.WHERE = env.LOG;
  expect((await sandbox.runCliOk(["doctor"])).stdout).toContain(
    "Read but not launched: cloned, mine",
  );
  expect(sandbox.exists("log")).toBe(false);

  await sandbox.spawnCliOk(["doctor", "--all"]);
  const log = sandbox.read("log");
  expect(log).toContain("initialize 2024-11-05");
  expect(log).toContain("initialize 2025-11-25");
  expect(log).not.toContain("tools/call");
  await expect
    .poll(() => [...log.matchAll(/pid (\d+)/g)].filter(([, pid]) => isRunning(pid)))
    .toEqual([]);
});

describe("a URL", () => {
  async function listen(handle) {
    const server = createServer(handle);
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => server.close().closeAllConnections());
    return { server, url: `http://127.0.0.1:${server.address().port}/mcp` };
  }
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "s", version: "1" });
    server.registerTool("ping", { description: "Pings" }, () => ({ content: [] }));
    return server;
  });
  async function serveMcp(request, response) {
    if (request.headers.authorization !== "Bearer hunter2") return response.writeHead(401).end();
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const answer = await handler.fetch(
      new Request("http://localhost/mcp", { method, headers, body }),
    );
    Readable.from(answer.body ?? []).pipe(
      response.writeHead(answer.status, Object.fromEntries(answer.headers)),
    );
  }
  const checkEntry = (entry, ...flags) =>
    createSandboxWithFiles(createClineFiles(entry)).runCliJson(["doctor", "demo", ...flags]);
  const headers = { Authorization: "Bearer hunter2" };

  test("that is refused", async () => {
    const { server, url } = await listen(() => {});
    server.close();
    for (const type of ["streamableHttp", "sse"])
      expect(listCodes(await checkEntry({ type, url }))).toEqual(["error unreachable"]);
  });

  test("that never responds", async () => {
    const { url } = await listen(() => {});
    for (const type of ["streamableHttp", "sse"])
      expect(listCodes(await checkEntry({ type, url }, "--timeout", "1"))).toEqual([
        "error no-answer",
      ]);
  });

  test("that requires a token", async () => {
    const { url } = await listen(serveMcp);
    expect(listCodes(await checkEntry({ type: "streamableHttp", url }))).toEqual([
      "error unauthorized",
    ]);
    const healthy = await checkEntry({ type: "streamableHttp", url, headers });
    expect(healthy).toMatchObject({
      findings: [],
      servers: [{ revisions: ["2025-11-25", "2026-07-28"] }],
    });
  });

  test("with the wrong transport", async () => {
    const { url } = await listen(serveMcp);
    expect(listCodes(await checkEntry({ url, headers }))).toEqual(["error wrong-transport"]);
    expect(await checkEntry({ url, headers }, "--fix")).toMatchObject({ ok: true, findings: [] });
  });
});

describe("a project", () => {
  const sandbox = createInProcessSandbox();
  const runDoctor = (...flags) => sandbox.runCliJson(["doctor", ...flags], { cwd: "app/src" });
  const expectFixed = async (code) => {
    expect(listCodes(await runDoctor())).toEqual([code]);
    expect(await runDoctor("--fix")).toMatchObject({ ok: true, findings: [] });
  };
  beforeAll(() =>
    sandbox.runCliOk(["app", "--no-install", "--client", "opencode,cline,claude-desktop"]),
  );

  test("that is not installed", () => expectFixed("error not-installed"));

  test("that is healthy gets a short report", async () => {
    const { stdout } = await sandbox.spawnCliOk(["doctor"], { cwd: "app" });
    expect(stdout).toMatch(
      /^✓ app in OpenCode, Cline and Claude Desktop\n {2}starts in \d+ ms; protocol 2024-11-05, 2025-11-25, 2026-07-28\n {2}tools: hello/,
    );
  });

  test("that is not built", () => {
    fs.removeSync(sandbox.resolvePath("app/dist"));
    return expectFixed("error not-built");
  });

  test("that was edited after its build", () => {
    sandbox.edit("app/src/tools/hello.ts", (text) => `${text}\n`);
    return expectFixed("error stale-build");
  });

  test("is not launched through an unrelated entry with its name", async () => {
    sandbox.write("app/.mcp.json", {
      mcpServers: { app: { ...createEntry(), env: { LOG: sandbox.resolvePath("log") } } },
    });
    await runDoctor();
    expect(sandbox.exists("log")).toBe(false);
    fs.removeSync(sandbox.resolvePath("app/.mcp.json"));
  });

  test("that lacks a variable", async () => {
    await sandbox.runCliOk(["add", "files"], { cwd: "app" });
    expect(listCodes(await runDoctor())).toEqual(["warning missing-variable"]);
    sandbox.write("app/.env", "\uFEFFALLOWED_DIRECTORIES=.\r\n");
    expect(listCodes(await runDoctor())).toEqual([]);
  });

  test("that is not registered", async () => {
    expect(await runDoctor("--client", "zed")).toMatchObject({
      ok: true,
      findings: [{ code: "not-registered" }],
      servers: [{ launched: true }],
    });
  });

  test("responds to call", async () => {
    const call = async (...args) =>
      (await sandbox.runCliOk(["call", ...args], { cwd: "app/src" })).stdout;
    expect(await call("hello", "name=Ada")).toBe("Hello, Ada!");
    expect(await call("hello", "--args", '{"name":"Bo"}', "--server", "app")).toBe("Hello, Bo!");
    expect(await call("--resource", "config://app")).toContain('"name": "app"');
    expect(await call("--prompt", "analyze-config", "config=a=1")).toMatch(/^user: .*\n\na=1$/);
    expect(await call()).toMatch(/timeZone\?: string[\s\S]*config:\/\/app[\s\S]*analyze-config/);
  });
});
