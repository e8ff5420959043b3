import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createInProcessSandbox, REPOSITORY_ROOT } from "../support/sandbox.ts";
import { findLeaks, secretArbitrary, secretArgumentForms } from "../support/secrets.ts";

const script = join(REPOSITORY_ROOT, "test/support/unruly-server.js");
const [lineOne, lineTwo, ...argumentSecrets] = await fc.sample(secretArbitrary, {
  seed: 11,
  numRuns: secretArgumentForms.length + 2,
});
const allSecrets = [lineOne, lineTwo, ...argumentSecrets];
const server = ["--", process.execPath, script];
const args = secretArgumentForms.flatMap((toArguments, index) =>
  toArguments(argumentSecrets[index].value),
);
const multiLine = `${lineOne.value}\n${lineTwo.value}`;
const entry = ["--env", `SIGNING_KEY=${multiLine}`, ...server, ...args];

/** Runs a command with and without --json. `expected` must match, as proof that it reached the secrets. */
async function expectNoLeak(sandbox, [command, ...rest], expected, options) {
  let text = "";
  for (const flags of [[], ["--json"]])
    text += `${(await sandbox.runCli([command, ...flags, ...rest], options)).all}\n`;
  expect(text).toMatch(expected);
  expect(allSecrets.flatMap((secret) => findLeaks(text, secret))).toEqual([]);
}

test("register, list and unregister", async () => {
  const sandbox = createInProcessSandbox();
  const clients = ["--client", "cursor,codex,opencode"];
  await expectNoLeak(
    sandbox,
    ["register", "a", ...clients, "--dry-run", ...entry],
    "would be added",
  );
  await expectNoLeak(sandbox, ["register", "a", ...clients, ...entry], "added");
  await expectNoLeak(sandbox, ["list"], "--passphrase ***");
  await expectNoLeak(
    sandbox,
    ["register", "a", ...clients, "--url", "http://127.0.0.1/"],
    "name-taken",
  );
  await expectNoLeak(sandbox, ["register", "a", ...args], "usage");
  await expectNoLeak(sandbox, ["unregister", "a", ...clients, "--dry-run"], "would be removed");
  await expectNoLeak(sandbox, ["unregister", "a", ...clients], "removed");
  sandbox.write("~/.cursor/mcp.json", `{"mcpServers": ${JSON.stringify(args)} oops`);
  await expectNoLeak(
    sandbox,
    ["register", "a", "--client", "cursor", ...entry],
    "add this entry manually",
  );
});

test.each([
  ["crash", "call go", "exited with status 1"],
  ["crash", "doctor", "exited with status 1"],
  ["noise", "doctor", "stdout-noise"],
  ["rpc-error", "call go", "call-failed"],
  ["tool-error", "call go", "tool's own error"],
  ["list-error", "doctor", "protocol-error"],
  ["names", "call", "Tools"],
  ["names", "doctor", "tool-name"],
])("a server with the fault %s quotes them to %s", async (FAULT, command, expected) => {
  const sandbox = createInProcessSandbox();
  await sandbox.runCliOk(["register", "a", "--client", "opencode", ...entry]);
  const QUOTED = JSON.stringify([...argumentSecrets.map(({ value }) => value), multiLine]);
  const commandArgs =
    command === "doctor" ? ["doctor", "a"] : [...command.split(" "), "--server", "a"];
  // A process, so that output which a server writes to an inherited stream is captured too.
  await expectNoLeak({ runCli: sandbox.spawnCli }, commandArgs, expected, {
    env: { FAULT, QUOTED },
  });
});

test("create and add, with a description's URL that contains the secrets", async () => {
  const sandbox = createInProcessSandbox();
  const [password, key] = argumentSecrets.map(({ value }) => encodeURIComponent(value));
  // fetch refuses port 1 without connecting.
  const url = `http://me@corp:${password}@127.0.0.1:1/api.json?passphrase=${key}`;
  const flags = ["--yes", "--no-install", "--no-git"];
  await expectNoLeak(sandbox, ["./p", ...flags, "--openapi", url], "bad-description");
  await expectNoLeak(
    sandbox,
    ["./p", ...flags, "--dry-run", `--password=${argumentSecrets[0].value}`],
    "usage",
  );
  await sandbox.runCliOk(["./p", ...flags]);
  await expectNoLeak(sandbox, ["add", "openapi", url, "--dry-run"], "bad-description", {
    cwd: "p",
  });
  await expectNoLeak(sandbox, ["add", url], '"ok": false', { cwd: "p" });
});
