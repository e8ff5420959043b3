import { fromJsonSchema } from "@modelcontextprotocol/server";
import { describe, expect, test, vi } from "vitest";
import { createJsonResponse, startApiServer } from "../support/api-server.ts";
import { convertDocument, createRequestBody } from "../support/convert.ts";

const text = { type: "string" };
const stringArray = { type: "array", items: text };
const createDescription = (operation, method = "post", rest = {}) => ({
  ...rest,
  paths: { "/a": { [method]: { operationId: "run", ...operation } } },
});
const getSentRequest = async (description, input, options) =>
  (await (await startApiServer(description, options)).call("run", input)).sent;

describe("arguments", () => {
  test("a nullable schema is advertised with its type, and every schema compiles", async () => {
    const makeNullable = (...schemas) => ({ anyOf: [...schemas, { type: "null" }] });
    const properties = {
      count: { ...makeNullable({ type: "integer" }), description: "How many" },
      state: makeNullable({ enum: ["open"] }),
      either: makeNullable(text, stringArray),
      both: { type: ["string", "integer", "null"] },
      anything: makeNullable({}),
    };
    const { client, call } = await startApiServer(
      createDescription(createRequestBody({ properties })),
    );
    const [{ inputSchema }] = (await client.listTools()).tools;
    expect(inputSchema.properties.body.properties.count).toEqual({
      type: "integer",
      nullable: true,
      description: "How many",
    });
    const body = { count: null, state: "open", either: ["a"], both: 1, anything: [1] };
    const validator = fromJsonSchema(inputSchema)["~standard"];
    expect((await validator.validate({ body })).issues).toBeUndefined();
    expect((await call("run", { body })).sent.body).toBe(JSON.stringify(body));
    expect((await call("run", { body: { count: "x" } })).sent).toBeUndefined();
  });

  test("required fields are optional for PATCH, but not for PUT", async () => {
    const owner = { required: ["id"], properties: { id: text, name: text } };
    const note = createRequestBody({ required: ["title"], properties: { title: text, owner } });
    const input = { body: { owner: { name: "n" } } };
    expect((await getSentRequest(createDescription(note, "patch"), input)).body).toBe(
      '{"owner":{"name":"n"}}',
    );
    expect(await getSentRequest(createDescription(note, "put"), input)).toBeUndefined();
  });

  test("an undeclared body field is reported, unless additional properties are allowed", async () => {
    const tags = { type: "array", items: { properties: { name: text } } };
    const schema = { properties: { state: text, tags } };
    const body = { status: "closed", tags: [{ nmae: "a" }] };
    const getNotes = async (bodySchema) =>
      (
        await (
          await startApiServer(createDescription(createRequestBody(bodySchema)))
        ).call("run", { body })
      ).notes;
    expect(await getNotes(schema)).toMatch(
      /body\.status .* no effect.*state, tags[\s\S]*body\.tags\.nmae/,
    );
    expect(await getNotes({ ...schema, additionalProperties: true })).not.toContain("body.status");
  });

  test("a path is not uploaded as a file's content", async () => {
    const file = { ...text, format: "binary" };
    const { call } = await startApiServer(
      createDescription(createRequestBody({ properties: { file } }, "multipart/form-data")),
    );
    const uploadFile = async (content) => (await call("run", { body: { file: content } })).sent;
    for (const path of [
      "/home/ada/a.png",
      "./a",
      "~/a b.txt",
      "C:\\a\\b",
      "My report.pdf",
      "file:///a",
      "docs/é.md",
    ])
      expect(await uploadFile(path), path).toBeUndefined();
    for (const content of ["Hello, world.", "a,b\n1,c.csv", "// note", "/* c */", "3.14"])
      expect((await uploadFile(content)).body).toContain(content);
  });

  test("an alias documents the original name, and _fields is reserved", async () => {
    const parameters = ["Sent<", "Sent>", "_fields"].map((name) => ({
      name,
      in: "query",
      schema: text,
    }));
    const { client, call } = await startApiServer(createDescription({ parameters }, "get"));
    const { properties } = (await client.listTools()).tools[0].inputSchema;
    expect([properties.Sent.description, properties.Sent_query.description]).toEqual([
      expect.stringContaining('"Sent<"'),
      expect.stringContaining('"Sent>"'),
    ]);
    expect((await call("run", { _fields_query: "a", _fields: ["b"] })).sent.url.search).toBe(
      "?_fields=a",
    );
  });
});

