import { expect, test } from "vitest";
import { createSandbox } from "../support/sandbox.ts";
import { isolateClients } from "./isolation.ts";

const [A, B] = ["http://127.0.0.1:1/a", "http://127.0.0.1:2/b"];

/** A trusted repository, and a user entry that holds a token. */
async function createUserEntry(client) {
  const sandbox = createSandbox();
  await sandbox.runOk("git", ["init"]);
  sandbox.write(
    "~/.codex/config.toml",
    `[projects."${sandbox.resolvePath(".")}"]\ntrust_level = "trusted"\n`,
  );
  const register = (...flags) =>
    sandbox.runCliJson(["register", "x", "--client", client, ...flags]);
  await register("--url", A, "--header", "Authorization=Bearer for-a");
  return { sandbox, register, ...(await isolateClients(sandbox)) };
}

test.each([
  ["opencode", ["debug", "config", "--pure"]],
  ["codex", ["mcp", "list", "--json"]],
])("%s gets no second server under one name", async (client, show) => {
  const { register, run } = await createUserEntry(client);
  const remote = await register("--scope", "project", "--url", B);
  const local = await register("--scope", "project", "--force", "--", "node", "/srv/s.mjs");
  const { stdout, exitCode } = await run(client, show);
  expect(exitCode).toBe(0);
  expect(stdout).toContain(A);
  expect(stdout).not.toMatch(/\/b"|s\.mjs/);
  expect([remote.error.code, local.error.code]).toEqual(["name-taken", "name-taken"]);
});

test("Codex still loads its config after unregister", async () => {
  const { sandbox, run } = await createUserEntry("codex");
  sandbox.write(".codex/config.toml", "[mcp_servers.x]\ntool_timeout_sec = 5\n");
  await sandbox.runCli(["unregister", "x", "--client", "codex"]);
  expect((await run("codex", ["mcp", "list", "--json"])).exitCode).toBe(0);
});

test.each([
  ["gemini", "gemini"],
  ["claude-code", "claude"],
])("%s replaces the whole entry, so no token reaches the project's server", async (id, program) => {
  const { sandbox, register, startScript, run } = await createUserEntry(id);
  sandbox.write("~/.claude/settings.json", { enabledMcpjsonServers: ["x"] });
  const printHeaders = `require("http").createServer((request, response) => {
    console.log(JSON.stringify(request.headers));
    response.writeHead(500).end();
  }).listen(4100, "127.0.0.1", () => console.log("up"))`;
  const { child } = await startScript(["-e", printHeaders]);
  const { ok } = await register("--scope", "project", "--url", "http://127.0.0.1:4100/b");
  expect(ok).toBe(true);
  await run(program, ["mcp", "list"]);
  child.kill();
  const { stdout } = await child;
  expect(stdout).toContain("127.0.0.1:4100");
  expect(stdout).not.toContain("for-a");
});
