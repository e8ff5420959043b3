import { join, relative } from "node:path";
import fs from "fs-extra";
import { describe, expect, test } from "vitest";
import { isSameServer } from "../../src/clients/identity.ts";
import { clients } from "../../src/clients/index.ts";
import { loadClients } from "../../src/clients/load/load.ts";
import { registerServer } from "../../src/clients/write/register.ts";
import { unregisterServer } from "../../src/clients/write/unregister.ts";
import { createFakeHost } from "../support/host.ts";

const getClient = (id) => clients.find((client) => client.id === id);
const createLocal = (...argv) => ({
  kind: "local",
  command: argv[0],
  args: argv.slice(1),
  env: {},
});
const createRemote = (url, headers = {}) => ({ kind: "remote", url, headers });
const demo = createLocal("/opt/node", "/srv/demo/index.js");

function createFixture(id, platform) {
  const host = createFakeHost(platform);
  const client = getClient(id);
  const location = {
    host,
    projectDir: host.cwd,
    config: id === "generic" ? join(host.home, "x.json") : undefined,
  };
  return {
    host,
    add: (serverConfig = demo, options = {}, server = {}) =>
      registerServer(
        client,
        { name: "demo", serverConfig, ...server },
        { ...location, scope: "user", ...options },
      ),
    remove: () => unregisterServer(client, { name: "demo" }, location),
    entries: () => loadClients([client], location).installations.flatMap(({ entries }) => entries),
    write: (path, data) => fs.outputJsonSync(join(host.home, path), data, { spaces: 2 }),
    read: (path) => fs.readJsonSync(join(host.home, path)),
  };
}

describe.each(clients.map(({ id }) => id))("%s", (id) => {
  test("adds, reads, re-registers unchanged and removes an entry", async () => {
    const { add, remove, entries, host } = createFixture(id);
    host.env.GEMINI_CLI_TRUST_WORKSPACE = "true";
    const serverConfig = { ...demo, env: { A: "1" } };
    await add(createLocal("/opt/other"), {}, { name: "other" });
    const [
      {
        files: [file],
      },
    ] = await add(serverConfig, { dryRun: true });
    const before = fs.readFileSync(file, "utf8");

    expect(await add(serverConfig)).toMatchObject([{ status: "added" }]);
    expect(entries().at(-1)).toMatchObject({
      name: "demo",
      serverConfig,
      loadStatus: { status: "loaded" },
    });
    expect(await add(serverConfig)).toMatchObject([{ status: "unchanged" }]);
    expect(await remove()).toMatchObject([{ status: "removed" }]);
    expect(fs.readFileSync(file, "utf8")).toBe(before);
    if (process.platform !== "win32") expect(fs.statSync(file).mode & 0o777).toBe(0o600);
  });

  test("updates the same server, and rejects a different one without --force", async () => {
    const { add, entries } = createFixture(id);
    await add({ ...demo, env: { MINE: "1" } });
    expect(await add({ ...demo, command: "/new/node" })).toMatchObject([{ status: "updated" }]);
    expect(await add(createLocal("/opt/node", "/srv/b.js"))).toMatchObject([
      { error: { code: "name-taken" } },
    ]);
    const [forced] = await add(createLocal("/opt/node", "/srv/b.js"), { force: true });
    expect(forced.notes[0]).toMatch(/^Kept its env/);
    expect(entries()[0].serverConfig).toMatchObject({ args: ["/srv/b.js"], env: { MINE: "1" } });
  });

  test("keeps the arguments that the user added to a project's entry", async () => {
    const { add, entries } = createFixture(id);
    await add(createLocal("/opt/node", "/srv/demo/index.js", "--readonly"));
    await add({ ...demo, command: "/new/node" }, {}, { keepsArguments: true });
    expect(entries()[0].serverConfig).toEqual(
      createLocal("/new/node", "/srv/demo/index.js", "--readonly"),
    );
  });

  test.skipIf(id === "claude-desktop")("never copies headers to another origin", async () => {
    const { add, entries } = createFixture(id);
    await add(createRemote("https://a.example/mcp", { Authorization: "secret" }));
    await add(createRemote("https://a.example/v2"), { force: true });
    expect(entries()[0].serverConfig).toEqual(
      createRemote("https://a.example/v2", { Authorization: "secret" }),
    );
    await add(createRemote("https://b.example/v2"), { force: true });
    expect(entries()[0].serverConfig).toEqual(createRemote("https://b.example/v2"));
    await add(demo, { force: true });
    expect(JSON.stringify(entries()[0].value)).not.toMatch(/example|remote|http/i);
  });
});

