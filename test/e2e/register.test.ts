import { join } from "node:path";
import fs from "fs-extra";
import { describe, expect, inject, onTestFinished, test, vi } from "vitest";
import { createInProcessSandbox } from "../support/sandbox.ts";

const OPENCODE = "~/.config/opencode/opencode.json";
const CLINE = "~/.cline/data/settings/cline_mcp_settings.json";
const getRegisterArgs = (name, clients, ...flags) => [
  "register",
  name,
  "--client",
  clients,
  ...flags,
  "--",
  "node",
  `/srv/${name}.js`,
];

test("16 concurrent registrations are all written", async () => {
  const sandbox = createInProcessSandbox();
  const names = Array.from({ length: 16 }, (_, index) => `s${index}`);
  await Promise.all(
    names.map((name) => sandbox.spawnCliOk(getRegisterArgs(name, "opencode,cline,codex"))),
  );
  const { servers } = await sandbox.runCliJson(["list"]);
  expect(servers).toHaveLength(48);
  expect(sandbox.listDirectory("~/.codex")).toEqual(["config.toml"]);
});

test("waits for a lock that is held, and takes over one that is stale", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write(`${CLINE}.lock/owner.1.2.3`, "1.2.3");
  const readDirectory = vi.spyOn(fs, "readdirSync");
  onTestFinished(() => readDirectory.mockRestore());
  const running = sandbox.runCliOk(getRegisterArgs("demo", "cline"));
  // Each failed attempt lists the lock's owners.
  const countAttempts = () =>
    readDirectory.mock.calls.filter(([path]) => String(path).endsWith(".lock")).length;
  await expect.poll(countAttempts, { timeout: 20_000 }).toBeGreaterThan(2);
  expect(sandbox.exists(CLINE)).toBe(false);
  fs.utimesSync(sandbox.resolvePath(`${CLINE}.lock`), 0, 0);
  await running;
  expect(sandbox.listDirectory(`${CLINE}/..`)).toEqual(["cline_mcp_settings.json"]);
});

test("one broken file is not edited, the entry is printed, and the other client is registered", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write(OPENCODE, '{\n  "token": "hunter2",\n  "mcp": {');
  const { exitCode, all } = await sandbox.runCli(getRegisterArgs("demo", "opencode,cline"));
  expect(exitCode).toBe(1);
  expect(all).toContain("opencode.json, line 3: the file ends");
  expect(all).toContain('"type": "local"');
  expect(all).not.toContain("hunter2");
  expect(sandbox.read(OPENCODE)).toMatch(/"mcp": \{$/);
  expect(sandbox.readJson(CLINE).mcpServers.demo.args).toEqual(["/srv/demo.js"]);
  expect(await sandbox.runCliJson(["list"])).toMatchObject({
    exitCode: 1,
    servers: [{ name: "demo", client: "cline", scope: "user", file: sandbox.resolvePath(CLINE) }],
  });
});

test("rejects a server map that is an array, and a file that is not UTF-8", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write(CLINE, { mcpServers: [] });
  fs.outputFileSync(sandbox.resolvePath(OPENCODE), Buffer.from("\uFEFF{}", "utf16le"));
  const { clients } = await sandbox.runCliJson(getRegisterArgs("demo", "opencode,cline"));
  expect(clients.map(({ error }) => error.message)).toEqual([
    expect.stringContaining("not UTF-8"),
    expect.stringContaining('line 2: "mcpServers" must be an object'),
  ]);
});

test("no output shows a secret", async () => {
  const sandbox = createInProcessSandbox();
  const local = ["register", "db", "--client", "opencode,codex", "--env", "A=hunter2"];
  const command = ["--", "node", "/srv/db.js", "postgres://me:hunter2@db/app"];
  const remote = [
    "register",
    "web",
    "--client",
    "opencode",
    "--url",
    "https://me:hunter2@example.com/mcp",
    "--header",
    "X: hunter2",
  ];
  for (const flags of [["--dry-run"], ["--dry-run", "--json"], ["--json"], []]) {
    expect((await sandbox.runCliOk([...local, ...flags, ...command])).all).not.toContain("hunter2");
    expect((await sandbox.runCliOk([...remote, ...flags])).all).not.toContain("hunter2");
  }
  const failing = [
    getRegisterArgs("db", "opencode"),
    [...remote, "--header", "hunter2"],
    [...remote, "--heder=hunter2"],
    ["register", "x", "npx", "hunter2"],
  ];
  for (const args of [["list"], ["list", "--json"], ...failing])
    expect((await sandbox.runCli(args)).all).not.toContain("hunter2");
  expect(sandbox.read(OPENCODE).match(/hunter2/g)).toHaveLength(4);
});

test("--env NAME writes a reference, or prints a note if the client has no syntax for one", async () => {
  const sandbox = createInProcessSandbox({ TOKEN: "hunter2" });
  const { clients } = await sandbox.runCliJson(
    getRegisterArgs("demo", "opencode,cline,codex", "--env", "TOKEN"),
  );
  expect(sandbox.readJson(OPENCODE).mcp.demo.environment).toEqual({ TOKEN: "{env:TOKEN}" });
  expect(sandbox.read("~/.codex/config.toml")).toContain('env_vars = ["TOKEN"]');
  expect(sandbox.read(CLINE)).not.toContain("TOKEN");
  expect(clients[1].notes[0]).toContain("--env TOKEN=<value>");
});

