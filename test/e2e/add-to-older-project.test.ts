import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { readDirectoryTree } from "../support/files.ts";
import { buildRelease, RELEASE_COMMITS } from "../support/releases.js";
import { createInProcessSandbox, createUninstalledProject } from "../support/sandbox.ts";

const RECORD = ".create-mcp-server.json";
const RELEASES = Object.keys(RELEASE_COMMITS);

async function runRelease(sandbox, release, ...args) {
  await sandbox.runOk(process.execPath, [await buildRelease(release), ...args, "--no-install"]);
}

const runCommand = (sandbox, command) =>
  sandbox.runCliJson([...command.split(" "), "--no-install"]);

test.each(RELEASES)("in a project of %s, add and remove ask for upgrade first", async (release) => {
  const sandbox = createInProcessSandbox();
  await runRelease(
    sandbox,
    release,
    ".",
    "--name",
    "app",
    "--no-git",
    "--with",
    "files,postgres,http",
  );
  const before = readDirectoryTree(sandbox.resolvePath("."));
  const commands = [
    "add tool wipe --confirm",
    "add setting TASKS_DB",
    "add view hello",
    "add oauth",
    "remove files postgres oauth http",
    "remove starters",
    "remove tool wipe",
  ];
  for (const command of commands)
    expect((await runCommand(sandbox, command)).error, command).toMatchObject({
      code: "outdated",
      hint: expect.stringContaining("create-mcp-server upgrade"),
    });
  await sandbox.runCliOk(["register", "--client", "opencode", "--dry-run"]);
  const { findings } = await sandbox.runCliJson(["doctor"]);
  expect(findings).toContainEqual(expect.objectContaining({ code: "outdated" }));
  expect(readDirectoryTree(sandbox.resolvePath("."))).toEqual(before);

  for (const command of ["upgrade", ...commands])
    expect((await runCommand(sandbox, command)).error, command).toBeUndefined();
});

test.each(RELEASES)(
  "upgrade updates the test helper that %s added to another project",
  async (release) => {
    const sandbox = createInProcessSandbox();
    const dependencies = { "@modelcontextprotocol/server": "^2.6.0" };
    sandbox.write("package.json", { name: "app", dependencies });
    sandbox.write("tsconfig.json", { include: ["src"] });
    const server =
      'import { McpServer } from "@modelcontextprotocol/server";\nconst s = new McpServer({});\n';
    sandbox.write("src/index.ts", server);
    await runRelease(sandbox, release, "add", "tool", "ping");

    expect((await runCommand(sandbox, "add tool wipe --confirm")).error.code).toBe("outdated");
    expect(await runCommand(sandbox, "upgrade")).toMatchObject({ ok: true, from: release });
    expect(await runCommand(sandbox, "add tool wipe --confirm")).toMatchObject({ ok: true });
    expect(sandbox.read("test/connect.ts")).toMatch(/test-server\.js[\s\S]*answer/);
    expect([sandbox.readJson(RECORD).scaffolded, sandbox.exists("scripts")]).toEqual([
      undefined,
      false,
    ]);
  },
);

test("the record, and not the content of a file, says which add-ons a project has", async () => {
  const sandbox = await createUninstalledProject("--with", "docker");
  sandbox.write("Dockerfile", "FROM node\n");
  sandbox.write("src/index.ts", "export {};\n");
  sandbox.write("src/lib/allowed-paths.ts", "export const allowedPath = 1;\n");
  expect(await sandbox.add("docker")).toMatchObject({ present: ["docker"], files: [] });
  expect(await runCommand(sandbox, "remove files --force")).toMatchObject({ removed: [] });
  await sandbox.add("http");
  expect(sandbox.readJson(RECORD)).toMatchObject({ scaffolded: true, addons: { http: {} } });
});

test("upgrade restores a lost record", async () => {
  const sandbox = await createUninstalledProject("--with", "github,oauth,docker");
  const { scaffolded, addons, generated } = sandbox.readJson(RECORD);
  rmSync(sandbox.resolvePath(RECORD));
  const { files } = await runCommand(sandbox, "upgrade");
  expect(files).toEqual([{ action: "create", path: sandbox.resolvePath(RECORD) }]);
  expect(sandbox.readJson(RECORD)).toMatchObject({ scaffolded, addons, generated });
});

test("remove compares an add-on's files with its recorded options", async () => {
  const sandbox = await createUninstalledProject("--with", "docker");
  sandbox.edit("package.json", (text) => text.replace('"name": "app"', '"name": "renamed"'));
  expect(await runCommand(sandbox, "remove docker --dry-run")).toMatchObject({ ok: true });
  sandbox.write(RECORD, { ...sandbox.readJson(RECORD), addons: { docker: 1 } });
  expect((await runCommand(sandbox, "remove docker")).error).toMatchObject({
    code: "unreadable-file",
    message: expect.stringContaining("addons.docker"),
  });
});

test("add http refuses an SDK that is too old for it", async () => {
  const sandbox = await createUninstalledProject();
  sandbox.write("node_modules/@modelcontextprotocol/server/package.json", { version: "2.1.0" });
  expect((await sandbox.add("http")).error.message).toContain("2.1.0");
  expect(sandbox.exists("src/http.ts")).toBe(false);
});
