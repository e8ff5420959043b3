import { once } from "node:events";
import { createServer } from "node:http";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createJsonResponse, readAllPages, startApiServer } from "../support/api-server.ts";

const description = {
  paths: { "/items": { get: { operationId: "list" }, post: { operationId: "write" } } },
};
const createResponse = (type, body, status = 200, headers = {}) =>
  new Response(body, { status, headers: { "content-type": type, ...headers } });

/** The runtime with the real `fetch`, against a loopback server. */
async function startHttpApi() {
  const realFetch = fetch;
  const server = createServer((request, response) => api.handle(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const env = { API_BASE_URL: `http://127.0.0.1:${server.address().port}` };
  const api = await startApiServer(description, { env });
  vi.stubGlobal("fetch", realFetch);
  return api;
}

describe("an echoed credential", () => {
  const token = "Zk9+qL/w7=Xv&3mT";
  const encodeEach = (encode) => token.replace(/./g, (char) => encode(char.charCodeAt(0)));
  const encodeSymbols = (encode) => token.replace(/\W/g, (char) => encode(char.charCodeAt(0)));
  const toHex = (code) => code.toString(16);
  const entities = { "+": "&plus;", "/": "&sol;", "=": "&equals;", "&": "&amp;" };
  const encodings = {
    "JSON escapes": token.replace("+", "\\u002B"),
    "JSON escapes of every character": encodeEach((code) => `\\u00${toHex(code)}`),
    "JSON in JSON": token.replace("+", "\\\\u002b").replace("/", "\\\\\\/"),
    "hexadecimal escapes": encodeSymbols((code) => `\\\\x${toHex(code)}`),
    "partial percent-encoding": token.replace("+", "%2b"),
    "double percent-encoding": encodeURIComponent(encodeURIComponent(token)),
    "form decoding": token.replace("+", " "),
    "decimal entities": encodeSymbols((code) => `&#${code};`),
    "hexadecimal entities in JSON": encodeSymbols((code) => `\\u0026#x${toHex(code)};`),
    "named entities": token.replace(/\W/g, (char) => entities[char]),
    "lower case": token.toLowerCase(),
    hexadecimal: Buffer.from(token).toString("hex"),
  };

  test("is masked in each encoding: in a body, a header, the status text and an error", async () => {
    const api = await startApiServer(description, { env: { API_TOKEN: token } });
    for (const [name, echo] of Object.entries(encodings)) {
      api.answer = () => createJsonResponse(`{"seen":"<${echo}>"}`, { etag: `<${echo}>` });
      expect.soft(await api.call("list"), name).toMatchObject({
        text: '{"seen":"<***>"}',
        notes: "[etag: <***>]",
      });
      api.answer = () => new Response(`<${echo}>`, { status: 401, statusText: echo });
      expect.soft((await api.call("list")).text, name).toBe("HTTP 401 ***\n<***>");
      await expect.soft(api.callApi("list", {}), name).rejects.toThrow("HTTP 401 ***\n<***>");
    }
  });

  test("is masked in base64, at each alignment", async () => {
    const api = await startApiServer(description, { env: { API_TOKEN: token } });
    for (const encoding of ["base64", "base64url"])
      for (const prefix of ["", "a", "ab", "Bearer "]) {
        api.answer = () => new Response(Buffer.from(`${prefix}${token}.`).toString(encoding));
        expect((await api.call("list")).text).toMatch(/^\w{0,10}\*\*\*[\w=]{0,5}$/);
      }
  });

  test("is masked in the content type, a header's name and a binary body", async () => {
    const api = await startApiServer(description, { env: { API_TOKEN: "K3y-0f-m1ne" } });
    api.answer = () =>
      createResponse("a/K3y-0f-m1ne", "\0K3y-0f-m1ne", 200, { "total-K3y-0f-m1ne": "1" });
    expect(
      JSON.stringify(await api.call("list").then(({ text, notes }) => [text, notes])),
    ).not.toMatch(/m1ne/);
    expect(String(await api.callApi("list", {}))).toBe("\0***");
  });

  test("is masked whole at 8,000 characters, and a text with the same prefix is kept", async () => {
    const long = Array.from({ length: 2000 }, (_, index) => `${index}+`.padStart(4, "a")).join("");
    const api = await startApiServer(description, { env: { API_TOKEN: long } });
    const similar = long.slice(0, 100);
    api.answer = () => createJsonResponse(`["${similar}","${long.replaceAll("+", "\\u002B")}"]`);
    expect((await api.call("list")).text).toBe(`["${similar}","***"]`);
  });

  test("is masked when only a part of its header is echoed", async () => {
    const api = await startApiServer(description);
    for (const [headers, echo] of [
      [{ Cookie: "theme=dark; sid=s3ss10n-1d" }, "s3ss10n-1d"],
      [{ Authorization: 'Token token="k3y-0f-m1ne"' }, "k3y-0f-m1ne"],
      [{ Authorization: `Basic ${btoa("k3y-0f-m1ne:X")}` }, "k3y-0f-m1ne"],
      [{ Authorization: `Basic ${btoa("ada:hunter2!")}` }, "hunter2!"],
      [{ "X-Key": "k3y%2B0f-m1ne" }, "k3y+0f-m1ne"],
      [{ "X-Key": "p4ss" }, "p4ss"],
    ]) {
      vi.stubEnv("API_HEADERS", JSON.stringify(headers));
      api.answer = () => new Response(`${echo} is dark`, { status: 401 });
      expect((await api.call("list")).text).toBe("HTTP 401\n*** is dark");
    }
  });
});

describe("an incomplete body", () => {
  const csv = Array.from({ length: 900 }, (_, id) => `${id},${(id * 7919) % 1009}`).join("\n");

  test("is an error with each Content-Encoding", async () => {
    const api = await startHttpApi();
    for (const [encoding, compress] of [
      ["gzip", gzipSync],
      ["deflate", deflateSync],
      ["deflate", deflateRawSync],
      ["br", brotliCompressSync],
      ["gzip, br", (text) => brotliCompressSync(gzipSync(text))],
    ]) {
      const bytes = compress(csv);
      const lengths = [bytes.length, bytes.length >> 1, bytes.length - 1, bytes.length];
      api.handle = ({ method }, response) =>
        response
          .writeHead(200, { "content-encoding": encoding })
          .end(bytes.subarray(0, method === "GET" ? lengths.shift() : 50));
      const results = await Promise.all(lengths.map(() => api.call("list")));
      expect(results.filter(({ isError }) => !isError).map(({ text }) => text)).toEqual([csv, csv]);
      expect(results.find(({ isError }) => isError).text).toContain("incomplete");
      expect((await api.call("write")).text).toMatch(/HTTP 200.*incomplete.*may have been made/);
    }
  });

  test("is an error when the connection closes early", async () => {
    const api = await startHttpApi();
    for (const rest of [
      "content-length: 99\r\n\r\na,b",
      "connection: close\r\ncontent-length: 99\r\n\r\na,b",
      "transfer-encoding: chunked\r\n\r\n3\r\na,b\r\n",
      "connection: close\r\ntransfer-encoding: chunked\r\n\r\n3\r\na,b\r\n",
    ]) {
      api.handle = ({ socket }) => socket.end(`HTTP/1.1 200 OK\r\n${rest}`);
      expect(await api.call("list")).toMatchObject({
        isError: true,
        text: expect.stringContaining("incomplete"),
      });
    }
  });

  test("is an error wherever JSON ends early", async () => {
    const api = await startApiServer(description);
    const text = '{"a":[1.5e3,true,null,{"b":"c]\\u00e9\\"}"}],"d":{}}';
    for (let length = 1; length < text.length; length++) {
      api.answer = () => createJsonResponse(text.slice(0, length));
      expect(await api.call("list"), text.slice(0, length)).toMatchObject({
        isError: true,
        notes: expect.stringContaining("incomplete"),
      });
    }
  });

  test("is an error in each format with an end marker, also from callApi and after a write", async () => {
    const api = await startApiServer(description);
    for (const [type, cut, whole] of [
      ["application/json", '[{"id":1},<b>Fatal error</b>', '[{"id":1}]'],
      ["application/x-ndjson", '{"id":1}\n{"id":', '{"id":1}\n{"id":2}\n'],
      [
        "application/xml",
        '<?xml version="1.0"?><rows><row/>',
        "<rows><row/></rows>\n<!-- 2 ms -->",
      ],
      ["image/png", Buffer.from("\x89PNG\r\n", "latin1"), Buffer.from("\x89PNG\r\nIEND", "latin1")],
    ]) {
      api.answer = () => createResponse(type, cut);
      expect(await api.call("write")).toMatchObject({
        isError: true,
        notes: expect.stringMatching(/incomplete.*may have been made/s),
      });
      await expect(api.callApi("write", {})).rejects.toThrow(/incomplete.*may have been made/s);
      api.answer = () => createResponse(type, whole);
      expect((await api.call("list")).isError).toBeFalsy();
    }
  });

  test("that is a range is shown with that range", async () => {
    const api = await startApiServer(description);
    api.answer = () => createJsonResponse([1, 2], { "content-range": "0-1/500" });
    expect((await api.call("list")).notes).toContain("0-1/500");
    api.answer = () => createJsonResponse("[1,", { "content-range": "bytes 0-2/500" }, 206);
    expect(await api.call("list")).toMatchObject({
      isError: false,
      notes: expect.stringMatching(/partial.*bytes 0-2\/500/s),
    });
  });
});

test("undecodable text has a note that names the encoding", async () => {
  const api = await startApiServer(description);
  for (const [type, body, text, encoding] of [
    ["text/csv", Buffer.from("Müller", "latin1"), "Müller", "windows-1252"],
    ["application/json", Buffer.from('"Müller"', "latin1"), '"Müller"', "windows-1252"],
    ["text/csv; charset=utf-8", Buffer.from("Müller", "latin1"), "M\uFFFDller", "utf-8"],
    ["text/csv", Buffer.from("é€").subarray(0, 4), "é\uFFFD", "utf-8"],
    ["text/csv; charset=shift_jis", Buffer.from([0x93, 0xfa, 0x96]), "日\uFFFD", "shift_jis"],
  ]) {
    api.answer = () => createResponse(type, body);
    expect(await api.call("list")).toMatchObject({
      text,
      notes: expect.stringContaining(encoding),
    });
    await expect(api.callApi("list", {})).rejects.toThrow(encoding);
  }
});

describe("an extreme JSON body", () => {
  test.each([
    ["[", "]"],
    ['{"a":', "}"],
  ])("with 20,000 levels of %s is returned as text, and reports the write", async (open, close) => {
    const api = await startApiServer(description);
    const body = `${open.repeat(20_000)}12345678901234567890${close.repeat(20_000)}`;
    api.answer = () => createJsonResponse(body, {}, 201);
    const results = await readAllPages(api.call, "write", { _fields: ["a"] });
    expect(results[0].notes).toContain("The write was made");
    expect(results.map(({ text }) => text).join("")).toBe(body);
    expect(api.requests).toHaveLength(1);
    expect(typeof (await api.callApi("write", {}))).toBe("object");
  });

  test("with a key of 100 kB stays within the result limit", async () => {
    const api = await startApiServer(description);
    api.answer = () => createJsonResponse({ ["k".repeat(100_000)]: 1 });
    const { text, notes } = await api.call("list");
    expect(text.length + notes.length).toBeLessThanOrEqual(30_000);
  });

  test("over the size limit reports the write", async () => {
    const api = await startApiServer(description);
    api.answer = () => new Response(new Uint8Array(33 * 2 ** 20), { status: 201 });
    expect((await api.call("write")).text).toMatch(/HTTP 201.*32 MB.*may have been made/);
  });
});
