import { expect, test } from "vitest";
import { createPortableClone, takeRecordedStarts } from "../support/cloning.ts";
import { adapter as codex } from "./differential/adapters/codex.ts";
import { isolateClients } from "./isolation.ts";

const runTurn = (client) => (isolated, options) => isolated.runTurn(client, "started", {}, options);

/** For each client, how to grant trust and how to make it connect. */
const TEAMMATES = {
  opencode: { connect: runTurn("opencode") },
  opencode2: { client: "opencode", connect: runTurn("opencode2") },
  kilo: { connect: runTurn("kilo") },
  copilot: {
    consent: (sandbox, clone) =>
      sandbox.write("~/.copilot/config.json", { trustedFolders: [clone] }),
    connect: runTurn("copilot"),
  },
  qwen: {
    consent: (_box, cwd, { run }) => run("qwen", ["mcp", "approve", "demo"], { cwd }),
    connect: ({ run }, options) => run("qwen", ["mcp", "list"], options),
  },
  gemini: {
    consent: (sandbox, clone) =>
      sandbox.write("~/.gemini/trustedFolders.json", { [clone]: "TRUST_FOLDER" }),
    connect: ({ run }, options) => run("gemini", ["mcp", "list"], options),
  },
  "claude-code": {
    consent(sandbox, clone) {
      sandbox.write("~/.claude/settings.json", { enabledMcpjsonServers: ["demo"] });
      sandbox.write("~/.claude.json", { projects: { [clone]: { hasTrustDialogAccepted: true } } });
    },
    connect: ({ run }, options) => run("claude", ["mcp", "list"], options),
  },
  codex: {
    consent: (sandbox, clone) =>
      sandbox.write("~/.codex/config.toml", `[projects."${clone}"]\ntrust_level = "trusted"\n`),
    connect: ({ run }, { cwd }) =>
      codex.startServers({
        project: cwd,
        run: (name, args, options) => run(name, args, { ...options, cwd }),
      }),
  },
};

test.each(Object.keys(TEAMMATES))(
  "%s starts a portable entry in a clone, with another home",
  async (name) => {
    const { client = name, consent, connect } = TEAMMATES[name];
    const { sandbox, cwd, expected } = await createPortableClone(client);
    const isolated = await isolateClients(sandbox);
    await consent?.(sandbox, sandbox.resolvePath(cwd), isolated);
    const output = await connect(isolated, { cwd: sandbox.resolvePath(cwd) });
    expect(takeRecordedStarts(sandbox).demo, output?.all).toMatchObject(expected);
    expect(await sandbox.runCliJson(["doctor", "demo", "--client", client], { cwd })).toMatchObject(
      {
        ok: true,
        findings: [],
      },
    );
  },
);
