import { join } from "node:path";
import { execa } from "execa";
import fs from "fs-extra";
import { expect, test, vi } from "vitest";
import { createInProcessProject } from "../support/in-process.ts";

// The real one adds signal handlers to this process for each command.
vi.mock("../../src/process/interrupt.ts", () => ({
  createInterruptSignal: () => new AbortController().signal,
}));

// Each test runs several commands, and the first one also loads them.
vi.setConfig({ testTimeout: 120_000 });

const API = join(import.meta.dirname, "../fixtures/openapi/wire.json");

function withCommands(project) {
  const git = (...args) =>
    execa("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: project.root,
    });
  return {
    ...project,
    git,
    async add(...args) {
      expect((await project.run("add", ...args, "--no-install")).error).toBeUndefined();
    },
    remove: (...args) => project.run("remove", ...args, "--no-install"),
    readManifest: () => JSON.parse(project.read("package.json")),
    async commitAll() {
      await git("init");
      await git("add", ".");
      await git("commit", "-m", "all");
    },
  };
}

async function createProject() {
  const project = withCommands(createInProcessProject());
  await project.run(".", "--name", "app", "--no-install", "--no-git");
  return project;
}

test.each([
  ["cloudflare", ".dev.vars"],
  ["cloudflare", "workers/.dev.vars.production"],
  ["cloudflare", ".wrangler/state/data.sqlite"],
  ["publish", ".hidden/server.mcpb"],
])("after remove %s, git still ignores %s", async (id, path) => {
  const project = await createProject();
  await project.add(id);
  project.write(path, "TOKEN=secret\n");
  const { notes } = await project.remove(id);
  await project.commitAll();
  expect((await project.git("ls-files")).stdout).not.toContain(path);
  expect(notes).toEqual([expect.stringContaining("in .gitignore")]);
});

test(".dockerignore keeps its secrets out of another Dockerfile's context", async () => {
  const project = await createProject();
  await project.add("docker");
  project.write("Dockerfile.dev", "FROM node\n");
  project.write(".env", "TOKEN=secret\n");
  await project.remove("docker");
  expect(project.read(".dockerignore")).toContain("**/.env\n");
});

const setInManifest = (field, entries) => (project) =>
  project.editJson("package.json", (data) => (data[field] = { ...data[field], ...entries }));

test.each([
  ["an ignore line", ["cloudflare"], (p) => p.edit(".gitignore", (t) => `${t}.dev.vars*\n`)],
  ["an ignore file", ["docker"], (p) => p.write(".dockerignore", "node_modules\r\n.git\r\n")],
  ["a dependency", ["postgres"], setInManifest("dependencies", { pg: "^8.23.1" })],
  [
    "a dependency of a view",
    ["view", "hello"],
    setInManifest("devDependencies", { lightningcss: "^1" }),
  ],
  ["a script", ["http"], setInManifest("scripts", { "start:http": "node dist/http.js" })],
  ["a command", ["http"], setInManifest("bin", { serve: "dist/http.js" })],
  ["publishConfig", ["publish"], setInManifest("publishConfig", { access: "public" })],
  ["mcpName", ["publish"], (p) => p.editJson("package.json", (data) => (data.mcpName = "a/b"))],
  [
    "a files pattern",
    ["publish"],
    (p) => p.editJson("package.json", (data) => data.files.push("!**/.env*")),
  ],
  ["a variable", ["postgres"], (p) => p.edit(".env.example", (t) => `${t}DATABASE_URL=mine\n`)],
])("%s that the user had before add %j stays", async (_, args, prepare) => {
  const project = await createProject();
  prepare(project);
  const before = project.listFiles();
  await project.add(...args);
  await project.commitAll();
  const needs = args[0] === "cloudflare" ? ["http"] : [];
  expect((await project.remove(...args, ...needs, "--force")).error).toBeUndefined();
  expect(project.listFiles()).toMatchObject(before);
});

const addJsonField = (text) => text.replace("{", '{"note": "mine",');