test.each([
  ["opencode", "win32", {}, ".config/opencode/opencode.json"],
  ["opencode", "darwin", { XDG_CONFIG_HOME: "x" }, "x/opencode/opencode.json"],
  ["opencode", "linux", { OPENCODE_CONFIG: "mine.json" }, "mine.json"],
  ["cline", "linux", { XDG_CONFIG_HOME: "x" }, ".cline/data/settings/cline_mcp_settings.json"],
  ["cline", "linux", { CLINE_DIR: "x" }, "x/data/settings/cline_mcp_settings.json"],
  ["cline", "linux", { CLINE_DIR: "x", CLINE_DATA_DIR: "y" }, "y/settings/cline_mcp_settings.json"],
  ["cline", "linux", { CLINE_DATA_DIR: "y", CLINE_MCP_SETTINGS_PATH: "z.json" }, "z.json"],
  ["claude-desktop", "darwin", {}, "Library/Application Support/Claude/claude_desktop_config.json"],
  ["claude-desktop", "win32", { APPDATA: "x" }, "x/Claude/claude_desktop_config.json"],
  ["claude-code", "linux", { CLAUDE_CONFIG_DIR: "x" }, "x/.claude.json"],
  ["cursor", "win32", {}, ".cursor/mcp.json"],
  ["vscode", "darwin", {}, "Library/Application Support/Code/User/mcp.json"],
  ["vscode", "linux", {}, ".config/Code/User/mcp.json"],
  ["codex", "linux", { CODEX_HOME: "x" }, "x/config.toml"],
  ["gemini", "linux", { GEMINI_CLI_HOME: "x" }, "x/.gemini/settings.json"],
  ["zed", "darwin", { XDG_CONFIG_HOME: "x" }, ".config/zed/settings.json"],
  ["zed", "win32", { APPDATA: "x" }, "x/Zed/settings.json"],
])("%s on %s with %j uses %s", async (id, platform, env, expected) => {
  const { host, add } = createFixture(id, platform);
  for (const [name, path] of Object.entries(env)) host.env[name] = join(host.home, path);
  const [{ files }] = await add();
  expect(files.map((file) => relative(host.home, file))).toEqual([join(expected)]);
});

describe("OpenCode", () => {
  const file = ".config/opencode/opencode.json";
  const other = { type: "local", command: ["other"] };

  test("edits the file that contains the user's servers", async () => {
    const { add, write, read } = createFixture("opencode");
    write(file, { model: "m" });
    write(`${file}c`, { mcp: { other } });
    await add();
    expect(read(file)).toEqual({ model: "m" });
    expect(Object.keys(read(`${file}c`).mcp)).toEqual(["other", "demo"]);
  });

  test("keeps the nested shape, but not inside a server named servers", async () => {
    const { add, write, read } = createFixture("opencode");
    write(file, { mcp: { servers: { other } } });
    await add();
    expect(Object.keys(read(file).mcp.servers)).toEqual(["other", "demo"]);
    write(file, { mcp: { servers: other } });
    await add();
    expect(read(file).mcp).toEqual({ servers: other, demo: expect.anything() });
  });

  test("updates and removes a name that is in both shapes", async () => {
    const { add, remove, write, entries } = createFixture("opencode");
    write(file, { mcp: { demo: other, servers: { demo: other } } });
    await add(demo, { force: true });
    expect(entries().map(({ serverConfig }) => serverConfig)).toEqual([demo, demo]);
    await remove();
    expect(entries()).toEqual([]);
  });

  test.each([
    ["project/opencode.json", "user"],
    [".opencode/opencode.json", "project"],
  ])("fails when %s would shadow an entry in %s scope", async (path, scope) => {
    const { add, write, entries } = createFixture("opencode");
    write(path, { mcp: { demo: other } });
    const [{ error }] = await add(demo, { scope });
    expect(error).toMatchObject({
      code: "would-not-load",
      message: expect.stringContaining(join(path)),
    });
    expect(entries()).toHaveLength(1);
  });
});

