import { join } from "node:path";
import fs from "fs-extra";
import { describe, expect, test } from "vitest";
import { clients } from "../../src/clients/index.ts";
import { loadClients } from "../../src/clients/load/load.ts";
import { registerServer } from "../../src/clients/write/register.ts";
import { unregisterServer } from "../../src/clients/write/unregister.ts";
import { scanConfigs } from "../../src/doctor/scan-configs.ts";
import { Plan } from "../../src/fs/plan.ts";
import { createFakeHost } from "../support/host.ts";

const createLocal = (script, env = {}) => ({
  kind: "local",
  command: "/opt/node",
  args: [script],
  env,
});
const createRemote = (url, headers = {}) => ({ kind: "remote", url, headers });
const withToken = createRemote("https://a.example/mcp", { Authorization: "Bearer t" });
const otherOrigin = createRemote("https://b.example/mcp");

function createFixture(id) {
  const host = createFakeHost();
  const client = clients.find((candidate) => candidate.id === id);
  const location = { host, projectDir: host.cwd };
  const resolvePath = (path) => join(host.home, path);
  fs.ensureDirSync(resolvePath("project/.git"));
  fs.outputFileSync(resolvePath("a.js"), "");
  const loadInstallation = () => loadClients([client], location).installations[0];
  return {
    host,
    resolvePath,
    async add(serverConfig, scope, options) {
      return (
        await registerServer(
          client,
          { name: "x", serverConfig },
          { ...location, scope, ...options },
        )
      )[0];
    },
    remove: async (scope) =>
      (await unregisterServer(client, { name: "x" }, { ...location, scope }))[0],
    write: (path, data) =>
      fs.outputFileSync(resolvePath(path), typeof data === "string" ? data : JSON.stringify(data)),
    entries: () => loadInstallation().entries,
    /** Runs every repair that doctor offers, and returns the error codes. */
    fix: () =>
      scanConfigs([client], location, {}).findings.flatMap(({ repair }) => {
        try {
          const plan = new Plan();
          repair?.edit(plan);
          plan.commit();
          return [];
        } catch (error) {
          return [error.code];
        }
      }),
  };
}

describe.each([
  ["opencode", "opencode.json"],
  ["codex", ".codex/config.toml"],
])("%s, which merges entries with the same name", (id, projectFile) => {
  describe.each([
    ["user", "project"],
    ["project", "user"],
  ])("%s scope, then %s scope", (first, second) => {
    test.each([
      ["two URLs", () => [withToken, otherOrigin]],
      ["a URL and a command", (resolvePath) => [otherOrigin, createLocal(resolvePath("a.js"))]],
      ["a command and a URL", (resolvePath) => [createLocal(resolvePath("a.js")), withToken]],
      [
        "two commands",
        (resolvePath) => [
          createLocal(resolvePath("a.js"), { KEY: "k" }),
          createLocal(resolvePath("b.js")),
        ],
      ],
    ])("rejects %s, even with --force", async (_, getConfigs) => {
      const { add, resolvePath, entries } = createFixture(id);
      const [one, other] = getConfigs(resolvePath);
      const { files } = await add(one, first);
      const { error } = await add(other, second, { force: true });
      expect(error?.message).toContain(`the "x" in ${files[0]}`);
      expect(entries()).toHaveLength(1);
    });

    test("accepts the same server in both", async () => {
      const { add } = createFixture(id);
      await add(withToken, first);
      expect(await add(createRemote(withToken.url), second)).toMatchObject({ status: "added" });
    });
  });

  test("fails when --config names the project's file", async () => {
    const { add, resolvePath } = createFixture(id);
    await add(withToken, "user");
    const config = resolvePath(`project/${projectFile}`);
    expect(await add(otherOrigin, "user", { config })).toMatchObject({ status: "failed" });
  });

  test("detects an entry in a parent or child directory of the project", async () => {
    const { add, resolvePath, host } = createFixture(id);
    await add(withToken, "project");
    host.cwd = resolvePath("project/sub");
    const inSub = { projectDir: host.cwd };
    expect(await add(otherOrigin, "project", inSub)).toMatchObject({ status: "failed" });
    fs.moveSync(resolvePath(`project/${projectFile}`), resolvePath(`project/sub/${projectFile}`));
    expect(await add(otherOrigin, "user")).toMatchObject({ status: "failed" });
  });

  test("fails while a file that contains the name cannot be parsed", async () => {
    const { add } = createFixture(id);
    const { files } = await add(withToken, "user");
    fs.appendFileSync(files[0], "}}");
    expect(await add(otherOrigin, "project")).toMatchObject({ status: "failed" });
  });

  test("retargets both entries of a server that has moved", async () => {
    const { add, resolvePath } = createFixture(id);
    for (const scope of ["user", "project"]) await add(createLocal(resolvePath("gone.js")), scope);
    for (const scope of ["project", "user"]) {
      const result = await add(createLocal(resolvePath("a.js")), scope, { force: true });
      expect(result).toMatchObject({ status: "updated" });
    }
  });
});

