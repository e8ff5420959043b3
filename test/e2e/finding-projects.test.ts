import { expect, test } from "vitest";
import {
  createInProcessSandbox,
  createUninstalledProject,
  REPOSITORY_ROOT,
} from "../support/sandbox.ts";

const NO_SETUP_FLAGS = ["--no-install", "--no-git"];

test.each(["calc", "gist", "ads", "lisp", "ls", "install"])(
  "%s is a project name if a flag of create is present",
  async (word) => {
    const sandbox = createInProcessSandbox();
    await sandbox.runCliOk([word, "--yes", "--no-install"]);
    expect(sandbox.exists(`${word}/package.json`)).toBe(true);
  },
);

test.each([
  [["regster", "--client", "cline"], "./regster"],
  [["list", "--yes"], "./list"],
  [["dev", "--yes"], "./dev"],
  [["remove", "--yes"], "./remove"],
  [["upgrade", "--yes"], "./upgrade"],
])("%j creates no project, and prints how to create one", async (args, path) => {
  const sandbox = createInProcessSandbox();
  const { exitCode, error } = await sandbox.runCliJson(args, { env: { PATH: "" } });
  expect([exitCode, error?.hint, sandbox.listDirectory()]).toEqual([
    2,
    expect.stringContaining(path),
    [],
  ]);
});

test("inside a project, a single unknown word creates no nested project", async () => {
  const sandbox = await createUninstalledProject();
  const before = sandbox.listDirectory("src");
  for (const args of [["update"], ["logs", "--dry-run"], []]) {
    const { exitCode, error } = await sandbox.runCliJson([...args, "--no-install"], {
      cwd: "src",
    });
    expect([exitCode, error?.hint]).toEqual([2, expect.stringContaining(`./${args[0] ?? ""}`)]);
  }
  expect(sandbox.listDirectory("src")).toEqual(before);
  await sandbox.runCliOk(["./update", ...NO_SETUP_FLAGS]);
  expect(sandbox.exists("update/package.json")).toBe(true);
});

const WRITE_MARKER = 'require("node:fs").writeFileSync(__dirname + "/ran", "");\n';

test.each([
  ["devDependencies", "@modelcontextprotocol/server", ""],
  ["dependencies", "@modelcontextprotocol/sdk", '"@modelcontextprotocol/sdk/client/index.js"'],
  ["dependencies", "@modelcontextprotocol/server", ""],
])(
  "a program with %s on %s that creates no server is never launched",
  async (field, sdk, module) => {
    const sandbox = createInProcessSandbox();
    sandbox.write("package.json", { name: "tool", bin: "cli.js", [field]: { [sdk]: "*" } });
    sandbox.write(`node_modules/${sdk}/package.json`, {});
    sandbox.write("cli.js", WRITE_MARKER + (module && `require(${module});`));
    sandbox.write("test/server.test.js", 'require("@modelcontextprotocol/server/stdio");');
    await sandbox.runCli(["doctor"]);
    await sandbox.runCli(["doctor", "tool"]);
    expect((await sandbox.runCliJson(["call"])).error.hint).toContain("-- <command>");
    expect(sandbox.exists("ran")).toBe(false);
  },
);

test("the bin entry that imports the stdio transport is launched", async () => {
  const sandbox = createInProcessSandbox();
  const sdk = "@modelcontextprotocol/sdk";
  const bin = { migrate: "migrate.js", serve: "serve.js" };
  sandbox.write("package.json", { name: "tool", bin, devDependencies: { [sdk]: "*" } });
  sandbox.write(`node_modules/${sdk}/server/stdio.js`, "");
  sandbox.write("migrate.js", WRITE_MARKER);
  sandbox.write("serve.js", `require("${sdk}/server/stdio.js"); console.error("served");`);
  const { findings } = await sandbox.runCliJson(["doctor"]);
  expect([JSON.stringify(findings), sandbox.exists("ran")]).toEqual([
    expect.stringContaining("served"),
    false,
  ]);
});

test("this repository is not detected as a server", async () => {
  const { servers } = await createInProcessSandbox().runCliJson(["doctor", "--client", "cline"], {
    cwd: REPOSITORY_ROOT,
  });
  expect(servers).toEqual([]);
});
