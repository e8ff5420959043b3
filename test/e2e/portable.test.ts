// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the clients' own syntax
import { describe, expect, test } from "vitest";
import {
  commitAll,
  createPortableClone,
  createRepository,
  takeRecordedStarts,
} from "../support/cloning.ts";
import { createUninstalledProject } from "../support/sandbox.ts";

const SERVER = ["--", "node", "tools/server.mjs"];
const registerPortable = (sandbox, client, ...rest) =>
  sandbox.runCliJson(["register", "demo", "--portable", "--client", client, ...rest]);
const getNotes = ({ clients }) => clients.flatMap(({ notes }) => notes).join("\n");

test.each(["cursor", "vscode-insiders", "opencode", "kilo"])(
  "in a clone, doctor and call accept the entry for %s",
  async (client) => {
    const { sandbox, cwd, expected } = await createPortableClone(client);
    expect(await sandbox.runCliJson(["doctor", "demo", "--client", client], { cwd })).toMatchObject(
      {
        ok: true,
        findings: [],
      },
    );
    expect(takeRecordedStarts(sandbox).demo).toMatchObject(expected);
    await sandbox.runCliOk(["call", "started", "--server", "demo"], { cwd });
  },
);

test("programs are written by name, and paths relative to the project", async () => {
  const sandbox = await createRepository();
  const npx = (await sandbox.runOk("sh", ["-c", "command -v npx"])).stdout;
  const args = [npx, "-y", "pkg", `--root=${sandbox.resolvePath("data")}`, ".", "--path", "/mcp"];
  await registerPortable(
    sandbox,
    "vscode",
    "--env",
    "MODE=dev",
    "--env",
    "API_KEY",
    "--env",
    "DB=./data/db",
    "--",
    ...args,
  );
  expect(sandbox.readJson(".vscode/mcp.json").servers.demo).toEqual({
    type: "stdio",
    command: "npx",
    args: ["-y", "pkg", "--root=${workspaceFolder}/data", "${workspaceFolder}", "--path", "/mcp"],
    env: { MODE: "dev", DB: "${workspaceFolder}/data/db", API_KEY: "${env:API_KEY}" },
  });
  expect(sandbox.exists(".gitignore")).toBe(false);
});

