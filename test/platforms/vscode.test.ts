// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the client's own syntax
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { isolateClients } from "../clients/isolation.ts";
import { createPortableClone, takeRecordedStarts } from "../support/cloning.ts";
import { installFromConda, installFromDebian, installFromNpm } from "./install.ts";

const programs = [];
beforeAll(async () => {
  await installFromDebian("chromium", "iproute2");
  programs.push(
    await installFromConda("code-server", "4.114.0"),
    await installFromNpm("playwright-core", "1.66.1"),
  );
});

test("VS Code starts what doctor reports as healthy, in the same way, and a portable entry in a clone", async () => {
  const { sandbox, cwd, expected } = await createPortableClone("vscode");
  const { script } = expected;
  await sandbox.runCliOk([
    "register",
    "for-user",
    "--client",
    "vscode",
    "--",
    "node",
    script,
    "for-user",
  ]);
  sandbox.write(`${cwd}/.env`, "DEMO_FILED=filed\nDEMO_NUMBER=1\n");
  const createEntry = (name, fields, ...args) => ({
    [name]: { command: "node", args: [script, name, ...args], ...fields },
  });
  const file = `${cwd}/.vscode/mcp.json`;
  const servers = {
    ...createEntry(
      "variables",
      {
        envFile: "${workspaceFolder}/.env",
        env: {
          DEMO_NUMBER: 5,
          DEMO_VALUE: null,
          DEMO_TEXT: "${DEMO_VALUE}",
          DEMO_UNSET: "${env:UNSET}",
        },
      },
      "a${/}b",
      "~/x",
      "${workspaceFolderBasename}",
    ),
    ...createEntry("with-input", { env: { DEMO_ASKED: "${input:value}" } }),
    ...createEntry("no-switch", { disabled: true, enabled: false, type: "local" }),
    ...createEntry("lost-file", { envFile: "${workspaceFolder}/gone.env" }),
    ...sandbox.readJson(file).servers,
  };
  const inputs = [
    { id: "value", type: "promptString", description: "Which value", default: "usual" },
  ];
  sandbox.write(file, { inputs, servers });

  await sandbox.runCliJson(["doctor", "--all", "--client", "vscode"], { cwd });
  const ours = takeRecordedStarts(sandbox);
  const { run } = await isolateClients(sandbox);
  const driver = join(import.meta.dirname, "drive-vscode.js");
  const names = ["for-user", ...Object.keys(servers)];
  const { exitCode, all } = await run(
    process.execPath,
    [driver, ...programs, sandbox.resolvePath(cwd), ...names],
    { timeout: 550_000 },
  );
  expect(exitCode, all).toBe(0);

  const theirs = takeRecordedStarts(sandbox);
  expect(Object.keys(theirs).sort(), all).toEqual(
    names.filter((name) => name !== "lost-file").sort(),
  );
  expect(theirs.demo).toMatchObject({
    ...expected,
    args: ["demo", sandbox.resolvePath(`${cwd}/data`)],
  });
  expect(ours).toEqual(theirs);
});
