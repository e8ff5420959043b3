import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Document } from "../../src/formats/document.ts";
import { createJsonFormat, jsonc, STRICT } from "../../src/formats/json.ts";
import { toml } from "../../src/formats/toml.ts";
import { Plan } from "../../src/fs/plan.ts";

const propertyOptions = { seed: 20270102, numRuns: 1500 };
const toPlainJson = (data) => JSON.parse(JSON.stringify(data));
const pick = fc.constantFrom;
const entry = fc.record({
  command: fc.string({ unit: "grapheme" }),
  args: fc.array(pick("a b", '"', "\\", "$&", "\n", "\x7f", "# x", "// y")),
  env: fc.dictionary(pick("A", "b.c", "d e"), fc.string(), { noNullPrototype: true }),
});

function keepsEveryByte(before, after) {
  let position = 0;
  for (const character of after)
    if (before.startsWith(character, position)) position += character.length;
  return position === before.length;
}

/** A single line ending throughout, or a mix of both. */
const lineEndings = fc.oneof(
  pick(["\n"], ["\r\n"]),
  fc.array(pick("\n", "\r\n"), { minLength: 7, maxLength: 7 }),
);

function applyLineEndings(text, endings) {
  let line = 0;
  return text.replaceAll("\n", () => endings[line++ % endings.length]);
}

/** Maps each unique line, ignoring commas, to its line ending. */
function getEndingsByLine(text) {
  const lines = [...text.matchAll(/(.*)(\r?\n)/g)].map(([, line, end]) => [
    line.replaceAll(",", "").trim(),
    end,
  ]);
  const isUnique = (line) => line !== "" && lines.filter(([other]) => other === line).length === 1;
  return new Map(lines.filter(([line]) => isUnique(line) && /\w/.test(line)));
}

function expectSameLineEndings(before, after) {
  const endings = getEndingsByLine(after);
  const changed = [...getEndingsByLine(before)].filter(
    ([line, end]) => (endings.get(line) ?? end) !== end,
  );
  expect(changed).toEqual([]);
}

function assertExactEdits(format, key, files) {
  return fc.assert(
    fc.property(files, entry, entry, (text, first, second) => {
      const path = [key, "demo"];
      const before = toPlainJson(format.parse(text));
      const withEntry = (value) => ({ ...before, [key]: { ...before[key], demo: value } });

      const added = format.edit(text, path, first);
      expect(toPlainJson(format.parse(added))).toEqual(withEntry(first));
      expect(keepsEveryByte(text, added)).toBe(true);
      expect(format.edit(added, path, first)).toBe(added);
      const updated = format.edit(added, path, second);
      expect(toPlainJson(format.parse(updated))).toEqual(withEntry(second));
      expect(format.edit(added, path, undefined)).toBe(text);
      expect(format.edit(updated, path, undefined)).toBe(text);
      expectSameLineEndings(text, added);
      expectSameLineEndings(text, updated);

      for (const name of Object.keys(before[key] ?? {})) {
        const removed = format.edit(added, [key, name], undefined);
        const { [name]: _, ...others } = withEntry(first)[key];
        expect(toPlainJson(format.parse(removed))).toEqual({ ...before, [key]: others });
        expect(removed.split("outside").length).toBe(added.split("outside").length);
        expectSameLineEndings(text, format.edit(text, [key, name], undefined));
        expectSameLineEndings(text, format.edit(text, [key, name], { ...second, extra: "x" }));
      }
    }),
    propertyOptions,
  );
}

