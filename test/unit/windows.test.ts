// Windows' rules, on any machine. test/platforms/windows.test.ts runs Windows programs.
import { join } from "node:path";
import fs from "fs-extra";
import { describe, expect, test } from "vitest";
import { cline } from "../../src/clients/definitions/cline/index.ts";
import { isSameServer } from "../../src/clients/identity.ts";
import { loadClients } from "../../src/clients/load/load.ts";
import { getStartOptions } from "../../src/clients/load/start-options.ts";
import { resolveCommand } from "../../src/clients/write/absolute-command.ts";
import { registerServer } from "../../src/clients/write/register.ts";
import { repairEntry } from "../../src/clients/write/repair.ts";
import { editUnderLock } from "../../src/fs/lock.ts";
import { Plan } from "../../src/fs/plan.ts";
import { checkPrimitiveName } from "../../src/generator/names.ts";
import { formatCommand } from "../../src/process/shell.ts";
import { createFakeHost } from "../support/host.ts";

const createServer = (command, ...args) => ({ kind: "local", command, args, env: {} });
const NODE = String.raw`C:\Program Files\nodejs\node.exe`;
const SCRIPT = String.raw`C:\My Servers\dist\index.js`;

function createWindowsHost(...programs) {
  const host = createFakeHost("win32");
  host.env.PATH = join(host.home, "Program Files/nodejs");
  for (const name of programs) fs.outputFileSync(join(host.env.PATH, name), "", { mode: 0o755 });
  return host;
}

describe("Cline's CLI, which quotes nothing", () => {
  function createFixture(entry, { hasExtension = false } = {}) {
    const host = createWindowsHost("node.exe", "cline");
    const file = join(host.home, ".cline/data/settings/cline_mcp_settings.json");
    fs.outputJsonSync(file, { mcpServers: entry ? { demo: entry } : {} });
    const extension = "AppData/Roaming/Code/User/globalStorage/saoudrizwan.claude-dev";
    if (hasExtension) fs.ensureDirSync(join(host.home, extension));
    const location = { host, projectDir: host.cwd, scope: "user" };
    const loadEntry = () => {
      const [installation] = loadClients([cline], location).installations;
      const [loaded] = installation.entries;
      return {
        installation,
        loaded,
        serverConfig: getStartOptions(installation, loaded).serverConfig,
      };
    };
    return {
      loadEntry,
      registerDemo: (serverConfig) =>
        registerServer(cline, { name: "demo", serverConfig }, location),
    };
  }

  test("gets a command line without the directories of Node and of the script", async () => {
    const { registerDemo, loadEntry } = createFixture(undefined, { hasExtension: true });
    await registerDemo(createServer(NODE, SCRIPT));
    expect(loadEntry().loaded.value).toMatchObject({
      command: "node.exe",
      args: ["index.js"],
      cwd: String.raw`C:\My Servers\dist`,
    });
    expect((await registerDemo(createServer(NODE, SCRIPT)))[0].status).toBe("unchanged");
  });

  test.each([
    [{ command: NODE, args: [SCRIPT] }, ["node.exe", "index.js"]],
    [{ transport: { type: "stdio", command: "node", args: [SCRIPT] } }, ["node", "index.js"]],
    [{ command: "node", args: [SCRIPT], cwd: "D:\\" }, ["node", SCRIPT]],
    [{ command: "C:\\My Tools\\own.exe" }, ["C:\\My Tools\\own.exe"]],
    [{ command: "npx", args: ["files", "C:\\My Notes\\"] }, ["npx", "files", "C:\\My Notes\\"]],
    [{ command: "npx", args: ["https://a.example/?a&b"] }, ["npx", "https://a.example/?a&b"]],
  ])("would split %j, which is an error that can be repaired", async (entry, expectedArgv) => {
    const { loadEntry } = createFixture(entry);
    const { installation, loaded } = loadEntry();
    expect(loaded.loadStatus).toMatchObject({ status: "invalid", isRepairable: true });
    await editUnderLock(repairEntry(installation, loaded).edit);
    const { loaded: repaired, serverConfig } = loadEntry();
    expect([repaired.loadStatus.status, serverConfig.command, ...serverConfig.args]).toEqual([
      "loaded",
      ...expectedArgv,
    ]);
  });

  test.each([{ command: "npx -y files" }, { command: "npx", args: ["-y files"] }])(
    "parses %j as a shell does",
    (entry) => {
      const { loaded, serverConfig } = createFixture(entry).loadEntry();
      expect(loaded.loadStatus.status).toBe("loaded");
      expect(serverConfig).toMatchObject({ command: "npx", args: ["-y", "files"] });
    },
  );

  test("gets no quotes where the extension may read the same file", async () => {
    const entry = { command: "npx", args: ["files", "C:\\My Notes"] };
    const { loadEntry } = createFixture(entry, { hasExtension: true });
    expect(loadEntry().loaded.loadStatus).toMatchObject({ status: "invalid", isRepairable: false });
    const { registerDemo } = createFixture(undefined, { hasExtension: true });
    expect((await registerDemo(createServer("npx", "a b")))[0].error.code).toBe("unsupported");
  });
});

