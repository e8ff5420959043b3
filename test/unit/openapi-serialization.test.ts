import { describe, expect, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { createRequestBody } from "../support/convert.ts";

const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data";
const string = { type: "string" };
const integer = { type: "integer" };
const anyType = { type: ["string", "array", "object", "null"] };

/** Serves one operation, and returns a function that calls its tool. */
async function serveOperation(method, operation, { path = "/a", override = {} } = {}) {
  const paths = { [path]: { [method]: { operationId: "run", ...operation } } };
  const { call } = await startApiServer(
    { openapi: "3.2.0", paths },
    { overrides: { run: override } },
  );
  return (input) => call("run", input);
}

function expectRejection(result, text, label = undefined) {
  expect(result, label).toMatchObject({
    isError: true,
    sent: undefined,
    text: expect.stringContaining(text),
  });
}

describe("empty values", () => {
  const emptyValues = [[], {}, null, [[]], [null], [""], { a: [] }, { a: { b: {} } }];
  const parameterOptions = [
    { in: "query" },
    { in: "query", explode: false },
    { in: "query", style: "deepObject" },
    { in: "header" },
    { in: "cookie" },
  ];
  const createParameters = (required) =>
    parameterOptions.map((options, index) => ({
      name: `p${index}`,
      schema: anyType,
      required,
      ...options,
    }));
  const validInput = Object.fromEntries(createParameters(true).map(({ name }) => [name, "x"]));

  test.each([
    ["delete", true, [...emptyValues, ""]],
    ["post", true, [...emptyValues, ""]],
    ["get", true, emptyValues],
    ["delete", false, [...emptyValues, ""]],
    ["post", false, emptyValues],
    ["get", false, emptyValues.filter((value) => value !== null)],
  ])("%s rejects an empty parameter (required: %s)", async (method, required, values) => {
    const call = await serveOperation(method, { parameters: createParameters(required) });
    for (const name of Object.keys(validInput))
      for (const value of values)
        expectRejection(await call({ ...validInput, [name]: value }), name, JSON.stringify(value));
    expect((await call(validInput)).sent.url.search).toBe("?p0=x&p1=x&p2=x");
  });

  test.each(["simple", "label", "matrix"])("a %s path parameter cannot be empty", async (style) => {
    const call = await serveOperation(
      "get",
      { parameters: [{ name: "id", in: "path", style, schema: anyType }] },
      { path: "/a/{id}" },
    );
    for (const id of [...emptyValues, "", ["", ""]])
      expectRejection(await call({ id }), "id", JSON.stringify(id));
  });

  test("a write rejects a filter with one empty condition, and a whitespace header", async () => {
    const call = await serveOperation("delete", { parameters: createParameters(false) });
    expectRejection(await call({ p2: { status: "open", ids: [] } }), "p2.ids");
    expectRejection(await call({ p3: " " }), "p3");
  });

  test("an empty fixed argument is rejected if it is required", async () => {
    const override = { fixedArguments: { p0: [] } };
    const call = await serveOperation(
      "get",
      { parameters: createParameters(true).slice(0, 1) },
      { override },
    );
    expectRejection(await call({}), "p0");
  });

  test("a read omits an optional null; false, 0 and empty strings are sent", async () => {
    const read = await serveOperation("get", { parameters: createParameters(false) });
    expect((await read({ p0: null, p2: null, p3: null })).sent.url.search).toBe("");
    const search = await serveOperation("get", { parameters: createParameters(true).slice(0, 1) });
    expect((await search({ p0: "" })).sent.url.search).toBe("?p0=");
    const update = await serveOperation("put", { parameters: createParameters(false) });
    expect((await update({ p0: "", p1: [0, false] })).sent.url.search).toBe("?p0=&p1=0,false");
  });

  test.each([FORM, MULTIPART])("%s rejects a field that would be omitted", async (mediaType) => {
    const schema = { required: ["ids"], properties: { ids: anyType, tags: anyType } };
    const call = await serveOperation("post", createRequestBody(schema, mediaType));
    for (const ids of [[], null, [""]]) expectRejection(await call({ body: { ids } }), "body.ids");
    expectRejection(await call({ body: { ids: ["1"], tags: [] } }), "body.tags");
    expect((await call({ body: { ids: "", tags: null } })).sent.body).toContain("tags");
  });

  test("a nested empty array is rejected in a form, and sent in JSON", async () => {
    const schema = { properties: { filter: { type: "object" } } };
    const input = { body: { filter: { status: "open", ids: [] } } };
    const postForm = await serveOperation("post", createRequestBody(schema, FORM));
    expectRejection(await postForm(input), "body.filter.ids");
    const postJson = await serveOperation("post", createRequestBody(schema));
    expect((await postJson(input)).sent.body).toBe(JSON.stringify(input.body));
  });

  test.each([FORM, MULTIPART])("DELETE rejects an empty %s body", async (mediaType) => {
    const call = await serveOperation(
      "delete",
      createRequestBody({ properties: { id: string } }, mediaType),
    );
    for (const body of [{}, { id: "" }]) expectRejection(await call({ body }), "body");
  });

  test("a null file is omitted, not uploaded as an empty file", async () => {
    const properties = { avatar: { type: ["string", "null"], format: "binary" }, name: string };
    const call = await serveOperation("put", createRequestBody({ properties }, MULTIPART));
    expect((await call({ body: { avatar: null, name: "a" } })).sent.body).not.toContain("avatar");
  });

  test("DELETE rejects a body field that the description does not declare", async () => {
    const call = await serveOperation(
      "delete",
      createRequestBody({ properties: { status: string } }),
    );
    expectRejection(await call({ body: { state: "draft" } }), "body.state");
  });
});

describe("integers outside the safe range", () => {
  const id = "1500000000000000001";
  const properties = {
    plain: integer,
    int64: { type: ["integer", "null"], format: "int64" },
    number: { type: "number" },
    list: { type: "array", items: { properties: { id: integer } } },
    tuple: { type: "array", prefixItems: [string, integer] },
    map: { additionalProperties: integer },
    text: { anyOf: [{ type: ["string", "null"] }, { ...integer, format: "int64" }] },
  };
  const parameters = [
    { name: "id", in: "path", schema: integer },
    { name: "ids", in: "query", schema: { type: "array", items: integer } },
    { name: "X-Id", in: "header", schema: integer },
    { name: "where", in: "query", content: { "application/json": { schema: { properties } } } },
  ];
  const servePut = (mediaType, override) =>
    serveOperation(
      "put",
      { parameters, ...createRequestBody({ properties }, mediaType) },
      { path: "/a/{id}", override },
    );

  test("are rejected as numbers, with the argument's path", async () => {
    const call = await servePut();
    for (const value of [Number(id), 2 ** 53, -1e17, 1e21]) {
      expectRejection(await call({ id: value }), "id is outside");
      expectRejection(await call({ id: 1, ids: [1, value] }), "ids.1 is outside");
      expectRejection(await call({ id: 1, body: { other: [{ a: value }] } }), "body.other.0.a");
    }
    expect((await call({ id: 2 ** 53 - 1 })).sent.url.pathname).toBe("/a/9007199254740991");
  });

  test("are sent exactly when passed as strings", async () => {
    const body = {
      plain: id,
      int64: `-${id}`,
      number: "6.02e23",
      list: [{ id }],
      tuple: [id, id],
      map: { constructor: id },
      text: id,
    };
    const { sent } = await (await servePut())({
      id,
      ids: [id],
      "X-Id": id,
      where: { plain: id },
      body,
    });
    expect(decodeURIComponent(sent.url)).toContain(`/a/${id}?ids=${id}&where={"plain":${id}}`);
    expect(sent.headers["x-id"]).toBe(id);
    expect(sent.body).toBe(
      `{"plain":${id},"int64":-${id},"number":6.02e23,"list":[{"id":${id}}],"tuple":["${id}",${id}],"map":{"constructor":${id}},"text":"${id}"}`,
    );
  });

  test.each([
    [FORM, `plain=${id}&list%5B0%5D%5Bid%5D=${id}`],
    [MULTIPART, `{"id":${id}}`],
  ])("are sent exactly in %s", async (mediaType, expected) => {
    const { sent } = await (await servePut(mediaType))({ id, body: { plain: id, list: [{ id }] } });
    expect(sent.body).toContain(expected);
  });

  test("are sent as numbers from fixedArguments", async () => {
    const call = await servePut(undefined, { fixedArguments: { body: { int64: id } } });
    expect((await call({ id })).sent.body).toBe(`{"int64":${id}}`);
  });
});

describe("OpenAPI 3.1 and 3.2", () => {
  test("a multipart field without a type is a file", async () => {
    const properties = { file: {}, scans: { type: "array", items: {} }, note: string };
    const call = await serveOperation("post", createRequestBody({ properties }, MULTIPART));
    const body = { file: "data:image/png;base64,aGk=", scans: ["one"], note: "text" };
    const { sent } = await call({ body });
    expect(sent.body).toContain('filename="file"\r\nContent-Type: image/png\r\n\r\nhi\r\n');
    expect(sent.body).toContain('filename="scans"');
    expect(sent.body).toContain('name="note"\r\n\r\ntext');
    expectRejection(await call({ body: { file: "data:image/png;base64,aGk…" } }), "base64");
  });

  test("style: cookie applies no percent-encoding, and cannot inject a cookie", async () => {
    const parameters = ["a", "b"].map((name) => ({
      name,
      in: "cookie",
      style: "cookie",
      schema: anyType,
    }));
    const call = await serveOperation("get", { parameters });
    const { sent } = await call({ a: "x%20y@z", b: { R: 1, G: 2 } });
    expect(sent.headers.cookie).toBe("a=x%20y@z; R=1; G=2");
    expectRejection(await call({ a: "x; admin=1" }), "%3B");
  });

  test("allowReserved in a path keeps reserved characters, but not the route's", async () => {
    const parameters = [{ name: "id", in: "path", allowReserved: true, schema: string }];
    const call = await serveOperation("get", { parameters }, { path: "/a/{id}/b" });
    expect((await call({ id: "u:1@x+y%20/?#" })).sent.url.pathname).toBe(
      "/a/u:1@x+y%20%2F%3F%23/b",
    );
    for (const id of ["..", "%2e%2E", ".%2e"]) expectRejection(await call({ id }), "id");
  });

  test("a query string applies each field's encoding", async () => {
    const content = { [FORM]: { schema: { type: "object" }, encoding: { b: { explode: false } } } };
    const call = await serveOperation("get", {
      parameters: [{ name: "q", in: "querystring", content }],
    });
    expect((await call({ q: { a: [1, 2], b: [3, 4] } })).sent.url.search).toBe("?a=1&a=2&b=3,4");
  });

  test("an explicit style overrides contentType in a multipart body", async () => {
    const encoding = { filter: { style: "deepObject", contentType: "application/json" } };
    const requestBody = { content: { [MULTIPART]: { schema: { type: "object" }, encoding } } };
    const call = await serveOperation("post", { requestBody });
    const { sent } = await call({ body: { filter: { a: "x y" } } });
    expect(sent.body).toContain('name="filter[a]"\r\n\r\nx y\r\n');
  });

  test("QUERY is read-only", async () => {
    const paths = { "/a": { query: createRequestBody({ type: "object" }), post: {} } };
    const { client } = await startApiServer({ paths }, { readOnly: true });
    expect((await client.listTools()).tools).toMatchObject([
      { name: "query_a", annotations: { readOnlyHint: true, destructiveHint: false } },
    ]);
  });
});
