import * as fc from "fast-check";
import { expect, test } from "vitest";
import { mergeFile, mergeProse } from "../../src/generator/merge.ts";
import { isSameContent, splitIntoStatements } from "../../src/project/source/chunks.ts";
import { insertRegistrations } from "../../src/project/source/insert-registration.ts";
import { removeRegistrations } from "../../src/project/source/remove-registration.ts";

test.each([
  [
    'import { a } from "a";\nf((x) => [x,\n]);\n',
    "\uFEFFimport {a} from 'a'\r\n\r\nf(x => [x])",
    true,
  ],
  ["const a = (b * c) + d;", "const a = b * c + d;", true],
  ["const a = b * (c + d);", "const a = b * c + d;", false],
  ["const a = 1; // one", "const a = 1; // two", false],
  ['f("a b");', 'f("ab");', false],
  ["f(`a b`);", "f(`a  b`);", false],
  ["if (a) { b(); } c();", "if (a) { b(); c(); }", false],
  ["f(a, b);", "f(a(b));", false],
  ["const a = /x/g;", "const a = /x/i;", false],
  ["async function f() {}", "function f() {}", false],
])("%j and %j are the same code: %s", (a, b, expected) => {
  expect(isSameContent("a.ts", a, b)).toBe(expected);
});

test("a reformatted and edited file receives the template's change, and keeps its formatting", () => {
  const base = 'const limit = 10;\nexport function f() {\n  log("a");\n  return g(limit);\n}\n';
  const ours = base.replace("g(limit)", "h(limit)");
  const theirs =
    "const limit = 99\nexport function f() {\n\tlog(\n\t\t'a',\n\t)\n\treturn g(limit)\n}\n";
  expect(mergeFile("a.ts", { base, theirs, ours })).toBe(
    "const limit = 99\nexport function f() {\n\tlog(\n\t\t'a',\n\t)\n  return h(limit);\n}\n",
  );
});

test.each([
  ["a();\nb(1);\nc();\n", "a();\nb(2);\nc();\n", "a();\nb(3);\nc();\n"],
  ["a();\nb(1);\nc();\n", "a();\nb(2);\nc();\n", "a();\nc();\n"],
  ["a();\nb();\nc();\nd();\n", "a();\nb();\nmine();\nc();\nd();\n", "a();\nd();\n"],
])("changes to one statement conflict: case %#", (base, theirs, ours) => {
  expect(mergeFile("a.ts", { base, theirs, ours })).toBeUndefined();
});

test("a merge that succeeds has every statement that either side added, and none that one removed", async () => {
  const editSteps = fc.array(fc.constantFrom("keep", "keep", "keep", "add", "drop", "change"), {
    minLength: 8,
    maxLength: 8,
  });
  const applySteps = (side, steps) =>
    steps.flatMap(
      (step, n) =>
        ({
          keep: [`s${n}`],
          add: [`s${n}`, `${side}${n}`],
          drop: [],
          change: [`${side}${n}`],
        })[step],
    );
  const toSource = (names, semicolon = ";") =>
    names.map((name) => `${name}()${semicolon}\n`).join("");
  let mergeCount = 0;
  await fc.assert(
    fc.property(editSteps, editSteps, fc.constantFrom(";", ""), (a, b, semicolon) => {
      const [base, theirs, ours] = [
        applySteps("", Array(8).fill("keep")),
        applySteps("t", a),
        applySteps("o", b),
      ];
      const texts = {
        base: toSource(base),
        theirs: toSource(theirs, semicolon),
        ours: toSource(ours),
      };
      expect(
        splitIntoStatements(texts.theirs)
          .map(({ text }) => text)
          .join(""),
      ).toBe(texts.theirs);
      const merged = mergeFile("a.ts", texts);
      if (merged === undefined) return;
      mergeCount++;
      const isKept = (name) =>
        !base.includes(name) || (theirs.includes(name) && ours.includes(name));
      const expected = [...new Set([...theirs, ...ours])].filter(isKept);
      expect((merged.match(/\w+/g) ?? []).sort()).toEqual(expected.sort());
    }),
    { seed: 20270102, numRuns: 600 },
  );
  expect(mergeCount).toBeGreaterThan(50);
});

test("mergeProse keeps the user's text on a conflict", () => {
  const [base, theirs, ours] = ["a\nb\n-\nc\n", "a\nmine\n-\nc\n", "a\nours\n-\nnew\n"];
  expect(mergeProse({ base, theirs, ours })).toBe("a\nmine\n-\nnew\n");
});

test.each([
  'import { McpServer } from "sdk";\nconst s = new McpServer();\nserve(s);\n',
  "\uFEFFimport {McpServer} from 'sdk'\r\nfunction f() {\r\n\tlet s = new McpServer() // mine\r\n\treturn s\r\n}",
  'import { McpServer } from "sdk";\nfunction f() { const s = new McpServer(); return s; }',
])("removeRegistrations reverses insertRegistrations: case %#", (source) => {
  const edited = insertRegistrations(source, [{ name: "ping", from: "./ping" }]);
  expect(edited).toContain("ping(s)");
  expect(removeRegistrations("/app/server.ts", edited, ["/app/ping.ts"])).toBe(source);
});

test("removeRegistrations keeps a module that is used in another way", () => {
  const source = 'import { ping } from "./ping.js";\nping(s);\nif (x) ping(t);\n';
  expect(removeRegistrations("/app/server.ts", source, ["/app/ping.ts"])).toBe(source);
});
