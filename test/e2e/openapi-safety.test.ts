import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { convertDocument } from "../support/convert.ts";
import { createBuiltProject } from "../support/project.ts";
import { createInProcessSandbox, getResultText, shareConnections } from "../support/sandbox.ts";

let answer = (_request, response) => response.end();
const requests = [];
const api = createServer((request, response) => {
  requests.push(request);
  request.body = "";
  request.on("data", (chunk) => (request.body += chunk));
  request.on("end", () => answer(request, response));
}).listen(0, "127.0.0.1");
await once(api, "listening");
afterAll(() => api.close().closeAllConnections());
const origin = `http://127.0.0.1:${api.address().port}`;
/** The same mock, by an address that is not taken for this machine's. */
const remote = `http://[::ffff:127.0.0.1]:${api.address().port}`;

const closed = createServer().listen(0, "127.0.0.1");
await once(closed, "listening");
const closedOrigin = `http://127.0.0.1:${closed.address().port}`;
closed.close();

const oauth = (tokenUrl) => ({ type: "oauth2", flows: { clientCredentials: { tokenUrl } } });
const list = { type: "array", items: { type: "string" } };
const parts = {
  schema: { properties: { meta: { type: "object" }, tags: list, ids: list } },
  encoding: { ids: { style: "form", explode: false } },
};
const sandbox = createInProcessSandbox();
const connect = shareConnections(sandbox, "app");
beforeAll(async () => {
  const many = Array.from({ length: 60 }, (_, n) => [`/z${n}`, { get: {} }]);
  sandbox.write("api.json", {
    openapi: "3.1.0",
    servers: [{ url: origin }],
    security: [{ key: [] }, { basic: [] }],
    components: {
      securitySchemes: {
        key: { type: "apiKey", in: "header", name: "X-Key" },
        basic: { type: "http", scheme: "basic" },
        oauth: oauth(`${remote}/token`),
      },
    },
    paths: {
      "/accounts": { get: { operationId: "read" }, post: { operationId: "purge" } },
      "/plain": { get: { operationId: "plain", servers: [{ url: remote }] } },
      "/client": { get: { operationId: "client", security: [{ oauth: [] }] } },
      "/parts": {
        post: { operationId: "parts", requestBody: { content: { "multipart/form-data": parts } } },
      },
      ...Object.fromEntries(many),
    },
  });
  await createBuiltProject(sandbox, "app", "--openapi", "api.json", "--mode", "tools");
});

async function call(name, respond, env = {}, input = {}) {
  answer = respond;
  requests.length = 0;
  const client = await connect(env);
  return getResultText(await client.callTool({ name, arguments: input }));
}
const reply = (status, headers, body) => (_, response) =>
  response.writeHead(status, headers).end(body);
const replyWithType = (type, body) => reply(200, { "content-type": type }, body);

test("every write counts as destructive", async () => {
  const { tools } = await (await connect()).listTools();
  const getDestructiveHint = (toolName) =>
    tools.find(({ name }) => name === toolName).annotations.destructiveHint;
  expect([getDestructiveHint("purge"), getDestructiveHint("read")]).toEqual([true, false]);
});

describe("https", () => {
  async function convertOperation(description, operation = {}) {
    const paths = { "/a": { get: operation } };
    return (await convertDocument({ ...description, paths })).operations[0];
  }
  const swagger = (schemes, host = "a.test") => ({ swagger: "2.0", host, schemes });
  const servers = (...urls) => ({ openapi: "3.0.0", servers: urls.map((url) => ({ url })) });
  const variables = { scheme: { default: "http", enum: ["http", "https"] } };

  test.each([
    [swagger(["http", "https"]), {}, "https://a.test"],
    [swagger(["http"]), { schemes: ["https"] }, "https://a.test"],
    [{ ...swagger(["https"]), basePath: "v1" }, {}, "https://a.test/v1"],
    [swagger(undefined), {}, "https://a.test"],
    [swagger(undefined, "localhost:8080"), {}, "http://localhost:8080"],
    [servers("http://a.test/v1", "https://b.test", "https://a.test/v1"), {}, "https://a.test/v1"],
    [servers("http://a.test", "https://b.test"), {}, "https://b.test"],
    [servers("http://localhost:3000", "https://b.test"), {}, "http://localhost:3000"],
    [{ ...servers(), servers: [{ url: "{scheme}://a.test", variables }] }, {}, "https://a.test"],
  ])("%j with %j is served from %s", async (description, operation, server) => {
    expect((await convertOperation(description, operation)).server).toBe(server);
  });

  test("is used for the token too", async () => {
    const components = { securitySchemes: { oauth: oauth("http://a.test/token") } };
    const { security } = await convertOperation({ ...servers("https://a.test"), components });
    expect(security.flat().at(-1).tokenUrl).toBe("https://a.test/token");
  });

  test.each([
    ["plain", { APP_API_KEY: "k3y-0f-m1ne" }, "APP_API_BASE_URL"],
    ["client", { APP_API_CLIENT_ID: "a", APP_API_CLIENT_SECRET: "b" }, "APP_API_TOKEN_URL"],
  ])("%s sends no secret unencrypted unless the user names the address", async (name, env, key) => {
    const respond = reply(200, {}, '{"access_token":"t"}');
    expect(await call(name, respond, env)).toMatch(new RegExp(`unencrypted.*${key}`));
    expect(requests).toEqual([]);
    expect(await call(name, respond, { ...env, [key]: origin })).toContain("access_token");
  });
});

