import { parseEnv } from "node:util";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { createUninstalledProject } from "../support/sandbox.ts";

const readToken = (sandbox, path = ".env") => parseEnv(sandbox.read(path)).MCP_AUTH_TOKEN;

test("create writes a random token to a private, git-ignored .env", async () => {
  const sandboxes = [
    await createUninstalledProject("--with", "http"),
    await createUninstalledProject("--with", "cloudflare"),
  ];
  const [sandbox] = sandboxes;
  expect(readToken(sandbox)).toMatch(/^[\w-]{43}$/);
  expect(readToken(sandbox)).not.toBe(readToken(sandboxes[1]));
  if (process.platform !== "win32")
    expect(fs.statSync(sandbox.resolvePath(".env")).mode & 0o777).toBe(0o600);
  await sandbox.runOk("git", ["init"]);
  await sandbox.runOk("git", ["check-ignore", ".env"]);
});

test("add http changes no other byte of .env, and never prints the token", async () => {
  const sandbox = await createUninstalledProject();
  for (const [before, expected] of [
    ["\uFEFF# café\r\nA='x'\r\nB=2", "\uFEFF# café\r\nA='x'\r\nB=2\r\nMCP_AUTH_TOKEN=@\r\n"],
    ["# MCP_AUTH_TOKEN=\n", "# MCP_AUTH_TOKEN=\nMCP_AUTH_TOKEN=@\n"],
    ["MCP_AUTH_TOKEN= # comment\nA=1\n", "MCP_AUTH_TOKEN=@ # comment\nA=1\n"],
    ['export MCP_AUTH_TOKEN=""\r\nA=1', 'export MCP_AUTH_TOKEN="@"\r\nA=1'],
    ["MCP_ALLOW_ANONYMOUS=false\n", "MCP_ALLOW_ANONYMOUS=false\nMCP_AUTH_TOKEN=@\n"],
  ]) {
    sandbox.write(".env", before);
    const { all } = await sandbox.runCliOk(["add", "http", "--no-install"]);
    const [token] = /[\w-]{43}/.exec(sandbox.read(".env")) ?? [];
    expect(sandbox.read(".env")).toBe(expected.replace("@", token));
    expect(all).not.toContain(token);
  }
});

test("add http keeps an existing token or MCP_ALLOW_ANONYMOUS=true", async () => {
  const sandbox = await createUninstalledProject();
  for (const text of ["MCP_AUTH_TOKEN=a-token-that-is-long-enough", "MCP_ALLOW_ANONYMOUS=TRUE"]) {
    sandbox.write(".env", text);
    expect(await sandbox.add("http")).toMatchObject({ ok: true });
    expect(sandbox.read(".env")).toBe(text);
  }
});

test("no token is written to an invalid .env", async () => {
  const sandbox = await createUninstalledProject();
  sandbox.write(".env", 'A=1\nB="unclosed\n');
  const { all } = await sandbox.runCliOk(["add", "http", "--no-install"]);
  expect(all).toMatch(/Line 2 of .* is invalid/s);
  expect(sandbox.read(".env")).toBe('A=1\nB="unclosed\n');
});

test("no token is written to a .env that git would commit", async () => {
  const sandbox = await createUninstalledProject();
  sandbox.write(".env", "A=1\n");
  await sandbox.runOk("git", ["init"]);
  const expectNoToken = async () => {
    const { all } = await sandbox.runCliOk(["add", "http", "--no-install"]);
    expect([sandbox.read(".env"), all]).toEqual([
      "A=1\n",
      expect.stringContaining("not git-ignored"),
    ]);
  };
  sandbox.edit(".gitignore", (text) => `${text}!.env\n`);
  await expectNoToken();
  sandbox.write(".gitignore", "");
  await sandbox.runOk("git", ["add", ".env"]);
  await expectNoToken();
});

test("a project with OAuth gets a token only when oauth is removed", async () => {
  const sandbox = await createUninstalledProject("--with", "oauth");
  await sandbox.add("http");
  expect(sandbox.exists(".env")).toBe(false);
  await sandbox.runCliOk(["remove", "oauth", "--no-install"]);
  const token = readToken(sandbox);
  expect(token).toHaveLength(43);
  // Clients and deployments may hold the token, and git has no copy of it.
  await sandbox.runCliOk(["remove", "http", "--no-install"]);
  expect(readToken(sandbox)).toBe(token);
});

test(".dev.vars, which Wrangler reads instead of .env, gets the same token", async () => {
  const sandbox = await createUninstalledProject("--with", "http");
  sandbox.write(".dev.vars", "A=1\n");
  await sandbox.add("cloudflare");
  expect(sandbox.read(".dev.vars")).toBe(`A=1\nMCP_AUTH_TOKEN=${readToken(sandbox)}\n`);
});
