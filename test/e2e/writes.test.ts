import { join } from "node:path";
import fs from "fs-extra";
import { describe, expect, inject, test } from "vitest";
import { readDirectoryTree } from "../support/files.ts";
import { createSandbox, createUninstalledProject } from "../support/sandbox.ts";

const CLAUDE = "~/.claude.json";
const getRegisterArgs = (name, ...flags) => [
  ...["register", name, "--client", "claude-code", ...flags],
  ...["--", "node", `/srv/${name}.js`],
];

/** Runs the CLI where no file may grow past `blocks` of 512 bytes, as on a nearly full disk. */
async function runWithFileSizeLimit(blocks, sandbox, [command, ...args]) {
  const script = `ulimit -f ${blocks}; exec "$@"`;
  const argv = [process.execPath, inject("bin"), command, "--json", ...args];
  const env = { NODE_DISABLE_COMPILE_CACHE: "1" };
  const { stdout, exitCode } = await sandbox.run("sh", ["-c", script, "sh", ...argv], { env });
  return { exitCode, ...JSON.parse(stdout) };
}

describe.skipIf(process.platform === "win32")("when a write fails", () => {
  const padding = "x".repeat(70_000);

  test.each([
    [getRegisterArgs("new"), 16],
    [getRegisterArgs("new"), 0],
    [["unregister", "web", "--client", "claude-code"], 16],
    [["doctor", "--fix"], 16],
  ])("%j with a limit of %i blocks leaves the config unchanged", async (args, blocks) => {
    const sandbox = createSandbox();
    sandbox.write(CLAUDE, { padding, mcpServers: { web: { url: "http://127.0.0.1:1/mcp" } } });
    const before = readDirectoryTree(sandbox.root);
    const result = await runWithFileSizeLimit(blocks, sandbox, args);
    expect(result.exitCode).toBe(1);
    expect(JSON.stringify(result)).toMatch(/\.claude\.json: it exceeds the file size limit/);
    expect(readDirectoryTree(sandbox.root)).toEqual(before);
  });

  test.each([
    [["add", "tool", "ping"], "src/server.ts", `// ${padding}\n`],
    [["add", "github"], "README.md", padding],
    [["remove", "starters"], "src/server.ts", `// ${padding}\n`],
    [["add", "openapi", "api.json"], "package.json", " ".repeat(70_000)],
  ])("%j leaves the project unchanged", async (args, large, added) => {
    const sandbox = await createUninstalledProject();
    sandbox.write("api.json", { openapi: "3.0.0", paths: { "/a": { get: {} } } });
    sandbox.edit(large, (text) => text + added);
    const before = readDirectoryTree(sandbox.root);
    expect(await runWithFileSizeLimit(64, sandbox, [...args, "--no-install"])).toMatchObject({
      exitCode: 1,
      error: { code: "file-system", message: expect.stringContaining(sandbox.resolvePath(large)) },
    });
    expect(readDirectoryTree(sandbox.root)).toEqual(before);
  });

  test("truncated output in a file is a failure", async () => {
    const sandbox = createSandbox();
    sandbox.write(CLAUDE, { mcpServers: { long: { command: "node", args: [padding] } } });
    const argv = [process.execPath, inject("bin"), "list", "--json"];
    const script = 'ulimit -f 16; exec "$@" > out.json';
    const { exitCode, stderr } = await sandbox.run("sh", ["-c", script, "sh", ...argv]);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining("output is incomplete")]);
  });

  test("create leaves nothing, not even a truncated file in a directory that existed", async () => {
    const sandbox = createSandbox();
    sandbox.write("app/.gitignore", "*.log\n");
    const before = readDirectoryTree(sandbox.root);
    const { error } = await runWithFileSizeLimit(16, sandbox, ["app", "--no-install"]);
    expect(error.code).toBe("file-system");
    expect(readDirectoryTree(sandbox.root)).toEqual(before);
  });
});

