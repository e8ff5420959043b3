import { join } from "node:path";
import { expect, test } from "vitest";
import { readDirectoryTree } from "../support/files.ts";
import { createUninstalledProject, REPOSITORY_ROOT } from "../support/sandbox.ts";
import { addViewTools } from "../support/view-tools.ts";

const API = join(REPOSITORY_ROOT, "test/fixtures/openapi/wire.json");

async function createProject(...flags) {
  const sandbox = await createUninstalledProject(...flags);
  return {
    ...sandbox,
    remove: (...args) => sandbox.runCliJson(["remove", ...args, "--no-install"]),
    readFiles: () => readDirectoryTree(sandbox.resolvePath(".")),
  };
}

const getApiToolName = (sandbox) =>
  sandbox.readJson("src/openapi/operations.json").operations[0].name;

test("adding and removing a view for each kind of tool restores the original bytes", async () => {
  const sandbox = await createProject();
  await sandbox.add("openapi", API, "calculator");
  addViewTools(sandbox);
  await sandbox.add("tool", "wipe", "--confirm");
  const before = sandbox.readFiles();
  expect(JSON.stringify(before)).not.toMatch(/attachView|bundleViews|ext-apps/);
  const tools = ["hello", "list_orders", "echo", "wipe", "calculate", getApiToolName(sandbox)];
  for (const tool of tools) expect((await sandbox.add("view", tool)).added).toEqual([tool]);
  expect((await sandbox.add("view", "hello")).files).toEqual([]);
  expect(sandbox.read("src/server.ts")).toContain(
    `attachView(server, "${getApiToolName(sandbox)}"`,
  );

  await sandbox.remove("view", "hello");
  expect(sandbox.read("src/tools/hello.ts")).toBe(before["src/tools/hello.ts"]);
  expect(sandbox.read("rolldown.config.ts")).toContain("bundleViews");
  expect((await sandbox.remove("view", ...tools.slice(1))).error).toBeUndefined();
  expect(sandbox.readFiles()).toEqual(before);
});

test("files with CRLF, a BOM, tabs and comments keep them", async () => {
  const sandbox = await createProject();
  sandbox.edit("tsconfig.json", (text) =>
    text.replace('"include"', '// Mine\n  "exclude": [\n    "old" // why\n  ],\n  $&'),
  );
  const edited = ["src/tools/hello.ts", "rolldown.config.ts", "tsconfig.json", "package.json"];
  for (const path of edited)
    sandbox.edit(path, (text) => `\uFEFF${text.replaceAll("  ", "\t").replaceAll("\n", "\r\n")}`);
  const before = sandbox.readFiles();
  expect((await sandbox.add("view", "hello")).error).toBeUndefined();
  for (const path of edited) expect(sandbox.read(path)).not.toMatch(/[^\r]\n|^ {2}/m);
  expect(sandbox.read("tsconfig.json")).toContain("// why");
  await sandbox.remove("view", "hello");
  expect(sandbox.readFiles()).toEqual(before);
});

test("a view is removed with its tool, its add-on or the starters", async () => {
  const sandbox = await createProject();
  const before = sandbox.readFiles();
  await sandbox.add("tool", "ping");
  await sandbox.add("view", "ping");
  expect((await sandbox.remove("tool", "ping")).removed).toEqual(["ping", "the view of ping"]);
  expect(sandbox.readFiles()).toEqual(before);

  await sandbox.add("openapi", API, "calculator");
  await sandbox.add("view", getApiToolName(sandbox));
  await sandbox.add("view", "calculate");
  expect((await sandbox.remove("openapi", "calculator")).error).toBeUndefined();
  expect(sandbox.readFiles()).toEqual(before);

  await sandbox.add("view", "hello");
  expect((await sandbox.remove("starters")).error).toBeUndefined();
  expect(JSON.stringify(sandbox.readFiles())).not.toMatch(/views/i);
});

test("an operation in a catalog can have a view once it is a separate tool", async () => {
  const sandbox = await createProject("--openapi", API, "--mode", "catalog");
  const tool = getApiToolName(sandbox);
  for (const name of [tool, "multipart"])
    expect((await sandbox.add("view", name)).error.code).toBe("not-found");
  sandbox.write(
    "src/openapi/overrides.ts",
    `export const overrides = { ${tool}: { asTool: true } };`,
  );
  expect((await sandbox.add("view", tool)).added).toEqual([tool]);
});