describe("encodings", () => {
  test.each([
    [undefined, "ids=a,b"],
    ["csv", "ids=a,b"],
    ["ssv", "ids=a%20b"],
    ["tsv", "ids=a%09b"],
    ["pipes", "ids=a%7Cb"],
    ["multi", "ids=a&ids=b"],
  ])(
    "a Swagger array is serialized as %s in a form and in a query",
    async (collectionFormat, expected) => {
      const parameters = ["formData", "query"].map((location) => ({
        name: "ids",
        in: location,
        ...stringArray,
        collectionFormat,
      }));
      const consumes = ["application/x-www-form-urlencoded"];
      const ids = ["a", "b"];
      const { body, url } = await getSentRequest(
        createDescription({ parameters, consumes }, "post", { swagger: "2.0" }),
        {
          ids,
          body: { ids },
        },
      );
      expect([body, url.search]).toEqual([expected, `?${expected}`]);
    },
  );

  test("allowReserved preserves percent-encoded characters", async () => {
    const parameters = [{ name: "q", in: "query", allowReserved: true, schema: text }];
    expect(
      (await getSentRequest(createDescription({ parameters }), { q: "a/b%20c 5%&" })).url.search,
    ).toBe("?q=a/b%20c%205%25%26");
  });

  test("additionalOperations and querystring parameters are served or reported as skipped", async () => {
    const createQueryString = (type) => [
      { name: "q", in: "querystring", content: { [type]: { schema: { type: "object" } } } },
    ];
    const additionalOperations = {
      COPY: {
        operationId: "run",
        parameters: createQueryString("application/x-www-form-urlencoded"),
      },
      LINK: { parameters: createQueryString("application/json") },
      CONNECT: {},
    };
    const description = { paths: { "/a": { additionalOperations } } };
    const { operations, skipped } = await convertDocument(description);
    expect([operations[0].method, skipped.map(({ operation }) => operation)]).toEqual([
      "COPY",
      ["LINK /a", "CONNECT /a"],
    ]);
    expect((await getSentRequest(description, { q: { a: 1, b: 2 } })).url.search).toBe("?a=1&b=2");
  });
});

