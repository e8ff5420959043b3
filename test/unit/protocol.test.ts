import { once } from "node:events";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { restoreResultNumbers } from "../../src/protocol/exact-numbers.ts";
import { fetchAllPages } from "../../src/protocol/pagination.ts";
import { readLines } from "../../src/protocol/read-lines.ts";
import { redactErrorData } from "../../src/secrets/redactor.ts";

describe("fetchAllPages", () => {
  test("follows an empty string as a cursor", async () => {
    const fetchPage = async (cursor) =>
      cursor === "" ? { items: ["b"] } : { items: ["a"], nextCursor: "" };
    expect(await fetchAllPages("tools/list", fetchPage)).toEqual(["a", "b"]);
  });

  test.each([undefined, null, ""])(
    "returns a single page once if its cursor is %j",
    async (nextCursor) => {
      const fetchPage = async () => ({ items: ["a"], nextCursor });
      expect(await fetchAllPages("tools/list", fetchPage)).toEqual(["a"]);
    },
  );

  test("rejects a list that exceeds the page limit", async () => {
    const fetchPage = async (cursor = "0") => ({ items: [], nextCursor: `${Number(cursor) + 1}` });
    await expect(fetchAllPages("tools/list", fetchPage)).rejects.toThrow(/tools\/list.*1000 pages/);
  });
});

describe("readLines", () => {
  async function collectLines(chunks, options?) {
    const stream = Readable.from(chunks, { objectMode: false });
    const lines = [];
    readLines(stream, (line) => lines.push(line), options);
    await once(stream, "end");
    return lines;
  }

  test("joins chunks, preserves U+2028 and emits an unterminated last line", async () => {
    expect(await collectLines(["a\u2028", "b\n\nc", "d"])).toEqual(["a\u2028b", "", "cd"]);
  });

  test("replaces a line over maxLength with a placeholder", async () => {
    const chunks = ["x".repeat(1000), "x".repeat(1000), "x\nnext\n"];
    expect(await collectLines(chunks, { maxLength: 1024 })).toEqual([
      "[Omitted a line longer than 1 kB.]",
      "next",
    ]);
  });
});

test("numbers keep their source text, also through redaction", () => {
  const json = '{"ids":[9007199254740993,1e400,-0,1.50,2],"text":"1.50"}';
  const responses = [`{"result":${json}}`, '{"params":{"result":1}}', '{"result":'];
  const result = restoreResultNumbers(JSON.parse(json), responses);
  expect(JSON.stringify(result)).toBe(json);
  expect(JSON.stringify(redactErrorData(result, (text) => text))).toBe(json);
});
