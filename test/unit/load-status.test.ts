import { join } from "node:path";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { clients } from "../../src/clients/index.ts";
import { findServer } from "../../src/clients/load/find.ts";
import { getFormat } from "../../src/clients/load/installation.ts";
import { listServers } from "../../src/clients/load/listing.ts";
import { loadClients } from "../../src/clients/load/load.ts";
import { registerServer } from "../../src/clients/write/register.ts";
import { scanConfigs } from "../../src/doctor/scan-configs.ts";
import { createFakeHost } from "../support/host.ts";

const FILES = {
  opencode: [".config/opencode/opencode.json", "project/opencode.json"],
  codex: [".codex/config.toml", "project/.codex/config.toml"],
  cursor: [".cursor/mcp.json", "project/.cursor/mcp.json"],
  gemini: [".gemini/settings.json", "project/.gemini/settings.json"],
};
const standardEntry = { command: "/opt/node", args: ["/srv/a.js"] };
const opencodeEntry = { type: "local", command: ["/opt/node", "/srv/a.js"] };

/** A client whose user file, and then project file, contain these entries under the name "x". */
function createFixture(id, entries, rules = {}) {
  const host = createFakeHost();
  // Trust has tests of its own.
  const client = {
    ...clients.find((candidate) => candidate.id === id),
    checkSource: undefined,
    ...rules,
  };
  const [key] = client.getSources(host, host.cwd)[0][0].key;
  entries.forEach((entry, index) => {
    const text = getFormat(client).edit("", [key, "x"], entry);
    fs.outputFileSync(join(host.home, FILES[id][index]), text);
  });
  return { client, location: { host, projectDir: host.cwd } };
}

// Each row: the client, its entries, what list shows, what doctor finds, and whether it starts.
test.each([
  ["cursor", [standardEntry], ["enabled"], [], true],
  ["cursor", [{ ...standardEntry, args: "a" }], ["invalid"], ["invalid-entry"], false],
  ["cursor", [{ command: "other" }, standardEntry], ["overridden", "enabled"], ["shadowed"], true],
  ["gemini", [{ httpUrl: "https://a.example" }], ["enabled"], [], true],
  ["opencode", [{ ...opencodeEntry, env: { A: "1" } }], ["invalid"], ["invalid-entry"], false],
  [
    "opencode",
    [opencodeEntry, { enabled: false }],
    ["overridden", "disabled"],
    ["disabled"],
    false,
  ],
  [
    "opencode",
    [{ ...opencodeEntry, enabled: false }, { enabled: true }],
    ["overridden", "enabled"],
    [],
    true,
  ],
  ["codex", [standardEntry, { tool_timeout_sec: 5 }], ["overridden", "enabled"], [], true],
  ["codex", [{ tool_timeout_sec: 5 }], ["invalid"], ["invalid-entry"], false],
  [
    "codex",
    [{ url: "https://a.example" }, standardEntry],
    ["invalid", "invalid"],
    ["invalid-entry", "invalid-entry"],
    false,
  ],
])("%s with %j: list and doctor agree", (id, entries, statuses, codes, starts) => {
  const { client, location } = createFixture(id, entries);
  const listed = listServers([client], location).groups.flatMap(({ servers }) => servers);
  const { findings, checkTargets } = scanConfigs([client], location, { name: "x" });
  expect(listed.map(({ status }) => status)).toEqual(statuses);
  expect(findings.map(({ code }) => code)).toEqual(codes);
  expect(checkTargets).toHaveLength(starts ? 1 : 0);
});

test("call starts the entry as the client merges it", () => {
  const { client, location } = createFixture("codex", [standardEntry, { env: { A: "1" } }]);
  expect(findServer([client], location, "x").serverConfig).toMatchObject({
    ...standardEntry,
    env: { A: "1" },
  });
});

test("nothing connects to a URL that inherits another server's token", () => {
  const { client, location } = createFixture("codex", [
    { url: "https://a.example", bearer_token_env_var: "TOKEN" },
    { url: "https://b.example" },
  ]);
  expect(scanConfigs([client], location, { name: "x" }).checkTargets).toEqual([]);
  expect(() => findServer([client], location, "x")).toThrow("for another server");
});

test("an entry in a file that the client ignores is blocked, and overrides nothing", () => {
  const reason = { cause: "the directory is not trusted", fix: "Trust it." };
  const checkSource = ({ scope }) => (scope === "project" ? reason : undefined);
  const { client, location } = createFixture(
    "codex",
    [standardEntry, { url: "https://a.example" }],
    {
      checkSource,
    },
  );
  expect(
    loadClients([client], location).installations[0].entries.map(({ loadStatus }) => loadStatus),
  ).toEqual([{ status: "loaded" }, { status: "blocked", reasons: [reason] }]);
});

test("register fails in project scope while a user entry invalidates the config", async () => {
  const { client, location } = createFixture("codex", [{ tool_timeout_sec: 5 }]);
  const server = { name: "y", serverConfig: { kind: "local", ...standardEntry, env: {} } };
  expect(await registerServer(client, server, { ...location, scope: "project" })).toMatchObject([
    { error: { code: "would-not-load", message: expect.stringContaining('"x"') } },
  ]);
});