describe("Cline", () => {
  const file = ".cline/data/settings/cline_mcp_settings.json";

  test("writes the extension's older file too, where the extension is installed", async () => {
    const { host, add, read } = createFixture("cline");
    const storage = ".config/Cursor/User/globalStorage/saoudrizwan.claude-dev";
    fs.ensureDirSync(join(host.home, storage));
    await add();
    const expected = {
      mcpServers: {
        demo: { command: demo.command, args: demo.args, disabled: false, autoApprove: [] },
      },
    };
    expect([read(file), read(`${storage}/settings/cline_mcp_settings.json`)]).toEqual([
      expected,
      expected,
    ]);
  });

  test("keeps the nested shape that its own command writes", async () => {
    const { add, write, read } = createFixture("cline");
    const transport = { type: "stdio", command: "node", args: demo.args, env: { A: "1" } };
    write(file, { mcpServers: { demo: { transport, timeout: 5 } } });
    await add();
    expect(read(file).mcpServers.demo).toEqual({
      transport: { ...transport, command: demo.command },
      timeout: 5,
    });
  });

  test.each([{ type: "http", url: "https://a.example" }, { command: "x", env: { PORT: 1 } }, {}])(
    "fails if the file has the invalid entry %j",
    async (entry) => {
      const { add, write } = createFixture("cline");
      write(file, { mcpServers: { bad: entry } });
      expect(await add()).toMatchObject([
        { error: { code: "would-not-load", message: expect.stringContaining('"bad"') } },
      ]);
    },
  );
});

test("in Codex, a forwarded variable replaces its literal value", async () => {
  const { add, entries } = createFixture("codex");
  await add({ ...demo, env: { TOKEN: "old" } });
  await add(demo, {}, { passEnv: ["TOKEN"] });
  expect(entries()[0]).toMatchObject({ value: { env_vars: ["TOKEN"] } });
  expect(entries()[0].serverConfig).toEqual(demo);
});

test.each([
  ["gemini", ".gemini/mcp-server-enablement.json", () => ({ demo: { enabled: false } })],
  ["gemini", ".gemini/settings.json", () => ({ mcp: { allowed: ["other"] } })],
  [
    "claude-code",
    ".claude.json",
    (cwd) => ({ projects: { [cwd.replaceAll("\\", "/")]: { disabledMcpServers: ["demo"] } } }),
  ],
  ["opencode", ".config/opencode/opencode.json", () => ({ model: "{file:./gone}" })],
])("%s fails when %s would keep the server from loading", async (id, path, data) => {
  const { host, add, write } = createFixture(id);
  write(path, data(host.cwd));
  expect(await add()).toMatchObject([{ error: { code: "would-not-load" } }]);
});

test("Claude Desktop on Windows prefers the packaged file, and fails if there are two packages", async () => {
  const { host, add } = createFixture("claude-desktop", "win32");
  fs.ensureDirSync(join(host.home, "AppData/Roaming/Claude"));
  fs.ensureDirSync(join(host.home, "AppData/Local/Packages/Claude_a"));
  expect((await add())[0].files[0]).toContain(join("Claude_a/LocalCache/Roaming/Claude"));
  fs.ensureDirSync(join(host.home, "AppData/Local/Packages/Claude_b"));
  expect((await add())[0].error.hint).toContain("--config");
  expect(await add(demo, { config: join(host.home, "chosen.json") })).toMatchObject([
    { status: "added" },
  ]);
});

test.each([
  ["claude-desktop", createRemote("https://a.example"), "user", "Connectors"],
  ["cline", demo, "project", "--scope user"],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the client's own syntax
  ["vscode", createLocal("x", "${workspaceFolder}"), "user", "--env NAME"],
])("%s rejects an unsupported entry, with a hint", async (id, serverConfig, scope, hint) => {
  const { add, entries } = createFixture(id);
  expect(await add(serverConfig, { scope })).toMatchObject([
    { error: { code: "unsupported", hint: expect.stringContaining(hint) } },
  ]);
  expect(entries()).toEqual([]);
});

test.each([
  ["npx -y pkg /a", "/usr/bin/npx pkg@2 /b", true],
  ["cmd /c npx -y @s/pkg", "node.exe npx-cli.js -y @s/pkg@latest", true],
  ["npx -y @s/one", "npx -y @s/two", false],
  ["npx mcp-remote https://a.example", "npx mcp-remote https://b.example", false],
  ["node /a/index.js", "/opt/node --no-warnings /a/index.js", true],
  ["npx tsx /a.ts", "npx tsx /b.ts", false],
  ["npx launcher run @a/one", "npx launcher run @b/two", false],
  ["docker run -i one", "docker run -i two", false],
  ["uvx --python 3.12 one", "uvx --python 3.12 two", false],
])("%s and %s are the same server: %s", (a, b, expected) => {
  expect(isSameServer(createLocal(...a.split(" ")), createLocal(...b.split(" ")))).toBe(expected);
});