describe("a write that fails", () => {
  const UNCERTAIN_WRITE_TEXT = "may have been made";
  test.each([
    ["a reset", (request) => request.socket.resetAndDestroy()],
    ["a close", (request) => request.socket.end()],
    ["an answer that is no HTTP", (request) => request.socket.end("what?\r\n\r\n")],
    ["half a body", ({ socket }) => socket.end("HTTP/1.1 201 OK\r\ncontent-length: 9\r\n\r\n{")],
    ["broken gzip", reply(200, { "content-encoding": "gzip" }, "not gzip")],
    ["502", reply(502)],
    ["504", reply(504)],
    ["a redirect to a closed port", reply(303, { location: closedOrigin })],
  ])("with %s may have been made, unlike a read", async (_, respond) => {
    expect(await call("purge", respond)).toContain(UNCERTAIN_WRITE_TEXT);
    expect(await call("read", respond)).not.toContain(UNCERTAIN_WRITE_TEXT);
  });

  test("with no answer in time may have been made", async () => {
    expect(await call("purge", () => {})).toMatch(/No answer within.*may have been made/);
  });

  test("was not made if the connection or the request was refused", async () => {
    expect(await call("purge", reply(200), { APP_API_BASE_URL: closedOrigin })).toMatch(
      /ECONNREFUSED\)\. Check the network and APP_API_BASE_URL\.$/,
    );
    expect(await call("purge", reply(422))).not.toContain(UNCERTAIN_WRITE_TEXT);
    expect(await call("purge", reply(200), { APP_API_KEY: "ключ" })).not.toContain(
      UNCERTAIN_WRITE_TEXT,
    );
  });
});

describe("text", () => {
  const utf16 = (text) => Buffer.from(text, "utf16le");
  const xml = '<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>';
  test.each([
    ["application/json", "Not able to find user", "Not able to find user"],
    ["application/json", '{"a": 1}\n{"a": 2}', '{"a": 1}\n{"a": 2}'],
    ["application/json", '{ "a b": 9007199254740993 }', '{"a b":9007199254740993}'],
    ["text/plain; charset=windows-1252", Buffer.from([0x80, 0x93, 0xe9]), "€“é"],
    ['text/plain; Charset="Shift_JIS"', Buffer.from([0x93, 0xfa, 0x96, 0x7b]), "日本"],
    ["text/plain; charset=utf-16le", utf16("héllo"), "héllo"],
    ["text/plain; charset=utf-16", utf16("\uFEFFhéllo").swap16(), "héllo"],
    ["text/plain; charset=nonsense", "héllo", "héllo"],
    ["application/xml", Buffer.from(xml, "latin1"), xml],
  ])("of type %s comes as it was sent (%#)", async (type, body, text) => {
    expect(await call("read", replyWithType(type, body))).toBe(text);
  });

  test.each(["sandbox", "Production", "123456"])(
    "keeps the key %s in data",
    async (APP_API_KEY) => {
      const data = `{"name":"My ${APP_API_KEY} account","plan":"${APP_API_KEY}"}`;
      expect(await call("read", replyWithType("application/json", data), { APP_API_KEY })).toBe(
        data,
      );
    },
  );

  test.each([
    [{ APP_API_KEY: "sandbox" }, 200, '{"x-key": "sandbox"}', '{"x-key": "***"}'],
    [{ APP_API_KEY: "sandbox" }, 400, "sandbox is no key", "*** is no key"],
    [{ APP_API_KEY: "qzkxvbwmtr" }, 200, "got qzkxvbwmtr", "got ***"],
    [{ APP_API_KEY: 'a"b9/c d' }, 200, 'got a\\"b9/c d, a%22b9%2Fc+d', "got ***, ***"],
    [{ APP_API_USERNAME: "ada", APP_API_PASSWORD: "hunter2!" }, 200, "ada:hunter2!", "ada:***"],
  ])("hides %j where the API echoes it", async (env, status, body, expected) => {
    expect(await call("read", reply(status, {}, body), env)).toContain(expected);
  });
});

test("a multipart body types its JSON, and joins a list where it is told to", async () => {
  await call(
    "parts",
    reply(200),
    {},
    { body: { meta: { a: 1 }, tags: ["x", "y"], ids: ["1", "2"] } },
  );
  const [{ body }] = requests;
  expect(body).toContain('name="meta"\r\nContent-Type: application/json\r\n\r\n{"a":1}');
  expect(body.match(/name="tags"/g)).toHaveLength(2);
  expect(body).toContain('name="ids"\r\n\r\n1,2\r\n');
});

test.each(["schema", "advertised"])(
  "the project's own test fails on a broken reference in the last operation's %s",
  async (field) => {
    const path = "app/src/openapi/operations.json";
    const before = sandbox.read(path);
    const data = JSON.parse(before);
    data.operations.at(-1)[field].properties = { id: { $ref: "#/nope" } };
    sandbox.write(path, data);
    const { exitCode, all } = await sandbox.run("npm", ["test", "--", "tools/api"], { cwd: "app" });
    sandbox.write(path, before);
    expect([exitCode, all]).toEqual([1, expect.stringContaining("#/nope")]);
  },
);
