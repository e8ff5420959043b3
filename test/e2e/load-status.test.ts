// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the clients' own syntax
import { expect, test } from "vitest";
import { createInProcessSandbox } from "../support/sandbox.ts";

test.each([{ cmd: "node" }, { enabled: true }])(
  "doctor and list both report %j as invalid",
  async (demo) => {
    const sandbox = createInProcessSandbox();
    sandbox.write("~/.cursor/mcp.json", { mcpServers: { demo } });
    expect((await sandbox.runCliJson(["list"])).servers).toMatchObject([{ status: "invalid" }]);
    expect(await sandbox.runCliJson(["doctor", "demo"])).toMatchObject({
      exitCode: 1,
      findings: [{ code: "invalid-entry" }],
    });
    expect(await sandbox.runCliJson(["doctor", "other"])).toMatchObject({ exitCode: 1 });
  },
);

test("a server that needs a value which VS Code asks for is reported as not checked", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write(".vscode/mcp.json", {
    inputs: [{ id: "url" }],
    servers: { demo: { url: "${input:url}" } },
  });
  expect(await sandbox.runCliJson(["doctor", "demo"])).toMatchObject({
    exitCode: 0,
    findings: [{ code: "not-checked" }],
    servers: [{ clients: [] }],
  });
});

test("an extension's server in Zed is valid, and doctor reports it as not checked", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write("~/.config/zed/settings.json", { context_servers: { demo: { settings: {} } } });
  expect((await sandbox.runCliJson(["list"])).servers).toMatchObject([{ status: "enabled" }]);
  expect(await sandbox.runCliJson(["doctor", "demo"])).toMatchObject({
    exitCode: 0,
    findings: [{ code: "not-checked" }],
  });
});

test("a variable reference that VS Code does not expand is an error", async () => {
  const sandbox = createInProcessSandbox({ KEY: "set" });
  sandbox.write(".vscode/mcp.json", {
    servers: { demo: { command: "true", env: { KEY: "${KEY}" } } },
  });
  const { findings } = await sandbox.runCliJson(["doctor", "--client", "vscode"]);
  expect(findings).toMatchObject([
    { code: "unexpanded-variable", fix: "Write ${env:KEY} instead." },
  ]);
});