test("an edited view is removed only if it is committed, or with --force", async () => {
  const sandbox = await createProject();
  const before = sandbox.readFiles();
  const addAndEdit = async (path) => {
    await sandbox.add("view", "hello");
    sandbox.edit(path, (text) => `${text}/* Mine */\n`);
  };
  await addAndEdit("src/views/lib/style.css");
  const edited = sandbox.readFiles();
  expect((await sandbox.remove("view", "hello")).error.message).toContain("style.css");
  expect((await sandbox.remove("tool", "hello")).error.code).toBe("conflict");
  expect(sandbox.readFiles()).toEqual(edited);
  await sandbox.remove("view", "hello", "--force");
  expect(sandbox.readFiles()).toEqual(before);

  await addAndEdit("src/views/hello.ts");
  expect((await sandbox.remove("view", "hello")).error.message).toContain("hello.ts");
  const git = (...args) =>
    sandbox.runOk("git", ["-c", "user.name=A", "-c", "user.email=a@a.test", ...args]);
  for (const commandLine of ["init", "add .", "commit -m view"])
    await git(...commandLine.split(" "));
  await sandbox.remove("view", "hello");
  expect(sandbox.readFiles()).toEqual(before);
});

test("the view setup is kept for the user's browser code, and is reused by a later view", async () => {
  const sandbox = await createProject();
  await sandbox.add("view", "hello");
  sandbox.write("src/views/chart.ts", "export const chart = document.body;\n");
  await sandbox.remove("view", "hello");
  expect(sandbox.readJson("tsconfig.json").exclude).toEqual(["src/views"]);
  expect((await sandbox.add("view", "hello")).error).toBeUndefined();
  expect(sandbox.exists("src/views/lib/view.ts")).toBe(true);
});

test("unsafe edits are printed, and a second run applies them", async () => {
  const sandbox = await createProject();
  const config = sandbox.read("rolldown.config.ts");
  sandbox.edit("rolldown.config.ts", (text) => text.replace(/plugins: \[.*\]/g, "plugins: mine()"));
  const tool = `export const add = (server) => server.registerTool("terse", {}, run);\n`;
  sandbox.write("src/tools/terse.ts", tool);
  const server = sandbox.read("src/server.ts");
  sandbox.edit("src/server.ts", (text) => text.replace(/(new McpServer.*);/, "wrap($1);"));
  const { exitCode, error } = await sandbox.add("view", "terse");
  expect([exitCode, error.code]).toEqual([1, "unwired"]);
  expect(error.hint).toContain('attachView(server, "terse", () => import("../views/terse.html"));');
  expect(error.hint).toContain("plugins: [bundleViews]");
  expect(sandbox.read("src/tools/terse.ts")).toBe(tool);

  sandbox.write("rolldown.config.ts", config);
  sandbox.write("src/server.ts", server);
  expect((await sandbox.add("view", "terse")).files).toHaveLength(2);
});

test("an unsupported tool or project is rejected before anything is written", async () => {
  const sandbox = await createProject();
  const getAddError = async (tool = "hello") => {
    const before = sandbox.readFiles();
    const { error } = await sandbox.add("view", tool);
    expect(sandbox.readFiles()).toEqual(before);
    return `${error.message} ${error.hint}`;
  };
  expect(await getAddError("helo")).toContain('Did you mean "hello"?');
  expect((await sandbox.remove("view", "hello")).error.code).toBe("not-found");
  sandbox.write(
    "src/tools/own.ts",
    'server.registerTool("own", { _meta: { ui: { resourceUri } } });',
  );
  expect(await getAddError("own")).toContain("a view of its own");
  sandbox.write("src/views/mail.ts", "export {};\n");
  expect(await getAddError()).toContain("src/views already contains code");
  sandbox.write(".create-mcp-server.json", { release: "0.1.0" });
  expect(await getAddError()).toContain("Run create-mcp-server upgrade first");
});

test("upgrade keeps a view's edits, and updates its dependencies", async () => {
  const sandbox = await createProject();
  await sandbox.add("view", "hello");
  const before = sandbox.readFiles();
  sandbox.edit(".create-mcp-server.json", (text) => text.replace(/\d+\.\d+\.\d+/, "0.1.0"));
  sandbox.edit("package.json", (text) => text.replace(/(ext-apps": ")[^"]+/, "$1^2.0.0"));
  const { error } = await sandbox.runCliJson([
    "upgrade",
    "--no-install",
    "--keep",
    "src/server.ts",
  ]);
  expect(error).toBeUndefined();
  for (const path of ["package.json", "rolldown.config.ts", "tsconfig.json", "src/tools/hello.ts"])
    expect(sandbox.read(path)).toBe(before[path]);
});
