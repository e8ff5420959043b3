import { expect, test } from "vitest";
import { getResultText } from "../support/sandbox.ts";
import { createManagerSandbox, MANAGERS } from "./package-managers.ts";

async function expectWorking(sandbox, name, project) {
  await sandbox.runOk(name, ["run", "test"], { cwd: project });
  const client = await sandbox.connect(project);
  expect(getResultText(await client.callTool({ name: "hello", arguments: { name: "Ada" } }))).toBe(
    "Hello, Ada!",
  );
}

test.each(Object.keys(MANAGERS).filter((label) => label !== "npm"))(
  "%s gives a working project",
  async (label) => {
    const { sandbox, name } = createManagerSandbox(label);
    await sandbox.runCliOk(["app", "--package-manager", name, "--with", "ci,calculator"]);
    expect(sandbox.exists("app/package-lock.json")).toBe(false);
    await expectWorking(sandbox, name, "app");
    await sandbox.runOk("actionlint", [], { cwd: "app" });
    await sandbox.runCliOk(["add", "http"], { cwd: "app" });
    expect(sandbox.exists("app/dist/http.js")).toBe(true);
  },
);

const root = { name: "root", private: true, workspaces: ["packages/*"] };
const pnpmRoot = {
  "package.json": { private: true },
  "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n",
};
const yarn4Root = { "package.json": { ...root, packageManager: "yarn@4.19.0" }, "yarn.lock": "" };

test.each([
  ["npm", "packages/app", "shared", { "package.json": root, "package-lock.json": {} }],
  ["pnpm 12", "packages/app", "shared", pnpmRoot],
  ["pnpm 10", "tools/app", "own", pnpmRoot],
  ["Yarn 1", "packages/app", "shared", { "package.json": root, "yarn.lock": "" }],
  ["Yarn 4", "packages/app", "own", yarn4Root],
  [
    "Yarn 4",
    "packages/app",
    "shared",
    { ...yarn4Root, ".yarnrc.yml": "nodeLinker: node-modules\n" },
  ],
  ["Bun", "packages/app", "shared", { "package.json": { ...root, packageManager: "bun@1.5.0" } }],
])("in a %s workspace, %s works with a %s lockfile", async (label, project, lockfile, files) => {
  const { sandbox, name } = createManagerSandbox(label);
  for (const [path, content] of Object.entries(files)) sandbox.write(path, content);
  const result = await sandbox.runCliJson([project]);
  expect(result, result.error?.message).toMatchObject({ ok: true, packageManager: name });
  expect(sandbox.listDirectory(project).some((file) => file.includes("lock"))).toBe(
    lockfile === "own",
  );
  await expectWorking(sandbox, name, project);
});
