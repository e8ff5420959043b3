import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
import { beforeAll, expect, test } from "vitest";
import { createSandbox, getResultText, REPOSITORY_ROOT } from "../support/sandbox.ts";
import { getInstalledPath } from "./isolation.ts";

const sandbox = createSandbox();
const inApp = { cwd: "app" };

beforeAll(async () => {
  await sandbox.runOk("git", ["init", "app"]);
  await sandbox.runOk("git", ["remote", "add", "origin", "git@github.com:acme/app.git"], inApp);
  await sandbox.runCliOk([
    "app",
    "--name",
    "@acme/app",
    "--description",
    "é😀\n".repeat(80),
    "--with",
    "github,calculator,docker,ci,publish",
  ]);
  await sandbox.runCliOk(["add", "files"], inApp);
  for (const path of [".env", "dist/.env"]) sandbox.write(`app/${path}`, "GITHUB_TOKEN=hunter2");
});

test("the workflow passes actionlint", () => sandbox.runOk("actionlint", [], inApp));

test("server.json lists the variables of earlier and later add-ons, and follows the version", async () => {
  await sandbox.runOk("npm", ["version", "minor", "--no-git-tag-version"], inApp);
  const server = sandbox.readJson("app/server.json");
  expect(server).toMatchObject({
    name: "io.github.acme/app",
    version: "0.2.0",
    packages: [
      {
        identifier: "@acme/app",
        version: "0.2.0",
        environmentVariables: [
          { name: "GITHUB_TOKEN", isSecret: true },
          { name: "GITHUB_API_URL", isSecret: false },
          { name: "ALLOWED_DIRECTORIES", isRequired: true },
        ],
      },
    ],
  });
  expect([...server.description]).toHaveLength(100);
  expect(sandbox.readJson("app/package.json").mcpName).toBe(server.name);
});

test("the tarball has no .env", async () => {
  const { stdout } = await sandbox.runOk(
    "npm",
    ["pack", "--dry-run", "--json", "--ignore-scripts"],
    inApp,
  );
  expect(stdout).toContain("dist/index.js");
  expect(stdout).not.toContain(".env");
});

test("the bundle is valid, has no .env, and runs elsewhere", async () => {
  await sandbox.runOk("npm", ["run", "bundle"], inApp);
  await sandbox.runOk(getInstalledPath(".bin/mcpb"), ["unpack", "app/server.mcpb", "~unpacked"]);
  await sandbox.runOk(getInstalledPath(".bin/mcpb"), ["validate", "~unpacked/manifest.json"]);
  expect((await sandbox.run("grep", ["-r", "hunter2", "~unpacked"])).exitCode).toBe(1);
  const manifest = sandbox.readJson("~unpacked/manifest.json");
  expect(manifest).toMatchObject({
    version: sandbox.readJson("app/package.json").version,
    user_config: { GITHUB_TOKEN: { sensitive: true } },
  });

  const userConfig = { ALLOWED_DIRECTORIES: sandbox.resolvePath("app/src") };
  const { args, env } = await getMcpConfigForManifest({
    manifest,
    userConfig,
    extensionPath: sandbox.resolvePath("~unpacked"),
    systemDirs: {},
    pathSeparator: "/",
  });
  expect([args, env.GITHUB_TOKEN]).toEqual([[sandbox.resolvePath("~unpacked/dist/index.js")], ""]);
  const client = await sandbox.connect("~unpacked", { env });
  expect(
    getResultText(await client.callTool({ name: "calculate", arguments: { expression: "6 * 7" } })),
  ).toBe("42");
  expect(getResultText(await client.callTool({ name: "list_directory", arguments: {} }))).toContain(
    "server.ts",
  );
});

test("the README tells the package's users how to start it, and its author how to sign in", () => {
  const readme = sandbox.read("app/README.md");
  expect(JSON.parse(/```json\n([^`]+)```/.exec(readme)[1]).mcpServers.app.args).toEqual([
    "-y",
    "@acme/app",
  ]);
  expect(readme).toMatch(/mcp-publisher login github.*mcp-publisher publish/s);
});

test("our own workflows pass actionlint", () =>
  sandbox.runOk("actionlint", [], { cwd: REPOSITORY_ROOT }));