describe("credentials", () => {
  const createSecuredDescription = (securitySchemes) =>
    createDescription({}, "get", {
      components: { securitySchemes },
      security: Object.keys(securitySchemes).map((id) => ({ [id]: [] })),
    });
  const createApiKeyScheme = (location, name, description) => ({
    type: "apiKey",
    in: location,
    name,
    description,
  });
  const schemes = {
    old: createApiKeyScheme("header", "X-Old", "Deprecated: use the other."),
    url: createApiKeyScheme("query", "token"),
    header: createApiKeyScheme(
      "header",
      "Authorization",
      'Tokens must be prepended with "token" and a space.',
    ),
  };
  const oauth = createSecuredDescription({
    oauth: { type: "oauth2", flows: { clientCredentials: { tokenUrl: "/token" } } },
  });
  const createCallerContext = (headers) => ({
    mcpReq: { signal: new AbortController().signal },
    http: { req: new Request("https://mcp.test", { headers }) },
  });

  test.each(["s3cret-1", "token s3cret-1"])(
    "a header is preferred to a query parameter, and %s gets one prefix",
    async (value) => {
      const env = { API_KEY_OLD: "a", API_KEY_URL: "b", API_KEY_HEADER: value };
      const { url, headers } = await getSentRequest(createSecuredDescription(schemes), {}, { env });
      expect([url.search, headers]).toEqual([
        "",
        { accept: "*/*", authorization: "token s3cret-1", "user-agent": "mcp-server" },
      ]);
    },
  );

  test.each([401, 403])(
    "%i distinguishes a missing credential from a rejected one",
    async (status) => {
      const api = await startApiServer(createSecuredDescription(schemes));
      api.answer = () => createJsonResponse({}, {}, status);
      expect((await api.call("run")).notes).toMatch(/not set.* set API_KEY_HEADER, or API_KEY_URL/);
      vi.stubEnv("API_KEY_URL", "wrong-1");
      expect((await api.call("run")).notes).toMatch(/^\[The API refused API_KEY_URL from/);
    },
  );

  test("API_HEADERS are sent with every request, and secret values are masked", async () => {
    const api = await startApiServer(createDescription({}), {
      env: { API_HEADERS: '{"X-Version":2,"X-Api-Key":"k3y-0f-m1ne"}' },
    });
    api.answer = ({ headers }) => createJsonResponse(headers);
    expect(JSON.parse((await api.call("run")).text)).toMatchObject({
      "x-version": "2",
      "x-api-key": "***",
    });
    vi.stubEnv("API_HEADERS", "X-Api-Key: k3y-0f-m1ne");
    expect((await api.call("run")).text).toMatch(/^API_HEADERS must be a JSON object(?!.*k3y)/);
  });

  test("the token endpoint's error is reported, and API_AUDIENCE is sent to it", async () => {
    const api = await startApiServer(oauth, {
      env: { API_CLIENT_ID: "id", API_CLIENT_SECRET: "s3cret-1" },
    });
    api.answer = ({ url, body }) => {
      if (url.pathname !== "/token" || body.includes("audience=urn%3Ashop"))
        return createJsonResponse({ access_token: "t" });
      return createJsonResponse(
        { error: "access_denied", error_description: "No audience for s3cret-1" },
        {},
        403,
      );
    };
    expect((await api.call("run")).text).toMatch(
      /access_denied.*No audience for \*\*\*.*API_AUDIENCE/,
    );
    vi.stubEnv("API_AUDIENCE", "urn:shop");
    expect((await api.call("run")).sent.headers.authorization).toBe("Bearer t");
  });

  describe("per caller", () => {
    const env = {
      API_CREDENTIALS: "caller",
      API_KEY_URL: "servers",
      API_HEADERS: '{"X-Old":"servers"}',
    };

    test("are used exclusively, with no fallback to the server's", async () => {
      const { callApi, requests } = await startApiServer(createSecuredDescription(schemes), {
        env,
      });
      const authorization = "Bearer admits-the-caller";
      await callApi("run", {}, createCallerContext({ authorization, "X-API-Credential": "adas" }));
      await expect(callApi("run", {}, createCallerContext({ authorization }))).rejects.toThrow(
        "X-API-Credential",
      );
      const same = createCallerContext({ authorization, "X-API-Credential": "admits-the-caller" });
      await expect(callApi("run", {}, same)).rejects.toThrow("never sent on");
      await expect(callApi("run", {})).rejects.toThrow("context");
      expect(requests.map(({ url, headers }) => [url.search, headers])).toEqual([
        ["", { accept: "*/*", authorization: "token adas", "user-agent": "mcp-server" }],
      ]);
    });

    test("may be a user name and a password", async () => {
      const { callApi, requests } = await startApiServer(
        createSecuredDescription({ basic: { type: "http", scheme: "basic" } }),
        { env },
      );
      for (const value of ["a:b:c", "Basic YTpiOmM="])
        await callApi("run", {}, createCallerContext({ "X-API-Credential": value }));
      expect(requests.map(({ headers }) => headers.authorization)).toEqual(
        Array(2).fill("Basic YTpiOmM="),
      );
    });

    test("are not required on stdio, and an invalid setting sends no request", async () => {
      const { call } = await startApiServer(createSecuredDescription(schemes), { env });
      expect((await call("run")).sent.url.search).toBe("?token=servers");
      vi.stubEnv("API_CREDENTIALS", "callers");
      expect(await call("run")).toMatchObject({ isError: true, sent: undefined });
    });
  });
});
