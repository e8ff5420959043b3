import { createInterface } from "node:readline";
import { beforeAll, expect, test } from "vitest";
import { createSandbox } from "../support/sandbox.ts";
import { getInstalledPath, isolateClients } from "./isolation.ts";

const projectSandbox = createSandbox();
const project = projectSandbox.resolvePath("My Servers/weather");

beforeAll(() => projectSandbox.runCliOk([project, "--yes", "--client", "opencode,cline"]));

async function registerProject(args, options = { cwd: project }) {
  const sandbox = createSandbox();
  await sandbox.runCliOk(["register", ...args], options);
  return { sandbox, ...(await isolateClients(sandbox)) };
}

test.each(["opencode", "opencode2", "cline"])(
  "%s calls hello on a server that one command made",
  async (client) => {
    const { runTurn } = await isolateClients(projectSandbox);
    expect(await runTurn(client, "hello", { name: "Ada" })).toContain("Hello, Ada!");
  },
);

test.each(["opencode", "opencode2"])(
  "%s finds a project-scope entry from a subfolder",
  async (client) => {
    const { runTurn } = await registerProject(["--client", "opencode", "--scope", "project"]);
    expect(await runTurn(client, "hello", { name: "Ada" }, { cwd: `${project}/src` })).toContain(
      "Hello, Ada!",
    );
    await projectSandbox.runCliOk(["unregister", "--client", "opencode", "--scope", "project"], {
      cwd: project,
    });
  },
);

test.each(["opencode", "opencode2"])(
  "%s reads a nested entry with a timeout, in OPENCODE_CONFIG",
  async (client) => {
    const sandbox = createSandbox();
    sandbox.env.OPENCODE_CONFIG = sandbox.resolvePath("~/custom.json");
    sandbox.write("~/custom.json", { mcp: { servers: {} } });
    await sandbox.runCliOk(["register", "--client", "opencode", "--timeout", "20"], {
      cwd: project,
    });
    expect(sandbox.readJson("~/custom.json").mcp.servers.weather.timeout.startup).toBe(20_000);
    expect(
      await (await isolateClients(sandbox)).runTurn(client, "hello", { name: "Ada" }),
    ).toContain("Hello, Ada!");
  },
);

test.each(["opencode", "cline"])("%s calls the filesystem server through npx", async (client) => {
  const notes = projectSandbox.resolvePath("notes");
  projectSandbox.write("notes/a.txt", "the note");
  // With no network, npx finds the package among the directory's own.
  const cwd = getInstalledPath("..");
  const { runTurn } = await registerProject(
    [
      "filesystem",
      "--client",
      client,
      "--",
      "npx",
      "-y",
      "@modelcontextprotocol/server-filesystem",
      notes,
    ],
    {},
  );
  const env = { npm_config_offline: "true" };
  expect(await runTurn(client, "list_allowed_directories", {}, { cwd, env })).toMatch(
    /Allowed directories/,
  );
});

function trustInClaudeCode(sandbox) {
  sandbox.write("~/.claude.json", {
    ...sandbox.readJson("~/.claude.json"),
    projects: { [sandbox.resolvePath(".")]: { hasTrustDialogAccepted: true } },
  });
}

async function listCodexServers({ run }, options) {
  const child = run("codex", ["app-server"], { ...options, stdin: "pipe" });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
  send({ method: "initialized" });
  send({ id: 2, method: "mcpServerStatus/list", params: {} });
  for await (const line of createInterface({ input: child.stdout })) {
    const { id, result } = JSON.parse(line);
    if (id !== 2) continue;
    child.stdin.end();
    return result.data;
  }
}

test("Claude Code connects", async () => {
  const { sandbox, runForOutput } = await registerProject([
    "--client",
    "claude-code",
    "--timeout",
    "90",
  ]);
  trustInClaudeCode(sandbox);
  expect(await runForOutput("claude", ["mcp", "list"])).toMatch(/weather: .*Connected/);
});

test("Codex connects", async () => {
  const [server] = await listCodexServers(
    await registerProject(["--client", "codex", "--timeout", "90"]),
  );
  expect([server.name, Object.keys(server.tools).sort()]).toEqual([
    "weather",
    ["get_current_time", "hello"],
  ]);
});

test("Gemini CLI connects", async () => {
  const { runForOutput } = await registerProject(["--client", "gemini", "--timeout", "90"]);
  expect(await runForOutput("gemini", ["mcp", "list"])).toMatch(/weather: .* - Connected/);
});

const AWKWARD = `{env:HOME} {file:x} $HOME \${HOME} \${NO:-x} a$$b$ \\$HOME C:\\temp "q" ~/x`;
const env = { PASSED: "from the client" };

const CONNECT = {
  opencode: ({ runForOutput }) => runForOutput("opencode", ["mcp", "list"], { env }),
  cline: ({ runTurn }) => runTurn("cline", "hello", { name: "Ada" }, { env }),
  codex: (isolated) => listCodexServers(isolated, { env }),
  gemini: ({ runForOutput }) => runForOutput("gemini", ["mcp", "list"], { env }),
  "claude-code": ({ sandbox, runForOutput }) => {
    trustInClaudeCode(sandbox);
    return runForOutput("claude", ["mcp", "list"], { env });
  },
};

test.each(Object.keys(CONNECT))(
  "%s hands on literal text unchanged, and a variable by name",
  async (client) => {
    const record = projectSandbox.resolvePath(`${client}.json`);
    projectSandbox.write(
      `${client}.mjs`,
      `import { writeFileSync } from "node:fs";
    writeFileSync(${JSON.stringify(record)}, JSON.stringify([process.argv[2], process.env.TEXT, process.env.PASSED]));
    await import(${JSON.stringify(`${project}/dist/index.js`)});`,
    );
    const flags = ["--client", client, "--env", `TEXT=${AWKWARD}`, "--env", "PASSED"];
    await CONNECT[client](
      await registerProject(
        ["spy", ...flags, "--", "node", projectSandbox.resolvePath(`${client}.mjs`), AWKWARD],
        {},
      ),
    );
    expect(projectSandbox.readJson(record)).toEqual([AWKWARD, AWKWARD, env.PASSED]);
  },
);

test.each(["opencode", "codex", "gemini", "claude-code"])(
  "%s sends literal headers unchanged, and a token by name",
  async (client) => {
    const sandbox = createSandbox();
    const isolated = await isolateClients(sandbox);
    const text = client === "claude-code" ? AWKWARD.replaceAll("${", "{") : AWKWARD;
    const script = `const server = require("http").createServer((request, response) => {
    require("fs").writeFileSync("headers.json", JSON.stringify(request.headers));
    response.writeHead(500).end();
  }).listen(0, "127.0.0.1", () => console.log(server.address().port))`;
    const { firstLine: port } = await isolated.startScript(["-e", script]);
    await sandbox.runCliOk([
      "register",
      "spy",
      "--client",
      client,
      "--url",
      `http://127.0.0.1:${port}/mcp`,
      "--header",
      `X-Text=${text}`,
      "--token-env",
      "PASSED",
    ]);
    await CONNECT[client]({ sandbox, ...isolated });
    expect(sandbox.readJson("headers.json")).toMatchObject({
      "x-text": text,
      authorization: `Bearer ${env.PASSED}`,
    });
  },
);