test("SIGKILL during a write leaves the old file or the new one", async () => {
  const sandbox = createSandbox();
  const before = JSON.stringify({ history: "x".repeat(50e6) });
  sandbox.write(CLAUDE, before);
  const child = sandbox.runCli(getRegisterArgs("demo"));
  // Whichever file it writes, it is stopped while that contains only a part of the text.
  const isPartial = (name) => {
    const stats = fs.statSync(join(sandbox.home, name), { throwIfNoEntry: false });
    return stats?.isFile() && stats.size < before.length;
  };
  const deadline = Date.now() + 60_000;
  while (!fs.readdirSync(sandbox.home).some(isPartial) && Date.now() < deadline) {
    if (fs.statSync(sandbox.resolvePath(CLAUDE)).size > before.length) break;
  }
  child.kill("SIGKILL");
  await child;
  const { mcpServers = { demo: {} }, ...rest } = sandbox.readJson(CLAUDE);
  expect([Object.keys(mcpServers), JSON.stringify(rest) === before]).toEqual([["demo"], true]);

  for (const lock of sandbox.listDirectory("~/").filter((name) => name.endsWith(".lock")))
    fs.utimesSync(join(sandbox.home, lock), 0, 0);
  await sandbox.runCliOk(getRegisterArgs("next"));
  expect(sandbox.listDirectory("~/")).toEqual([".claude.json"]);
});

describe.skipIf(process.platform === "win32")("a config file's links and permissions", () => {
  test.each([
    [
      "has a hard link",
      (sandbox) => fs.linkSync(sandbox.resolvePath(CLAUDE), sandbox.resolvePath("twin.json")),
    ],
    ["is read-only", (sandbox) => fs.chmodSync(sandbox.resolvePath(CLAUDE), 0o444)],
  ])("a file that %s is not edited, and the entry is printed", async (cause, prepare) => {
    const sandbox = createSandbox();
    sandbox.write(CLAUDE, {});
    prepare(sandbox);
    for (const flags of [[], ["--dry-run"]]) {
      const { exitCode, all } = await sandbox.runCli(getRegisterArgs("demo", ...flags));
      expect([exitCode, all]).toEqual([1, expect.stringContaining(cause)]);
      expect(all).toContain('"args": ["/srv/demo.js"]');
    }
    expect(sandbox.readJson(CLAUDE)).toEqual({});
  });

  test.runIf(process.getuid?.() === 0)("the owner is preserved, or the edit fails", async () => {
    const sandbox = createSandbox();
    const [owner, colleague, group] = [4001, 4002, 4000];
    sandbox.write(CLAUDE, {});
    fs.chownSync(sandbox.resolvePath(CLAUDE), owner, group);
    fs.chmodSync(sandbox.resolvePath(CLAUDE), 0o664);
    await sandbox.runCliOk(getRegisterArgs("first"));

    for (const directory of [inject("scratch"), sandbox.root]) fs.chmodSync(directory, 0o755);
    fs.chmodSync(sandbox.home, 0o777);
    // Node itself may be in a directory that only root can enter, so the user changes once it runs.
    sandbox.write("as.cjs", `process.setgid(${group}); process.setuid(${colleague});`);
    const env = { NODE_OPTIONS: `--require ${sandbox.resolvePath("as.cjs")}` };
    const web = ["register", "web", "--client", "claude-code", "--url", "https://example.com/mcp"];
    const { exitCode, all } = await sandbox.runCli(web, { env });
    expect([exitCode, all]).toEqual([1, expect.stringMatching(/owner[\s\S]*"type": "http"/)]);
    expect(fs.statSync(sandbox.resolvePath(CLAUDE))).toMatchObject({
      uid: owner,
      gid: group,
      mode: 0o100664,
    });
  });

  test("registrations through a link, a linked directory and the file itself are all written", async () => {
    const sandbox = createSandbox();
    sandbox.write("dotfiles/claude.json", { padding: "x".repeat(3e6) });
    fs.symlinkSync(sandbox.resolvePath("dotfiles/claude.json"), sandbox.resolvePath(CLAUDE));
    fs.symlinkSync(sandbox.resolvePath("dotfiles"), sandbox.resolvePath("linked"));
    const configFlags = [
      [],
      ["--config", "dotfiles/claude.json"],
      ["--config", "linked/claude.json"],
    ];
    const names = Array.from({ length: 12 }, (_, index) => `s${index}`);
    await Promise.all(
      names.map((name, index) =>
        sandbox.runCliOk(getRegisterArgs(name, ...configFlags[index % 3])),
      ),
    );
    expect(Object.keys(sandbox.readJson(CLAUDE).mcpServers).sort()).toEqual(names.sort());
  });
});