test.each([
  ["vscode", ["--env", "API_KEY=k9Qz7Long", "--force", ...SERVER], /secret/],
  ["vscode", [...SERVER, "--token=k9Qz7Long"], /secret/],
  [
    "vscode",
    ["--url", "https://a.example", "--header", "Authorization=Bearer k9Qz7Long"],
    /secret/,
  ],
  ["vscode", [...SERVER, "/usr/share"], /invalid in a clone/],
  ["vscode", [...SERVER, "../beside"], /invalid in a clone/],
  ["vscode", ["--env", "NOTES=~/notes", ...SERVER], /invalid in a clone/],
  ["vscode", ["--scope", "user", ...SERVER], /project's file/],
  ["vscode", ["--dev"], /launcher/],
  ["cline", SERVER, /no project file/],
  ["claude-desktop", SERVER, /no project file/],
  ["kiro", SERVER, /no variable for the project directory/],
  ["zed", ["--env", "API_KEY", ...SERVER], /cannot refer to API_KEY/],
  ["copilot", ["--env", "A", "--env", "GITHUB_TOKEN", ...SERVER], /cannot refer to GITHUB_TOKEN/],
  ["kilo", ["--url", "https://a.example", "--token-env", "T"], /cannot read a token/],
])("%s with %j is rejected with the reason", async (client, rest, reason) => {
  const sandbox = await createRepository();
  const result = await registerPortable(sandbox, client, ...rest);
  expect(result.error.message).toMatch(reason);
  expect(JSON.stringify(result)).not.toContain("k9Qz7Long");
  expect([sandbox.listDirectory(), sandbox.listDirectory("~/")]).toEqual([
    [".git", "data", "tools"],
    [],
  ]);
});

test("a client without a project directory variable still accepts a package", async () => {
  const sandbox = await createRepository();
  expect(
    await registerPortable(sandbox, "kiro,windsurf,antigravity", "--", "npx", "-y", "pkg"),
  ).toMatchObject({
    ok: true,
  });
});

describe("replacing an entry with machine-specific paths", () => {
  test("the file is removed from .gitignore, and the entry still matches the user entry", async () => {
    const sandbox = await createUninstalledProject();
    await sandbox.runOk("git", ["init"]);
    const ignored = sandbox.read(".gitignore");
    const clientFlags = ["--client", "opencode,codex,vscode"];
    await sandbox.runCliOk(["register", ...clientFlags]);
    await sandbox.runCliOk(["register", ...clientFlags, "--scope", "project"]);
    const { warning } = await sandbox.runCliJson(["register", ...clientFlags, "--portable"]);
    expect(warning).toContain("whoever clones has to install and build");
    expect(sandbox.read(".gitignore")).toBe(ignored);
    expect(sandbox.readJson("opencode.json").mcp.app.command).toEqual(["node", "./dist/index.js"]);
    const { findings } = await sandbox.runCliJson(["doctor", ...clientFlags]);
    expect(findings.filter(({ code }) => /shadowed|relative|invalid/.test(code))).toEqual([]);
    await sandbox.runCliOk(["unregister", ...clientFlags]);
    expect((await sandbox.runCliJson(["list"])).servers).toEqual([]);
  });

  test("PATH is removed, and a remaining secret is rejected", async () => {
    const sandbox = await createRepository();
    const server = ["--", "npx", "-y", "pkg"];
    await sandbox.runCliOk([
      "register",
      "demo",
      "--client",
      "cursor",
      "--scope",
      "project",
      ...server,
    ]);
    await registerPortable(sandbox, "cursor", ...server);
    const entry = { type: "stdio", command: "npx", args: ["-y", "pkg"] };
    expect(sandbox.readJson(".cursor/mcp.json").mcpServers.demo).toEqual(entry);
    sandbox.write(".cursor/mcp.json", {
      mcpServers: { demo: { ...entry, env: { API_KEY: "k9Qz7Long" } } },
    });
    expect((await registerPortable(sandbox, "cursor", ...server)).error.code).toBe(
      "tracked-secret",
    );
  });
});

test("a file that is ignored for another entry's secret stays ignored", async () => {
  const sandbox = await createRepository();
  await sandbox.runCliOk([
    "register",
    "other",
    "--client",
    "cursor",
    "--scope",
    "project",
    "--env",
    "API_KEY=k9Qz7Long",
    ...SERVER,
  ]);
  expect((await registerPortable(sandbox, "cursor", ...SERVER)).error.code).toBe("tracked-secret");
  expect(sandbox.read(".gitignore")).toContain(".cursor/mcp.json");
});

test("a variable's name is not a secret", async () => {
  const sandbox = await createRepository();
  const remote = ["--url", "https://a.example", "--token-env", "token"];
  expect(
    await registerPortable(sandbox, "codex,claude-code,vscode,opencode", ...remote),
  ).toMatchObject({
    ok: true,
  });
});

test("call treats a portable entry and a user entry as the same server", async () => {
  const sandbox = await createRepository();
  await registerPortable(sandbox, "opencode", ...SERVER);
  await sandbox.runCliOk(["register", "demo", "--client", "cline", ...SERVER]);
  await sandbox.runCliOk(["call", "started", "--server", "demo"]);
});

test("reports the user's .gitignore rule that matches the file", async () => {
  const sandbox = await createRepository();
  sandbox.write(".gitignore", ".vscode/\n");
  expect(getNotes(await registerPortable(sandbox, "vscode", ...SERVER))).toContain(
    "git add --force .vscode/mcp.json",
  );
});

test("writing machine-specific paths into a tracked file prints a note about --portable", async () => {
  const sandbox = await createRepository();
  await registerPortable(sandbox, "vscode", ...SERVER);
  await commitAll(sandbox);
  const result = await sandbox.runCliJson([
    "register",
    "demo",
    "--client",
    "vscode",
    "--scope",
    "project",
    ...SERVER,
  ]);
  expect(getNotes(result)).toMatch(/Git tracks this file.*machine-specific paths.*--portable/);
});
