import { join } from "node:path";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { createInProcessSandbox, REPOSITORY_ROOT } from "../support/sandbox.ts";

const server = fs.readFileSync(join(REPOSITORY_ROOT, "test/support/faulty-server.js"), "utf8");
const posixTest = test.skipIf(process.platform === "win32");

/** A built project that needs no install. */
function writeProject(sandbox, directory, name) {
  const dependencies = { "@modelcontextprotocol/server": "2" };
  const scripts = { build: "true" };
  sandbox.write(`${directory}/package.json`, {
    name,
    type: "module",
    bin: "dist/index.js",
    dependencies,
    scripts,
  });
  sandbox.write(`${directory}/node_modules/@modelcontextprotocol/server/package.json`, {});
  sandbox.write(
    `${directory}/src/index.ts`,
    'import { McpServer } from "@modelcontextprotocol/server";\nnew McpServer();',
  );
  sandbox.write(`${directory}/dist/index.js`, server);
}

test("--fix updates the user's and the project's entry of a project that has moved", async () => {
  const sandbox = createInProcessSandbox();
  writeProject(sandbox, "old", "notes");
  const entry = {
    type: "local",
    command: [process.execPath, sandbox.resolvePath("old/dist/index.js")],
  };
  for (const file of ["~/.config/opencode/opencode.json", "old/opencode.json"])
    sandbox.write(file, { mcp: { notes: entry } });
  fs.moveSync(sandbox.resolvePath("old"), sandbox.resolvePath("new"));
  const { fixed, servers, exitCode } = await sandbox.runCliJson(["doctor", "--fix"], {
    cwd: "new",
  });
  expect([exitCode, fixed.length, servers[0].clients]).toEqual([0, 2, ["opencode"]]);
});

test("another project's stale build is only a warning", async () => {
  const sandbox = createInProcessSandbox();
  for (const name of ["mine", "other"]) writeProject(sandbox, name, name);
  fs.utimesSync(sandbox.resolvePath("other/dist/index.js"), 1, 1);
  const other = {
    type: "local",
    command: [process.execPath, sandbox.resolvePath("other/dist/index.js")],
  };
  sandbox.write("~/.config/opencode/opencode.json", { mcp: { other } });
  const { findings, exitCode } = await sandbox.runCliJson(["doctor"], { cwd: "mine" });
  expect(findings).toContainEqual(
    expect.objectContaining({ code: "stale-build", severity: "warning" }),
  );
  expect(exitCode).toBe(0);
});

test("call starts a project's relative script from a subdirectory", async () => {
  const sandbox = createInProcessSandbox();
  writeProject(sandbox, ".", "notes");
  sandbox.write("opencode.json", {
    mcp: { x: { type: "local", command: ["node", "dist/index.js"] } },
  });
  await sandbox.runCliOk(["call", "echo", "--server", "x"], { cwd: "src" });
});

test("after a crash, doctor names a variable that the client does not pass on", async () => {
  const sandbox = createInProcessSandbox({ NOTES_TOKEN: "long-secret" });
  sandbox.write(
    "s.mjs",
    `if (!process.env.NOTES_TOKEN) throw new Error("Set NOTES_TOKEN");\n${server}`,
  );
  sandbox.write("~/.gemini/settings.json", {
    mcpServers: { x: { command: "node", args: [sandbox.resolvePath("s.mjs")] } },
  });
  const { findings } = await sandbox.runCliJson(["doctor", "x"]);
  expect(findings).toMatchObject([{ fix: expect.stringContaining("--env NOTES_TOKEN") }]);
});

posixTest("a crash on an old Node names its version, and --fix writes a newer one", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write("s.mjs", server);
  sandbox.write(
    "old/node",
    '#!/bin/sh\n[ "$1" = --version ] && exec echo v16.20.2\necho SyntaxError >&2; exit 1\n',
  );
  fs.chmodSync(sandbox.resolvePath("old/node"), 0o755);
  const x = {
    type: "local",
    command: [sandbox.resolvePath("old/node"), sandbox.resolvePath("s.mjs")],
  };
  sandbox.write("opencode.json", { mcp: { x } });
  const { fixed, exitCode } = await sandbox.runCliJson(["doctor", "x", "--fix"]);
  expect([exitCode, fixed]).toMatchObject([0, [{ cause: expect.stringContaining("v16.20.2") }]]);
});

posixTest(
  "--fix replaces a Node that the project's engines exclude, though it still starts",
  async () => {
    const sandbox = createInProcessSandbox();
    sandbox.write("app/s.mjs", server);
    sandbox.write("app/package.json", {
      main: "s.mjs",
      engines: { node: ">=26" },
      dependencies: { "@modelcontextprotocol/server": "2" },
    });
    fs.symlinkSync(
      join(REPOSITORY_ROOT, "node_modules"),
      sandbox.resolvePath("node_modules"),
      "junction",
    );
    const shim = `#!/bin/sh\n[ "$1" = --version ] && exec echo v24.1.0\nexec "${process.execPath}" "$@"\n`;
    fs.outputFileSync(sandbox.resolvePath("old/node"), shim, { mode: 0o755 });
    const x = {
      type: "local",
      command: [sandbox.resolvePath("old/node"), sandbox.resolvePath("app/s.mjs")],
    };
    sandbox.write("opencode.json", { mcp: { x } });
    const { fixed, exitCode } = await sandbox.runCliJson(["doctor", "x", "--fix"]);
    expect([exitCode, fixed]).toMatchObject([0, [{ cause: expect.stringContaining("v24.1.0") }]]);
    expect(sandbox.read("opencode.json")).not.toContain("old");
  },
);

test("z.date() in a schema names the tool and a replacement type", async () => {
  const sandbox = createInProcessSandbox();
  fs.symlinkSync(
    join(REPOSITORY_ROOT, "node_modules"),
    sandbox.resolvePath("node_modules"),
    "junction",
  );
  sandbox.write(
    "s.mjs",
    `import { McpServer } from "@modelcontextprotocol/server";
    import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
    import { z } from "zod";
    const server = new McpServer({ name: "s", version: "1" });
    server.registerTool("sound", { inputSchema: z.object({ day: z.iso.date() }) }, () => {});
    server.registerTool(
      "remind", { inputSchema: z.object({ at: z.date() }) }, () => {});
    await server.connect(new StdioServerTransport());`,
  );
  const { findings } = await sandbox.runCliJson(["doctor", "--", "node", "s.mjs"]);
  expect(findings).toMatchObject([
    {
      evidence: expect.stringMatching(/^remind, at .*s\.mjs:7$/),
      fix: expect.stringContaining("z.iso.datetime()"),
    },
  ]);
});
