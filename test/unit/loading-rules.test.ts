// Each expectation is what the real client did with the same files.
import { join } from "node:path";
import fs from "fs-extra";
import { describe, expect, test } from "vitest";
import { clients } from "../../src/clients/index.ts";
import { findServer } from "../../src/clients/load/find.ts";
import { listServers } from "../../src/clients/load/listing.ts";
import { registerServer } from "../../src/clients/write/register.ts";
import { runDiagnostics } from "../../src/doctor/diagnose.ts";
import { scanConfigs } from "../../src/doctor/scan-configs.ts";
import { createFakeHost } from "../support/host.ts";

const sh = { command: "/bin/sh", args: ["s"] };
const flat = { type: "local", command: ["/bin/sh", "s"] };
const url = "http://127.0.0.1:1/mcp";
const CODEX = ".codex/config.toml";
const OPENCODE = ".config/opencode/opencode.json";
const GEMINI = ".gemini/settings.json";
const CLINE = ".cline/data/settings/cline_mcp_settings.json";
const createToml = (...lines) => ['[mcp_servers.x]\ncommand = "/bin/sh"', ...lines].join("\n");
const trusted = "[projects.'PROJECT']\ntrust_level = \"trusted\"\n";
const createConfig = (x = sh, others = {}) => ({ mcpServers: { x, ...others } });
const geminiTrust = { ".gemini/trustedFolders.json": { PROJECT: "TRUST_FOLDER" } };

/** Paths are relative to the home directory, which contains "project". */
function createFixture(id, files, env = {}) {
  const host = { ...createFakeHost(), env };
  fs.ensureDirSync(host.cwd);
  for (const [path, content] of Object.entries(files)) {
    const text = typeof content === "string" ? content : JSON.stringify(content);
    const expanded = text.replaceAll("PROJECT", host.cwd).replaceAll("HOME", host.home);
    fs.outputFileSync(join(host.home, path), expanded);
  }
  const client = clients.find((candidate) => candidate.id === id);
  const location = { host, projectDir: host.cwd };
  const context = { host, signal: new AbortController().signal };
  return {
    host,
    getStatuses: () =>
      listServers([client], location)
        .groups.flatMap(({ servers }) => servers)
        .flatMap(({ name, status }) => (name === "x" ? status : [])),
    scanConfigs: (name = "x") => scanConfigs([client], location, { name }),
    getFindings: async () =>
      (await runDiagnostics({ clients: [client] }, context)).findings.map(
        ({ severity, code }) => `${severity} ${code}`,
      ),
    getStartOptions: () => findServer([client], location, "x"),
    registerEntry: async (name, scope, serverEnv = {}) => {
      const serverConfig = { kind: "local", ...sh, env: serverEnv };
      return (await registerServer(client, { name, serverConfig }, { ...location, scope }))[0];
    },
  };
}