test.each(["gemini", "claude-code"])("%s accepts two servers with the same name", async (id) => {
  const { add } = createFixture(id);
  await add(withToken, "user");
  expect(await add(otherOrigin, "project")).toMatchObject({ status: "added" });
});

test.each(["opencode", "codex", "cursor"])(
  "in %s, --force drops the variables of the previous server",
  async (id) => {
    const { add, resolvePath, entries } = createFixture(id);
    await add(createLocal(resolvePath("a.js"), { KEY: "k" }), "user");
    const { notes } = await add(createLocal(resolvePath("b.js")), "user", { force: true });
    expect(entries()[0].serverConfig).toEqual(createLocal(resolvePath("b.js")));
    expect(notes.join()).toMatch(/Dropped its env/);
  },
);

describe("OpenCode", () => {
  const userFile = ".config/opencode/opencode.json";
  const oauth = { type: "remote", url: withToken.url, oauth: { clientSecret: "s" } };

  test("--force retargets each file of the scope and drops the old credentials", async () => {
    const { add, write, entries } = createFixture("opencode");
    write(userFile, { mcp: { x: oauth } });
    write(`${userFile}c`, { mcp: { x: { enabled: true, headers: withToken.headers } } });
    await add(otherOrigin, "user", { force: true });
    expect(JSON.stringify(entries().map(({ value }) => value))).not.toMatch(/Secret|Bearer/);
  });

  test("fails if an entry from the environment has the name", async () => {
    const { add, host } = createFixture("opencode");
    host.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ mcp: { x: oauth } });
    expect(await add(otherOrigin, "user")).toMatchObject({ status: "failed" });
  });

  test.each(["mcpServers", "mcp"])("doctor does not merge two servers from under %s", (key) => {
    const { write, fix, entries } = createFixture("opencode");
    write(userFile, { [key]: { x: { url: withToken.url, headers: withToken.headers } } });
    write("project/opencode.json", { [key]: { x: { url: otherOrigin.url } } });
    expect(fix()).toContain("name-taken");
    expect(entries().filter(({ serverConfig }) => serverConfig).length).toBeLessThan(2);
  });
});

describe("Codex", () => {
  const [userFile, projectFile] = [".codex/config.toml", "project/.codex/config.toml"];

  test.each(['http_headers = { A = "t" }', 'env = { A = "t" }', "enabled = false"])(
    "fails if the user entry has only %s",
    async (line) => {
      const { add, write } = createFixture("codex");
      write(userFile, `[mcp_servers.x]\n${line}\n`);
      expect(await add(otherOrigin, "project")).toMatchObject({ status: "failed" });
    },
  );

  test("unregister leaves no partial entry, which would invalidate the config", async () => {
    const { add, remove, write, resolvePath } = createFixture("codex");
    await add(withToken, "user");
    write(projectFile, "[mcp_servers.x]\ntool_timeout_sec = 5\n");
    expect((await remove()).error?.message).toContain(resolvePath(projectFile));
    expect(await remove("project")).toMatchObject({ status: "removed" });
    expect(await remove()).toMatchObject({ status: "removed" });
  });

  test("unregister removes every part of a project's entry", async () => {
    const { remove, write, host, resolvePath } = createFixture("codex");
    host.cwd = resolvePath("project/sub");
    write("project/sub/.codex/config.toml", '[mcp_servers.x]\nbearer_token_env_var = "B"\n');
    write(projectFile, `[mcp_servers.x]\nurl = "${otherOrigin.url}"\n`);
    write(userFile, `[mcp_servers.x]\nurl = "${withToken.url}"\n`);
    expect(await remove("project")).toMatchObject({ status: "removed" });
    expect(fs.readFileSync(resolvePath("project/sub/.codex/config.toml"), "utf8")).toBe("");
  });
});