test.each([
  [["github"], "README.md", (text) => text.replace(/(?<=^\| `GITHUB_TOKEN` \|)/m, " mine")],
  [["github"], "README.md", (text) => `${text}| \`OTHER\` | mine |\n`],
  [["starters"], "README.md", (text) => text.replace("validated input", "mine")],
  [["openapi"], "src/openapi/operations.json", addJsonField],
  [["openapi"], "src/openapi/settings.json", addJsonField],
  [["openapi"], "src/openapi/arguments.d.ts", (text) => `${text}// mine\n`],
  [["publish"], "server.json", addJsonField],
  [
    ["github"],
    "server.json",
    (text) => text.replace(/(?<="GITHUB_TOKEN",\s+"description": ")/, "mine"),
  ],
  [
    ["tool", "hello"],
    "src/server.ts",
    (text) => text.replace("HelloTool(server)", "HelloTool(mine(server))"),
  ],
])("remove %j refuses an edit to %s until it is committed", async (args, path, change) => {
  const project = await createProject();
  await project.add("publish");
  await project.add("openapi", API);
  await project.add("github");
  expect((await project.remove(...args, "--dry-run")).error).toBeUndefined();

  project.edit(path, change);
  const before = project.listFiles();
  expect((await project.remove(...args)).error?.message).toContain(join(path));
  expect(project.listFiles()).toEqual(before);
  await project.commitAll();
  expect((await project.remove(...args)).error).toBeUndefined();
});

test("an uncommitted edit to an add-on's entry in package.json or .env.example stays", async () => {
  const project = await createProject();
  await project.add("postgres", "publish");
  setInManifest("dependencies", { pg: "github:me/pg" })(project);
  project.edit("package.json", (text) => text.replace("server.mcpb", "mine.mcpb"));
  project.edit(".env.example", (text) => text.replace(/# DATABASE_URL=.*/, "DATABASE_URL=mine"));
  const { notes } = await project.remove("postgres", "publish");

  const { dependencies, scripts } = project.readManifest();
  expect([dependencies.pg, dependencies["pg-cursor"]]).toEqual(["github:me/pg", undefined]);
  expect(scripts.bundle).toContain("mine.mcpb");
  expect(project.read(".env.example")).toContain("DATABASE_URL=mine");
  expect(notes.join()).toContain("dependencies.pg");
});

test("an edited test helper is not deleted with the last test", async () => {
  const project = withCommands(createInProcessProject());
  const dependencies = { "@modelcontextprotocol/server": "^2" };
  project.editJson("package.json", (data) => Object.assign(data, { name: "app", dependencies }));
  project.editJson("tsconfig.json", (data) => (data.include = ["src"]));
  project.write(
    "src/index.ts",
    "import { McpServer } from '@modelcontextprotocol/server'\nconst mcp = new McpServer({})\n",
  );
  await project.add("tool", "ping");
  project.edit("test/connect.ts", (text) => `${text}// mine\n`);
  await project.remove("tool", "ping");
  expect(project.read("test/connect.ts")).toContain("// mine");
});

test("for an add-on of an earlier release, only the scripts that run its files are deleted", async () => {
  const project = await createProject();
  await project.add("postgres", "cloudflare");
  await project.add("openapi", API);
  project.write(".create-mcp-server.json", '{ "release": "0.2.0" }');
  expect((await project.run("upgrade", "--no-install")).error).toBeUndefined();

  expect((await project.remove("openapi")).error?.message).toContain("operations.json");
  const { notes } = await project.remove("postgres", "cloudflare", "http");
  const { dependencies, scripts, bin } = project.readManifest();
  expect([dependencies.pg, scripts.deploy]).toEqual([expect.any(String), expect.any(String)]);
  expect([scripts["start:http"], Object.keys(bin)]).toEqual([undefined, ["app"]]);
  expect(project.read(".gitignore")).toContain(".dev.vars*");
  expect(notes.join()).toContain("dependencies.pg");
  expect(fs.existsSync(project.resolvePath("src/lib/postgres.ts"))).toBe(false);
});
