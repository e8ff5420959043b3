// Follows the recipes of docs/architecture.md in a copy of the repository, and uses the built CLI.
import { dirname, join, relative } from "node:path";
import fs from "fs-extra";
import { beforeAll, expect, test } from "vitest";
import { bundleProject, typeCheckProject } from "../support/project.ts";
import { createSandbox, REPOSITORY_ROOT } from "../support/sandbox.ts";

const COPIED_PATHS = [
  "bin",
  "scripts",
  "src",
  "templates",
  "package.json",
  "rolldown.config.ts",
  "tsconfig.json",
];
const page = fs.readFileSync(join(REPOSITORY_ROOT, "docs/architecture.md"), "utf8");
const repository = createSandbox();

/** Returns the text of the section `heading`. */
const getRecipe = (heading) => page.split(/^## /m).find((text) => text.startsWith(`${heading}\n`));

/** Maps the first source or template path of each step that has a code block to the code of that block. */
function extractFiles(recipe) {
  const steps = recipe
    .split(/^\d+\. /m)
    .map((step) => /`((?:src|templates)\/[\w/-]+\.[\w.]+)`.*?^( *)```\w*\n(.*?)^\2```/ms.exec(step))
    .filter(Boolean);
  return new Map(
    steps.map(([, path, indent, code]) => [path, code.replace(new RegExp(`^${indent}`, "gm"), "")]),
  );
}

/** Writes the recipe's files, and appends their export to the array `listName` of its index.ts. */
function applyRecipe(heading, listName) {
  const recipe = getRecipe(heading);
  const files = extractFiles(recipe);
  for (const [path, code] of files) repository.write(path, code);

  const [modulePath, code] = files.entries().find(([path]) => path.startsWith("src/"));
  const [, exportName] = /^export const (\w+)/m.exec(code);
  const [, indexPath] = /`(src\/\w+\/index\.ts)`/.exec(recipe);
  const specifier = relative(dirname(indexPath), modulePath).replaceAll("\\", "/");
  const listItems = new RegExp(`\\b${listName}:[^;]*?\\[\\n[^\\]]*`);
  expect(repository.read(indexPath)).toMatch(listItems);
  repository.edit(
    indexPath,
    (text) =>
      `import { ${exportName} } from "./${specifier}";\n${text.replace(listItems, `$&${exportName},\n`)}`,
  );
}

const createUserSandbox = () =>
  createSandbox({}, { cliPath: repository.resolvePath("bin/create-mcp-server.js") });

beforeAll(async () => {
  for (const path of COPIED_PATHS)
    fs.copySync(join(REPOSITORY_ROOT, path), repository.resolvePath(path));
  fs.symlinkSync(
    join(REPOSITORY_ROOT, "node_modules"),
    repository.resolvePath("node_modules"),
    "junction",
  );
  applyRecipe("Add a client", "clients");
  applyRecipe("Add an add-on", "addons");
  applyRecipe("Add a command", "subcommands");
  await bundleProject(repository);
});

test("the code of the recipes passes the type check", () => typeCheckProject(repository));

test("the client of the recipe works with register, list, doctor and unregister", async () => {
  const sandbox = createUserSandbox();
  const clientFlags = ["--client", "acme"];
  const url = "https://mcp.test/mcp";
  await sandbox.runCliOk(["register", "demo", ...clientFlags, "--url", url]);
  expect(sandbox.readJson("~/.acme.json").mcpServers).toEqual({ demo: { serverUrl: url } });
  expect((await sandbox.runCliJson(["list"])).servers).toMatchObject([
    { name: "demo", client: "acme", status: "enabled", launch: { kind: "remote", url } },
  ]);

  const server = ["--", process.execPath, join(REPOSITORY_ROOT, "test/support/faulty-server.js")];
  await sandbox.runCliOk(["register", "demo", ...clientFlags, "--force", ...server]);
  expect(sandbox.read("~/.acme.json")).not.toContain("serverUrl");
  expect(await sandbox.runCliJson(["doctor", "demo"])).toMatchObject({
    findings: [],
    servers: [{ clients: ["acme"], tools: ["echo"] }],
  });
  await sandbox.runCliOk(["unregister", "demo", ...clientFlags]);
  expect(sandbox.readJson("~/.acme.json").mcpServers).toEqual({});
});

test("the add-on of the recipe works with create, remove and add", async () => {
  const sandbox = createUserSandbox();
  await sandbox.runCliOk([".", "--name", "app", "--with", "fly", "--no-install", "--no-git"]);
  expect([sandbox.read("fly.toml"), sandbox.exists("Dockerfile")]).toEqual([
    expect.stringContaining("ams"),
    true,
  ]);
  expect(sandbox.read(".env.example")).toContain("FLY_API_TOKEN");
  await sandbox.runCliOk(["remove", "fly", "--no-install"]);
  expect(sandbox.exists("fly.toml")).toBe(false);
  await sandbox.runCliOk(["add", "fly", "--region", "syd", "--no-install"]);
  expect(sandbox.read("fly.toml")).toContain("syd");
});

test("the command of the recipe has its flag, --json, --help and a typo suggestion", async () => {
  const sandbox = createUserSandbox();
  const mcpServers = { a: { command: "node" }, b: { command: "node", disabled: true } };
  sandbox.write("~/.acme.json", { mcpServers });
  expect((await sandbox.runCliOk(["count"])).stdout).toBe("Registered servers: 2");
  expect(await sandbox.runCliJson(["count", "--status", "disabled"])).toMatchObject({
    ok: true,
    count: 1,
  });
  expect((await sandbox.runCliOk(["count", "--help"])).stdout).toContain("--status <status>");
  expect((await sandbox.runCliJson(["cuont"])).error.hint).toContain('"count"');
});
