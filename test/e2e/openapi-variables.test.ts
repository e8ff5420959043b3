import { statSync } from "node:fs";
import { relative } from "node:path";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { readDirectoryTree } from "../support/files.ts";
import { buildRelease } from "../support/releases.js";
import { createInProcessSandbox, createUninstalledProject } from "../support/sandbox.ts";

const description = { openapi: "3.0.0", paths: { "/a": { get: { operationId: "read" } } } };
const listVariables = (sandbox) =>
  sandbox.readJson("src/openapi/settings.json").variables.map(({ name }) => name);

async function createApiProject(packageName) {
  const sandbox = await createUninstalledProject();
  sandbox.write("package.json", { ...sandbox.readJson("package.json"), name: packageName });
  sandbox.write("api.json", description);
  expect(await sandbox.add("openapi", "api.json")).toMatchObject({ ok: true });
  return sandbox;
}

test.each([
  ["@acme/my-shop", "MY_SHOP_"],
  ["3d.print", "_3D_PRINT_"],
])("the API variables of %s have the prefix %s", async (packageName, prefix) => {
  const sandbox = await createApiProject(packageName);
  expect(listVariables(sandbox)).toEqual(
    ["BASE_URL", "TOKEN", "HEADERS", "CREDENTIALS"].map((suffix) => `${prefix}API_${suffix}`),
  );
  for (const file of ["README.md", ".env.example", "src/openapi/operations.json"]) {
    expect(sandbox.read(file)).toContain(`${prefix}API_TOKEN`);
    expect(sandbox.read(file)).not.toMatch(/\bAPI_[A-Z]/);
  }
});

test("renaming the package does not change the prefix", async () => {
  const sandbox = await createApiProject("shop");
  sandbox.write("package.json", { ...sandbox.readJson("package.json"), name: "store" });
  expect(await sandbox.add("openapi", "--force")).toMatchObject({ ok: true, files: [] });
  expect(listVariables(sandbox)).toContain("SHOP_API_TOKEN");
});

async function createOldProject(version, ...flags) {
  const sandbox = createInProcessSandbox();
  sandbox.write("~/api.json", description);
  const args = [".", "--name", "shop", "--openapi", sandbox.resolvePath("~/api.json"), ...flags];
  await sandbox.runOk(process.execPath, [
    await buildRelease(version),
    ...args,
    "--no-git",
    "--no-install",
  ]);
  return sandbox;
}

test.each(["0.1.0", "0.2.0"])("upgrade renames the API variables of %s", async (version) => {
  const sandbox = await createOldProject(version, "--with", "publish");
  const dotEnv =
    '\uFEFFexport @API_TOKEN=k9Qz7 # API_TOKEN\r\nNOTE="a\r\nAPI_TOKEN=b"\r\nAPI_KEY=w8Xy6';
  for (const file of [".env", ".dev.vars"]) sandbox.write(file, dotEnv.replace("@", ""));
  fs.chmodSync(sandbox.resolvePath(".env"), 0o600);
  const { mode } = statSync(sandbox.resolvePath(".env"));
  sandbox.write("src/mine.ts", "export const headers = { API_TOKEN: process.env.API_TOKEN };\n");
  sandbox.write("compose.yaml", "environment: [API_BASE_URL]\n");
  const createEntry = (script) => ({
    command: "node",
    args: [sandbox.resolvePath(script)],
    env: { API_TOKEN: "p5Lm4", API_KEY: "other" },
  });
  sandbox.write("~/.cursor/mcp.json", {
    mcpServers: { staging: createEntry("dist/index.js"), unrelated: createEntry("~/other.js") },
  });

  const dryRun = await sandbox.runCliOk(["upgrade", "--dry-run"]);
  expect(dryRun.all).toContain("Renamed in .env: API_TOKEN to SHOP_API_TOKEN");
  expect(dryRun.all).not.toMatch(/k9Qz7|w8Xy6|p5Lm4/);

  const { steps } = await sandbox.runCliJson(["upgrade", "--no-install"]);
  expect(steps.filter((step) => step.includes("to SHOP_"))).toEqual([
    `In Cursor's entry "staging" (${sandbox.resolvePath("~/.cursor/mcp.json")}), rename API_TOKEN to SHOP_API_TOKEN.`,
    expect.stringContaining("src/mine.ts"),
    expect.stringMatching(/compose\.yaml.*API_BASE_URL to SHOP_API_BASE_URL/),
  ]);
  for (const file of [".env", ".dev.vars"])
    expect(sandbox.read(file)).toBe(dotEnv.replace("@", "SHOP_"));
  expect(statSync(sandbox.resolvePath(".env")).mode).toBe(mode);
  expect(sandbox.read("src/mine.ts")).toContain("{ API_TOKEN: process.env.SHOP_API_TOKEN }");
  for (const file of ["README.md", ".env.example", "server.json", "src/openapi/operations.json"]) {
    expect(sandbox.read(file).match(/SHOP_API_TOKEN/g), file).toHaveLength(1);
    expect(sandbox.read(file), file).not.toMatch(/\bAPI_[A-Z]|SHOP_SHOP/);
  }

  await sandbox.runCliJson([
    "add",
    "openapi",
    sandbox.resolvePath("~/api.json"),
    "--force",
    "--no-install",
  ]);
  expect(sandbox.readJson("src/openapi/settings.json")).toMatchObject({
    variablePrefix: "SHOP_",
    reportUnprefixedVariables: true,
  });
});

test("upgrade renames the variables in a kept file of the old runtime", async () => {
  const sandbox = await createOldProject("0.2.0");
  expect(listVariables(sandbox)).toContain("API_TOKEN");

  const file = "src/openapi/runtime/credentials.ts";
  await sandbox.runCliOk(["upgrade", "--no-install", "--keep", file]);
  expect(sandbox.read(file)).toContain('setting("SHOP_API_HEADERS")');
  expect(Object.values(readDirectoryTree(sandbox.resolvePath("src"))).join()).not.toMatch(
    /(?<!\})\bAPI_[A-Z]/,
  );
});

test.each(["0.1.0", "0.2.0"])(
  "an upgrade of %s that was killed after it wrote settings.json is completed",
  async (version) => {
    const sandbox = await createOldProject(version, "--with", "publish");
    sandbox.write(".env", "API_TOKEN=k9Qz7\n");
    const before = readDirectoryTree(sandbox.resolvePath("."));
    const { files } = await sandbox.runCliJson(["upgrade", "--no-install"]);
    const expected = readDirectoryTree(sandbox.resolvePath("."));

    // A commit creates, then updates, then deletes.
    const paths = ["update", "delete"]
      .flatMap((kind) => files.filter(({ action }) => action === kind))
      .map(({ path }) => relative(sandbox.resolvePath("."), path).replaceAll("\\", "/"));
    const record = ".create-mcp-server.json";
    for (const path of paths.slice(paths.indexOf("src/openapi/settings.json") + 1)) {
      if (path !== record) sandbox.write(path, before[path]);
    }
    sandbox.write(record, { ...sandbox.readJson(record), release: version });
    await sandbox.runCliOk(["upgrade", "--no-install"]);
    expect(readDirectoryTree(sandbox.resolvePath("."))).toEqual({
      ...expected,
      [record]: expect.any(String),
    });
  },
);