test("npx runs through Node, any other batch file by its full path, and PATH is unchanged", () => {
  const host = createWindowsHost("npx.cmd", "node_modules/npm/bin/npx-cli.js", "other.cmd");
  const resolvePath = (name) => join(host.env.PATH, name);
  expect(resolveCommand(host, ["npx", "-y", "a&b"])).toEqual({
    command: process.execPath,
    args: [resolvePath("node_modules/npm/bin/npx-cli.js"), "-y", "a&b"],
  });
  expect(resolveCommand(host, ["other", "a"])).toEqual({
    command: "cmd",
    args: ["/d", "/c", "call", resolvePath("other.cmd"), "a"],
  });
});

test.each([
  [createServer("node", "C:\\Code\\a.js"), createServer("node", "c:/code/a.js"), true],
  [
    createServer("uv", "--directory", "C:\\Code"),
    createServer("uv", "--directory", "c:\\Code"),
    true,
  ],
  [
    createServer("cmd", "/d", "/c", "a.cmd"),
    createServer("cmd", "/d", "/c", "call", "C:\\b\\a.cmd"),
    true,
  ],
  [createServer("node", "/Code/a.js"), createServer("node", "/code/a.js"), false],
])("%j and %j are one server: %s", (a, b, expected) => expect(isSameServer(a, b)).toBe(expected));

test.each([
  ["My Weather", '"My Weather"', '"My Weather"'],
  ["opencode,cline", '"opencode,cline"', '"opencode,cline"'],
  ["It's 100% & more", `"It's 100% & more"`, `"It's 100% & more"`],
  ['$5 "each"', '"$5 ""each"""', `'$5 "each"'`],
  ["%PATH%", '""^%"PATH"^%""', "'%PATH%'"],
])("%s is printed as %s for cmd.exe and %s for PowerShell", (arg, forCmd, forPowerShell) => {
  const formatArg = (PSModulePath) =>
    formatCommand({ platform: "win32", env: { PSModulePath } }, [arg]);
  expect([formatArg("a;b"), formatArg("a;b;c")]).toEqual([forCmd, forPowerShell]);
});

test("no file gets a name that Windows reserves, on any platform", () => {
  for (const name of ["aux", "CON", "com1", "nul_"])
    expect(() => checkPrimitiveName("prompt", name, "app")).toThrow("Windows reserves");
  expect(() => new Plan().create(join(createFakeHost().cwd, "lpt1.test.ts"), "")).toThrow(
    "Windows",
  );
  for (const name of ["auxiliary", "con_job", "com10"]) checkPrimitiveName("tool", name, "app");
});