describe("JSONC", () => {
  const gap = pick(
    "",
    " ",
    "\n",
    "\n  ",
    "\n\t",
    "\n\n    ",
    "  \n",
    " // outside }\n",
    " /* outside , */ ",
    "\n  // outside\n  ",
  );
  const value = pick(
    "1.0",
    "1e3",
    '"http://x//y"',
    "[1, 2,]",
    '{"a":{}}',
    "null",
    '"\\u00e9é"',
    "12345678901234567890",
  );
  const object = (members) =>
    fc
      .tuple(
        fc.tuple(
          ...members.map(([key, body]) => fc.tuple(gap, fc.constant(`"${key}": `), body, gap)),
        ),
        fc.boolean(),
        gap,
      )
      .map(
        ([parts, trailing, end]) =>
          `{${parts.map((part) => part.join("")).join(",")}${trailing && parts.length > 0 ? "," : ""}${end}}`,
      );
  const servers = fc
    .subarray(["a", "b", "c"])
    .chain((names) => object(names.map((name) => [name, value])));
  const root = fc
    .shuffledSubarray(
      [
        ["x", value],
        ["mcp", servers],
        ["y", value],
      ],
      { minLength: 3 },
    )
    .chain(object);
  const files = fc
    .tuple(pick("", "\uFEFF"), gap, root, gap, lineEndings)
    .map(([bom, head, body, tail, endings]) => applyLineEndings(bom + head + body + tail, endings));

  test("edits of generated files are exact", () => assertExactEdits(jsonc, "mcp", files));

  test("a new member follows the file's indentation, after the last member's comment", () => {
    const text = '{\r\n\t"mcp": {\r\n\t\t"a": 1 // about a\r\n\t}\r\n}';
    expect(jsonc.edit(text, ["mcp", "b"], { c: [1, 2] })).toBe(
      '{\r\n\t"mcp": {\r\n\t\t"a": 1, // about a\r\n\t\t"b": {\r\n\t\t\t"c": [1, 2]\r\n\t\t}\r\n\t}\r\n}',
    );
  });

  test("an update keeps the comments inside the value", () => {
    const text = '{"a": {"list": [\n  "x", // first\n  "y" // second\n], /* why */ "n": 1.0}}';
    expect(jsonc.edit(text, ["a"], { list: ["z", "y", "w"], n: 1 })).toBe(
      '{"a": {"list": [\n  "z", // first\n  "y", // second\n  "w"\n], /* why */ "n": 1.0}}',
    );
  });

  test.each([
    ['{\n"a": 1, // c\n"b": 2}', "line 2: a comment"],
    ['{\n"a": [1,\n]}', "line 3: a comma"],
    ["\uFEFF{}", "byte order mark"],
    ['{"a": {\n"b": 1', "line 2: the file ends"],
    ["[]", "one JSON object"],
    [`{"a": /**/ ${"[".repeat(200_000)}`, "nested too deeply"],
  ])("strict JSON reports the syntax error in case %#", (text, cause) => {
    expect(() => new Document(new Plan(), "f.json", createJsonFormat(STRICT), text)).toThrow(cause);
  });
});

describe("TOML", () => {
  const blocks = fc.shuffledSubarray([
    "[mcp_servers.a] # own\ncommand = \"x\"\nn = 1.0\n\n[mcp_servers.a.env]\nK = 'v'",
    '# outside\n[ "mcp_servers" . "b c" ]\n  args = [\n "x", # own\n ]',
    '[notes]\ntext = """\n[mcp_servers.demo]\ncommand = "no"\n"""\nhex = 0xff',
    "[[list]]\nwhen = 1979-05-27T07:32:00Z # outside",
    '[mcp_servers]\nd = { command = "y" }\ne.command = "z"\ne.args = []',
  ]);
  const inline = pick(
    'mcp_servers = { a = { command = "x" }, b.command = "y" }',
    "mcp_servers = {}",
    'mcp_servers.a.command = "x"\nz = 1',
  ).map((line) => [line]);
  const files = fc
    .tuple(
      pick("", "\uFEFF"),
      pick([], ['model = "m" # outside']),
      fc.oneof(blocks, blocks, inline),
      pick("\n", "\n\n", "\n\n\n"),
      pick("", "\n", "\n\n# outside\n"),
      lineEndings,
    )
    .map(([bom, head, body, between, tail, endings]) =>
      applyLineEndings(bom + [...head, ...body].join(between) + tail, endings),
    );

  test("edits of generated files are exact", () => assertExactEdits(toml, "mcp_servers", files));

  test.each([
    [["a"], '\n "a", # one\n # off\n'],
    [["x", "b", "c"], '\n "x", # one\n # off\n "b",\n "c",\n'],
  ])("an array set to %j keeps its comments", (args, items) => {
    const text = '[s]\nargs = [\n "a", # one\n # off\n "b",\n]';
    expect(toml.edit(text, ["s"], { args })).toBe(`[s]\nargs = [${items}]`);
  });

  test.each([
    [["a", "c"], '[s]\nargs = [\n "a",\r\n "c",\n]'],
    [["a"], '[s]\nargs = [\n "a",\r\n]'],
  ])("an array set to %j keeps each line ending", (args, expected) => {
    expect(toml.edit('[s]\nargs = [\n "a",\r\n "b",\n]', ["s"], { args })).toBe(expected);
  });

  test("an update keeps each table's syntax", () => {
    const text = "[mcp_servers.a]\ncommand = \"old\" # mine\n\n[mcp_servers.a.env]\nA = '1'\n";
    expect(
      toml.edit(text, ["mcp_servers", "a"], {
        command: "new",
        args: ["x"],
        env: { A: "1", B: "2" },
      }),
    ).toBe(
      '[mcp_servers.a]\ncommand = "new" # mine\nargs = ["x"]\n\n[mcp_servers.a.env]\nA = \'1\'\nB = "2"\n',
    );
  });
});
