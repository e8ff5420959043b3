import { join } from "node:path";
import fs from "fs-extra";
import { createInProcessSandbox } from "./sandbox.ts";

export const RECORDING_SERVER_SOURCE = fs.readFileSync(
  join(import.meta.dirname, "recording-server.js"),
  "utf8",
);

/** Returns and clears the starts of the recording servers, keyed by each one's first argument. */
export function takeRecordedStarts(sandbox) {
  const lines = sandbox.exists("~/served.jsonl") ? sandbox.read("~/served.jsonl").split("\n") : [];
  sandbox.write("~/served.jsonl", "");
  const starts = lines.filter(Boolean).map((line) => JSON.parse(line));
  return Object.fromEntries(starts.map((start) => [start.args[0], start]));
}

export async function commitAll(sandbox) {
  await sandbox.runOk("git", ["add", "."]);
  await sandbox.runOk("git", [
    "-c",
    "user.name=t",
    "-c",
    "user.email=t@example.com",
    "commit",
    "-m",
    "t",
  ]);
}

/** A git repository that contains a server and its data directory. */
export async function createRepository() {
  const sandbox = createInProcessSandbox();
  sandbox.write("tools/server.mjs", RECORDING_SERVER_SOURCE);
  sandbox.write("data/note.txt", "");
  await sandbox.runOk("git", ["init"]);
  return sandbox;
}

/**
 * Registers a portable entry, commits it, clones the repository and deletes the original.
 * Returns the clone's `sandbox` and `cwd`, and the `expected` start of the server there.
 */
export async function createPortableClone(client, { passesVariable = true } = {}) {
  const author = await createRepository();
  const flags = [
    "--portable",
    "--client",
    client,
    ...(passesVariable ? ["--env", "DEMO_VALUE"] : []),
  ];
  await author.runCliOk(
    ["register", "demo", ...flags, "--", "node", "tools/server.mjs", "demo", "./data"],
    {
      env: { DEMO_VALUE: "the author's" },
    },
  );
  await commitAll(author);
  const sandbox = createInProcessSandbox({ DEMO_VALUE: "mine" });
  const cwd = "their code/a clone";
  await sandbox.runOk("git", ["clone", author.resolvePath("."), cwd]);
  fs.removeSync(author.root);
  const expected = {
    script: sandbox.resolvePath(`${cwd}/tools/server.mjs`),
    env: { DEMO_VALUE: "mine" },
  };
  return { sandbox, cwd, expected };
}