describe.skipIf(process.platform === "win32")("a client", () => {
  test.each([
    ["codex", { [CODEX]: createToml(`[mcp_servers.y]\nurl = "${url}"\nenv = {}`) }, ["disabled"]],
    ["codex", { [CODEX]: createToml('startup_timeout_sec = "20"') }, ["invalid"]],
    ["codex", { [CODEX]: createToml("disabled = true", "headers = 1") }, ["enabled"]],
    ["codex", { [`project/${CODEX}`]: createToml() }, ["disabled"]],
    ["codex", { [CODEX]: trusted, [`project/${CODEX}`]: createToml() }, ["enabled"]],
    ["codex", { [CODEX]: trusted + createToml(), [`project/${CODEX}`]: "[[[" }, ["disabled"]],
    ["codex", { [CODEX]: createToml(), [`project/${CODEX}`]: "[[[" }, ["enabled"]],
    ["gemini", { [GEMINI]: createConfig() }, ["disabled"]],
    ["gemini", { ...geminiTrust, [GEMINI]: createConfig({ ...sh, disabled: true }) }, ["enabled"]],
    ["cline", { [CLINE]: createConfig({ ...sh, enabled: false }) }, ["enabled"]],
    ["cline", { [CLINE]: createConfig(sh, { y: { ...sh, cwd: 5 } }) }, ["disabled"]],
    ["opencode", { [OPENCODE]: { mcp: { x: flat, y: { ...flat, timeout: "9" } } } }, ["disabled"]],
    ["opencode", { [OPENCODE]: { mcp: { x: flat, servers: { y: {} } } } }, ["enabled"]],
    ["claude-code", { ".claude.json": createConfig({ ...sh, disabled: true }) }, ["enabled"]],
    ["claude-code", { ".claude.json": createConfig({ ...sh, timeout: "9" }) }, ["invalid"]],
    ["claude-code", { ".claude.json": createConfig(), ".claude/.config.json": {} }, []],
    [
      "claude-code",
      {
        ".claude.json": createConfig(),
        ".claude/settings.json": { deniedMcpServers: [{ serverName: "x" }] },
      },
      ["disabled"],
    ],
    [
      "claude-code",
      { ".claude.json": createConfig(), "project/.mcp.json": createConfig() },
      ["enabled", "disabled"],
    ],
    [
      "claude-code",
      {
        "project/.mcp.json": createConfig(),
        "project/.claude/settings.json": { enableAllProjectMcpServers: true },
      },
      ["disabled"],
    ],
    [
      "claude-code",
      {
        "project/.git": "gitdir: HOME/main/.git/worktrees/project\n",
        ".claude.json": { projects: { "HOME/main": createConfig() } },
      },
      ["enabled"],
    ],
  ])("%s with %j lists %j, and doctor agrees", (id, files, statuses) => {
    const { getStatuses, scanConfigs } = createFixture(id, files);
    expect(getStatuses()).toEqual(statuses);
    expect(scanConfigs().checkTargets).toHaveLength(statuses.includes("enabled") ? 1 : 0);
  });

  test("OpenCode 2 ignores a toggle in another file", () => {
    const disabled = { mcp: { x: { enabled: false } } };
    const { host, getStatuses } = createFixture("opencode", {
      [OPENCODE]: { mcp: { x: flat } },
      "project/opencode.json": disabled,
      "bin/opencode2": "",
    });
    expect(getStatuses()).toEqual(["overridden", "disabled"]);
    fs.chmodSync(join(host.home, "bin/opencode2"), 0o755);
    host.env.PATH = join(host.home, "bin");
    expect(getStatuses()).toEqual(["enabled", "invalid"]);
  });

  test.each(["settings.local.json", ".mcp.json"])("Claude Code never reads .claude/%s", (name) => {
    const { findings } = createFixture("claude-code", {
      [`project/.claude/${name}`]: createConfig(),
    }).scanConfigs();
    expect(findings).toMatchObject([{ code: "misplaced-entry" }]);
  });

  test.each([
    ["codex", { [CODEX]: createToml() }, { timeoutSeconds: 30 }],
    ["codex", { [CODEX]: createToml("startup_timeout_ms = 1500") }, { timeoutSeconds: 1.5 }],
    [
      "codex",
      { [CODEX]: `[mcp_servers.x]\nurl = "${url}"\nenv_http_headers = { X-Key = "NOTES_TOKEN" }` },
      { serverConfig: { headers: { "X-Key": "t" } } },
    ],
    ["gemini", { [GEMINI]: createConfig({ ...sh, timeout: 2000 }) }, { timeoutSeconds: 2 }],
    [
      "gemini",
      { [GEMINI]: createConfig({ ...sh, args: [`\${A}`] }), ".gemini/.env": "A=from-file" },
      { serverConfig: { args: ["from-file"] } },
    ],
  ])("%s starts a server as %j says", (id, files, expected) => {
    expect(createFixture(id, files, { NOTES_TOKEN: "t" }).getStartOptions()).toMatchObject(
      expected,
    );
  });

  test("Gemini CLI forwards no secret, and no NODE_OPTIONS", () => {
    const entry = { ...sh, env: { NODE_OPTIONS: "-x", A: "1" } };
    const { getStartOptions } = createFixture(
      "gemini",
      { [GEMINI]: createConfig(entry) },
      { NOTES_TOKEN: "t", B: "2" },
    );
    expect([getStartOptions().inheritedEnv, getStartOptions().serverConfig.env]).toEqual([
      { B: "2" },
      { A: "1" },
    ]);
  });

  const [KEY, reference] = [`\${KEY}`, "{env:KEY}"];
  const createOpenCodeFiles = (value) => ({
    [OPENCODE]: { mcp: { x: { ...flat, environment: { KEY: value } } } },
  });
  test.each([
    ["opencode", createOpenCodeFiles(KEY), ["error unexpanded-variable"]],
    ["opencode", createOpenCodeFiles(`$${reference}`), ["error unexpanded-variable"]],
    ["opencode", createOpenCodeFiles(reference), []],
    ["opencode", createOpenCodeFiles("{env:UNSET}"), ["warning missing-variable"]],
    ["opencode", createOpenCodeFiles("$ECRET"), []],
    ["codex", { [CODEX]: createToml(`env = { KEY = "${KEY}" }`) }, ["error unexpanded-variable"]],
    [
      "cline",
      { [CLINE]: createConfig({ url, headers: { A: `Bearer ${KEY}` } }) },
      ["error unexpanded-variable"],
    ],
    ["claude-code", { ".claude.json": createConfig({ ...sh, env: { KEY } }) }, []],
    [
      "claude-code",
      { ".claude.json": createConfig({ ...sh, env: { KEY: "$KEY" } }) },
      ["error unexpanded-variable"],
    ],
    [
      "codex",
      { [CODEX]: `[mcp_servers.x]\nurl = "${url}"\nbearer_token_env_var = "NO"` },
      ["error missing-variable"],
    ],
  ])("%s with the variables in %j gives %j", async (id, files, findings) => {
    expect(await createFixture(id, files, { KEY: "k" }).getFindings()).toEqual(findings);
  });

  test("a header that Codex replaces from a variable is not an error, in any letter case", async () => {
    const headers = 'http_headers = { X-Key = "$KEY" }\nenv_http_headers = { x-key = "KEY" }';
    const files = { [CODEX]: `[mcp_servers.x]\nurl = "${url}"\n${headers}` };
    const { getFindings, getStartOptions } = createFixture("codex", files, { KEY: "k" });
    expect(getStartOptions().serverConfig.headers).toEqual({ "x-key": "k" });
    expect(await getFindings()).not.toContain("error unexpanded-variable");
  });

  test("register refuses a user's entry beside one that only a project's file completes", async () => {
    const { registerEntry } = createFixture("codex", {
      [CODEX]: "[mcp_servers.x]\nstartup_timeout_sec = 20",
      [`project/${CODEX}`]: createToml(),
    });
    expect(await registerEntry("added", "user")).toMatchObject({
      error: { code: "would-not-load" },
    });
  });

  test("register refuses what would not load, and proceeds if the client will prompt", async () => {
    const untrusted = { [CODEX]: trusted.replace('"trusted"', '"untrusted"') };
    const outcomes = [
      await createFixture("claude-code", {}).registerEntry("workspace", "user"),
      await createFixture("gemini", {}).registerEntry("x", "user", { NODE_OPTIONS: "-x" }),
      await createFixture("codex", untrusted).registerEntry("x", "project"),
      await createFixture("codex", {}).registerEntry("x", "project"),
    ];
    expect(outcomes.map(({ status }) => status)).toEqual(["failed", "failed", "failed", "added"]);
  });
});