test("a literal secret goes into a tracked file only with --force", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write(".mcp.json", { mcpServers: {} });
  sandbox.write("src/deep/file", "");
  await sandbox.runOk("git", ["init"]);
  await sandbox.runOk("git", ["add", "."]);
  const attempt = (...flags) =>
    sandbox.runCliJson(getRegisterArgs("demo", "claude-code", "--scope", "project", ...flags), {
      cwd: "src/deep",
    });
  expect((await attempt("--env", "KEY=hunter2")).error.code).toBe("tracked-secret");
  expect((await attempt("--env", "KEY")).ok).toBe(true);
  expect((await attempt("--env", "KEY=hunter2", "--force")).ok).toBe(true);
  expect(sandbox.read(".mcp.json")).toContain("hunter2");
});

test("a literal secret makes git ignore a new project file", async () => {
  const sandbox = createInProcessSandbox();
  await sandbox.runOk("git", ["init"]);
  await sandbox.runCliOk(
    getRegisterArgs("demo", "cursor", "--scope", "project", "--env", "KEY=hunter2"),
  );
  await sandbox.runOk("git", ["check-ignore", ".cursor/mcp.json"]);
});

test("rejects a variable whose value would invalidate OpenCode's config", async () => {
  const sandbox = createInProcessSandbox({ FOLDER: "C:\\Users" });
  const { error } = await sandbox.runCliJson(
    getRegisterArgs("demo", "opencode", "--env", "FOLDER"),
  );
  expect(error?.message).toContain("backslash");
});

test("makes paths absolute, and says how to write an argument that may be a path", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write("notes/a.md", "");
  const add = (...args) =>
    sandbox.runCliJson(["register", "n", "--client", "cline", "--force", ...args]);
  for (const args of [
    ["--", "node", "-", "notes"],
    ["--", "node", "-", "--root=notes"],
    ["--", "node", "-", "notes/new.db"],
    ["--env", "ROOT=notes", "--", "node"],
  ]) {
    expect((await add(...args)).warning).toContain("./notes");
  }
  const paths = ["serve", "--a=notes/a.md", "--b=~/x"];
  const { warning } = await add("--env", "ROOT=./notes", "--", "node", ...paths);
  expect(warning).toBeUndefined();
  expect(sandbox.readJson(CLINE).mcpServers.n).toMatchObject({
    args: [
      "serve",
      `--a=${sandbox.resolvePath("notes/a.md")}`,
      `--b=${sandbox.resolvePath("~/x")}`,
    ],
    env: { ROOT: sandbox.resolvePath("notes") },
  });
});

test.each([
  [["register", "demo", "--", "node"], 2, "--client"],
  [["register", "--client", "cline"], 1, "not inside an MCP server project"],
  [["register", "my server", "--client", "cline", "--", "node"], 2, "my server"],
  [["register", "servers", "--client", "cline", "--", "node"], 2, "servers"],
  [["register", "demo", "--client", "cline", "--", "no-such-program"], 1, "not a program"],
  [["register", "demo", "--client", "cline", "--url", "example.com"], 2, "--url"],
])("%j fails and names the cause", async (args, exitCode, cause) => {
  const sandbox = createInProcessSandbox();
  expect(await sandbox.runCliJson(args)).toMatchObject({
    exitCode,
    error: { message: expect.stringContaining(cause) },
  });
  expect(sandbox.listDirectory("~/")).toEqual([]);
});

describe.skipIf(process.platform === "win32")("with links", () => {
  test("writes through a link and keeps the mode; rejects a broken link", async () => {
    const sandbox = createInProcessSandbox();
    sandbox.write("dotfiles/opencode.json", "{}");
    fs.chmodSync(sandbox.resolvePath("dotfiles/opencode.json"), 0o640);
    fs.ensureSymlinkSync(
      sandbox.resolvePath("dotfiles/opencode.json"),
      sandbox.resolvePath(OPENCODE),
    );
    await sandbox.runCliOk(getRegisterArgs("demo", "opencode"));
    expect(fs.lstatSync(sandbox.resolvePath(OPENCODE)).isSymbolicLink()).toBe(true);
    expect(fs.statSync(sandbox.resolvePath(OPENCODE)).mode & 0o777).toBe(0o640);
    expect(sandbox.read("dotfiles/opencode.json")).toContain("demo");
    fs.removeSync(sandbox.resolvePath("dotfiles"));
    expect((await sandbox.runCliJson(getRegisterArgs("demo", "opencode"))).error.message).toContain(
      "link to a file that does not exist",
    );
  });

  test("uses the symlink to Node, which stays valid after an upgrade", async () => {
    const sandbox = createInProcessSandbox();
    const link = join(sandbox.root, "brew/bin/node");
    fs.ensureSymlinkSync(process.execPath, link);
    await sandbox.runOk(link, [inject("bin"), ...getRegisterArgs("demo", "cline")]);
    expect(sandbox.readJson(CLINE).mcpServers.demo.command).toBe(link);
  });

  test("a script with a shebang and a relative path starts with no PATH, in any directory", async () => {
    const sandbox = createInProcessSandbox();
    fs.outputFileSync(
      sandbox.resolvePath("bin/serve"),
      '#!/usr/bin/env node\nconsole.log(require("fs").readFileSync(process.argv[2], "utf8"))',
      { mode: 0o755 },
    );
    sandbox.write("data.txt", "found");
    await sandbox.runCliOk([
      "register",
      "demo",
      "--client",
      "claude-desktop",
      "--",
      "./bin/serve",
      "data.txt",
    ]);
    const [{ file }] = (await sandbox.runCliJson(["list"])).servers;
    const { command, args, env } = sandbox.readJson(file).mcpServers.demo;
    expect(
      (await sandbox.runOk(command, args, { cwd: "/", env: { PATH: "/nowhere", ...env } })).stdout,
    ).toBe("found");
  });
});
