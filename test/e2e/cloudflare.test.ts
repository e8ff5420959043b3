import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { readDirectoryTree } from "../support/files.ts";
import { createInProcessSandbox, createUninstalledProject } from "../support/sandbox.ts";

test.each([
  ["@acme/My_server.v2", "my-server-v2"],
  [`${"a".repeat(53)}-b`, "a".repeat(53)],
])("the package %s gives a worker named %s", async (name, workerName) => {
  const sandbox = await createUninstalledProject();
  sandbox.write("package.json", { ...sandbox.readJson("package.json"), name });
  await sandbox.add("cloudflare");
  expect(parse(sandbox.read("wrangler.jsonc")).name).toBe(workerName);
});

test("the user's scripts stay, and a second add changes nothing", async () => {
  const sandbox = await createUninstalledProject("--with", "files");
  const scripts = { build: "tsc && rolldown -c && echo done", deploy: "fly deploy" };
  sandbox.write("package.json", { ...sandbox.readJson("package.json"), scripts });
  const { all } = await sandbox.runCliOk(["add", "cloudflare", "--no-install"]);
  expect(all).toMatch(/deploy script was kept.*cannot work in the worker/s);
  const added = readDirectoryTree(sandbox.resolvePath("."));
  await sandbox.add("cloudflare");
  expect(readDirectoryTree(sandbox.resolvePath("."))).toEqual(added);
  await sandbox.runCliOk(["remove", "cloudflare", "--no-install"]);
  expect(sandbox.readJson("package.json").scripts).toMatchObject(scripts);
});

test.each([
  ["wrangler.toml", 'name = "mine"\n', "wrangler.toml"],
  ["wrangler.jsonc", "{}\n", "wrangler.jsonc"],
  [".create-mcp-server.json", { release: "0.1.0" }, "create-mcp-server upgrade"],
])("with this %s, nothing is written", async (path, content, advice) => {
  const sandbox = await createUninstalledProject();
  sandbox.write(path, content);
  const before = readDirectoryTree(sandbox.resolvePath("."));
  expect(JSON.stringify((await sandbox.add("cloudflare")).error)).toContain(advice);
  expect(readDirectoryTree(sandbox.resolvePath("."))).toEqual(before);
});

test("a project that we did not generate gets a build of the worker's own", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write("package.json", {
    name: "theirs",
    type: "module",
    scripts: { build: "tsc" },
    dependencies: { "@modelcontextprotocol/server": "^2.6.0" },
    devDependencies: { typescript: "^5" },
  });
  sandbox.write("tsconfig.json", { include: ["src"] });
  sandbox.write(
    "src/app.ts",
    `import { McpServer } from "@modelcontextprotocol/server";
    export function createServer() { const server = new McpServer({}); return server; }`,
  );
  await sandbox.runCliOk(["add", "cloudflare", "--no-install"]);
  expect(sandbox.read("rolldown.worker.ts")).not.toContain("rolldown.config");
  expect(sandbox.readJson("package.json").scripts.build).toBe(
    "tsc && rolldown -c rolldown.worker.ts",
  );
});
