import { join } from "node:path";
import { expect, test } from "vitest";
import { createInProcessSandbox, isRunning, REPOSITORY_ROOT } from "../support/sandbox.ts";

const properties = {
  text: { type: "string" },
  count: { type: "integer" },
  flag: { type: "boolean" },
  list: { type: "array", items: { type: "number" } },
  nested: { $ref: "#/$defs/nested" },
  maybe: { anyOf: [{ type: "number" }, { type: "null" }] },
};
const inputSchema = { type: "object", properties, $defs: { nested: { type: "object" } } };
const getServerArgs = (fault) => [
  "--",
  process.execPath,
  join(REPOSITORY_ROOT, "test/support/faulty-server.js"),
  fault,
  JSON.stringify({ inputSchema }),
];

test("lists every page, with the parameters", async () => {
  const { stdout } = await createInProcessSandbox().runCliOk(["call", ...getServerArgs("paged")]);
  expect(stdout).toMatch(
    /first {2}Echoes[\s\S]*echo {2}Echoes\n {4}text\?: string[\s\S]*list\?: number\[\]/,
  );
});

test("converts each value by the schema, and keeps progress off stdout", async () => {
  const pairs = [
    "text=007",
    "count=-3",
    "flag=False",
    "list=1",
    "list=[2,3]",
    'nested={"a":1}',
    "maybe=null",
  ];
  const { stdout, stderr } = await createInProcessSandbox().spawnCliOk([
    "call",
    "echo",
    ...pairs,
    ...getServerArgs("paged"),
  ]);
  expect(JSON.parse(stdout)).toEqual({
    text: "007",
    count: -3,
    flag: false,
    list: [1, 2, 3],
    nested: { a: 1 },
    maybe: null,
  });
  expect(stderr).toBe("[1/2] halfway");
});

test("takes an argument from a file, and the others from stdin", async () => {
  const sandbox = createInProcessSandbox();
  sandbox.write("a=b.txt", "\uFEFF007\r\né=\n");
  sandbox.write("nested.json", { a: 1 });
  const flags = ["--args", "-", "--file", "text=a=b.txt", "--file", "nested=nested.json"];
  const { stdout } = await sandbox.runCliOk(
    ["call", "echo", "count=2", ...flags, ...getServerArgs("paged")],
    {
      stdin: "pipe",
      input: '\uFEFF{"count": 1,\r\n"flag": true}\r\n',
    },
  );
  expect(JSON.parse(stdout)).toEqual({
    text: "007\r\né=\n",
    nested: { a: 1 },
    count: 2,
    flag: true,
  });
});

test.each([
  [["echo", "--file", "text=gone.txt"], "none", 1, "gone.txt"],
  [["echo", "--file", "notes.md"], "none", 2, "key=path"],
  [["echo", "--args", "-"], "none", 2, "JSON object"],
  [["echo", "--timeout", "2", "--answer", "accept"], "slow", 1, "No response within 2 s"],
  [["ecoh"], "none", 1, 'Did you mean "echo"'],
  [["echo", "txt=a"], "none", 2, 'Did you mean "text"'],
  [["echo", "count=many"], "none", 2, "takes integer"],
  [["echo", "count=12345678901234567890"], "none", 2, "too large"],
  [["echo", "list=[9007199254740993]"], "none", 2, "too large"],
  [["echo", "--args", "[]"], "none", 2, "JSON object"],
  [["echo", "text=no"], "refuse", 1, '{"text":"no"}'],
  [["echo", "--timeout", "2"], "slow", 1, "No response within 2 s"],
  [["echo", "--timeout", "1"], "silent", 1, "did not respond within 1 s"],
  [["echo"], "crash", 1, "cannot log in with ***"],
])("call %j on a server with the fault %s exits %i", async (args, fault, exitCode, text) => {
  const result = await createInProcessSandbox({ PASSWORD: "hunter2" }).runCliJson([
    "call",
    ...args,
    ...getServerArgs(fault),
  ]);
  expect([result.exitCode, `${result.error.message} ${result.error.hint}`]).toEqual([
    exitCode,
    expect.stringContaining(text),
  ]);
});

test.skipIf(process.platform === "win32")(
  "Ctrl-C cancels the request and stops the server",
  async () => {
    const sandbox = createInProcessSandbox();
    sandbox.write("log", "");
    const child = sandbox.spawnCli(["call", "echo", ...getServerArgs("slow")], {
      env: { LOG: sandbox.resolvePath("log") },
    });
    await expect.poll(() => sandbox.read("log"), { timeout: 20_000 }).toContain("tools/call");
    child.kill("SIGINT");
    expect((await child).exitCode).toBe(130);
    expect(sandbox.read("log")).toContain("notifications/cancelled");
    expect(isRunning(/pid (\d+)/.exec(sandbox.read("log"))[1])).toBe(false);
  },
);
