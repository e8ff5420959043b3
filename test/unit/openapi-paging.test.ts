import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  createJsonResponse,
  parseHints,
  readAllPages,
  startApiServer,
} from "../support/api-server.ts";

const createQueryParameter = (name, type, rest = {}) => ({
  name,
  in: "query",
  schema: { type, ...rest },
});
const createOperation = (operationId, ...parameters) => ({
  get: { operationId, parameters: [createQueryParameter("sort", "string"), ...parameters] },
});
const description = {
  components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "key" } } },
  security: [{ key: [] }],
  paths: {
    "/declared": createOperation(
      "declared",
      createQueryParameter("page", "integer"),
      createQueryParameter("offset", "integer", { maximum: 10 }),
      createQueryParameter("start", "integer"),
      createQueryParameter("cursor", "string"),
      createQueryParameter("tag", "array", { items: { type: "string" } }),
    ),
    "/undeclared": createOperation("undeclared"),
    "/header": createOperation("header", {
      ...createQueryParameter("x-continuation", "string"),
      in: "header",
    }),
    "/write": { post: { operationId: "write" } },
  },
};
const env = { API_KEY: "k3y+0f/m1ne" };

/** Each converts the index of a page's first row to a parameter's value, and back. */
const pageCodec = [(start, size) => start / size + 1, (value, size) => (value - 1) * size];
const offsetCodec = [(start) => start, Number];
const cursorCodec = [
  (start) => `/c+${start} é=`,
  (value) => Number(/^\/c\+(\d+) é=$/.exec(value)[1]),
];
const longCodec = [(start) => `${start}`.padEnd(3000, "x"), (value) => Number.parseInt(value, 10)];
const codecs = {
  page: pageCodec,
  "page[number]": pageCodec,
  offset: offsetCodec,
  start: offsetCodec,
  cursor: cursorCodec,
  page_info: longCodec,
  "x-continuation": [(start) => `c${start}`, (value) => Number(value.slice(1))],
};

/** Each style: its name, the operations and parameters that it fits, and the page's response. */
const linked = [["declared", "undeclared"], Object.keys(codecs).slice(0, -1)];
const createLinkedResponse = (rows, link) => createJsonResponse(rows, link ? { link } : {});
const styles = [
  [
    "a Link header",
    ...linked,
    (rows, url) => createLinkedResponse(rows, url && `<${url}>; rel="next"`),
  ],
  [
    "a relative Link header among others",
    ...linked,
    (rows, url) =>
      createLinkedResponse(
        rows,
        `<?a>; title="x; rel=next", <?b>; rel=next-archive${url ? `, <${url.search}>; REL="last next"` : ""}`,
      ),
  ],
  [
    "a Link header with another path",
    ...linked,
    (rows, url) => createLinkedResponse(rows, url && `</moved/7${url.search}>; rel=next`),
  ],
  [
    "a Link header with an internal host",
    ...linked,
    (rows, url) =>
      createLinkedResponse(rows, url && `<http://app.test${url.pathname}${url.search}>; rel=next`),
  ],
  ["a URL in the body", ...linked, (rows, url) => createJsonResponse({ next: url ?? null, rows })],
  ["an OData link", ...linked, (rows, url) => createJsonResponse({ rows, "@odata.nextLink": url })],
  [
    "a HAL link",
    ...linked,
    (rows, url) => createJsonResponse({ _links: { next: url && { href: url } }, rows }),
  ],
  [
    "a page number in the body",
    ["declared"],
    ["page"],
    (rows, _, page) => createJsonResponse({ rows, next_page: page ?? 0 }),
  ],
  [
    "a page number in a header",
    ["declared"],
    ["page"],
    (rows, _, page) => createJsonResponse(rows, { "x-next-page": page ?? "" }),
  ],
  [
    "an offset in the body",
    ["declared"],
    ["start", "offset"],
    (rows, url, value) =>
      createJsonResponse({
        rows,
        [url?.searchParams.has("start") ? "nextStart" : "nextOffset"]: value,
      }),
  ],
  [
    "a cursor in the body",
    ["declared"],
    ["cursor"],
    (rows, _, cursor) => createJsonResponse({ meta: { next_cursor: cursor ?? "" }, rows }),
  ],
  [
    "a cursor beside has_more",
    ["declared"],
    ["cursor"],
    (rows, url, cursor) =>
      createJsonResponse({ rows, next_cursor: cursor ?? "end", has_more: Boolean(url) }),
  ],
  [
    "a cursor in a header",
    ["declared"],
    ["cursor"],
    (rows, _, cursor) => createJsonResponse(rows, { "x-next-cursor": cursor ?? "" }),
  ],
  [
    "a cursor that is sent as a header",
    ["header"],
    ["x-continuation"],
    (rows, _, cursor) => createJsonResponse(rows, { "x-continuation": cursor ?? "" }),
  ],
];

test.each(["tools", "catalog"])(
  "as %s, following an API's hints returns every row once, for each style of paging",
  async (mode) => {
    const api = await startApiServer(description, { mode, env });
    for (const [style, operations, parameters, respond] of styles) {
      const property = fc.asyncProperty(
        fc.constantFrom(...operations),
        fc.constantFrom(...parameters),
        fc.array(fc.constantFrom(0, 40, 6000, 14_000), {
          minLength: 8,
          maxLength: 16,
          size: "max",
        }),
        fc.integer({ min: 2, max: 7 }),
        fc.constantFrom(undefined, ["id"], ["id", "text"]),
        async (operation, parameter, lengths, pageSize, _fields) => {
          const rows = lengths.map((length, id) => ({ id, text: "x".repeat(length) }));
          const [encode, decode] = codecs[parameter];
          api.requests.length = 0;
          api.answer = ({ url, headers }) => {
            expect(api.requests.length).toBeLessThanOrEqual(Math.ceil(rows.length / pageSize) || 1);
            expect([
              url.origin,
              url.searchParams.getAll("key"),
              url.searchParams.get("sort"),
            ]).toEqual(["https://api.test", [env.API_KEY], "id"]);
            const value = url.searchParams.get(parameter) ?? headers[parameter];
            const start = value ? decode(value, pageSize) : 0;
            const page = rows.slice(start, start + pageSize);
            if (start + pageSize >= rows.length) return respond(page);
            const nextValue = encode(start + pageSize, pageSize);
            const nextUrl = new URL(url);
            nextUrl.searchParams.set(parameter, nextValue);
            return respond(page, nextUrl, nextValue);
          };
          const input = { sort: "id" };
          const results = await (mode === "tools"
            ? readAllPages(api.call, operation, { ...input, _fields })
            : readAllPages(api.call, "read_operation", { operation, arguments: input, _fields }));
          expect(results.filter(({ isError }) => isError)).toEqual([]);
          const pages = results.map(({ text }) => JSON.parse(text));
          const ids = pages.flatMap((page) => page.rows ?? page).map(({ id }) => id);
          expect(ids, style).toEqual(rows.map(({ id }) => id));
          expect(results.map(({ text, notes }) => text + notes).join()).not.toContain("m1ne");
        },
      );
      await fc.assert(property, { seed: 23, numRuns: operations.length > 1 ? 8 : 3 });
    }
  },
  120_000,
);

const respondWithLink = (target) => () =>
  createJsonResponse([1], { link: `<${target}>; rel="next"` });

test("a hint has arguments only if they rebuild the whole link", async () => {
  const api = await startApiServer(description, { env });
  const followInput = { sort: "name", _follow: 1, _snapshot: expect.any(String) };
  for (const [target, expected] of [
    ["?sort=id&page=2", { sort: "id", page: 2 }],
    ["?tag=a&tag=b&cursor=007", { cursor: "007", tag: ["a", "b"] }],
    ["?sort=id&page[number]=2", followInput],
    ["?sort=id&sort=name&page=2", followInput],
    ["?offset=20", followInput],
    ["/declared/2?sort=name", followInput],
    ["?sort=name", undefined],
    ["https://other.test/elsewhere?page=2", undefined],
  ]) {
    api.answer = respondWithLink(target);
    const { notes } = await api.call("declared", { sort: "name" });
    expect.soft(parseHints(notes)[0]?.input, target).toEqual(expected);
  }
});

test("_follow reaches its page in a server that has not seen the earlier pages", async () => {
  const api = await startApiServer(description);
  api.answer = ({ url }) => {
    const page = Number(url.searchParams.get("p") ?? 0);
    return createLinkedResponse([page], page < 3 && `<?p=${page + 1}>; rel=next`);
  };
  expect((await api.call("undeclared", { _follow: 2 })).text).toBe("[2]");
  expect(await api.call("undeclared", { _follow: 5 })).toMatchObject({
    isError: true,
    text: expect.stringContaining("no next link"),
  });
  expect(await api.call("write", { _follow: 1 })).toMatchObject({ isError: true, sent: undefined });
});

test("_follow requests the link of its own hint, or fails if that link has changed", async () => {
  const api = await startApiServer(description);
  const hints = [];
  for (const target of ["?after=a", "?after=b"]) {
    api.answer = respondWithLink(target);
    hints.push(parseHints((await api.call("undeclared")).notes)[0].input);
  }
  expect((await api.call("undeclared", hints[0])).sent.url.search).toBe("?after=a");
  const restarted = await startApiServer(description);
  restarted.answer = api.answer;
  expect((await restarted.call("undeclared", hints[0])).text).toContain("Start again");
  expect((await restarted.call("undeclared", hints[1])).sent.url.search).toBe("?after=b");
});

test("a link cannot drop or replace a fixed argument", async () => {
  const overrides = { undeclared: { fixedArguments: { sort: "id" } } };
  const api = await startApiServer(description, { overrides });
  for (const target of ["?p=2", "?p=2&sort=name"]) {
    api.answer = respondWithLink(target);
    const [{ input }] = parseHints((await api.call("undeclared")).notes);
    expect((await api.call("undeclared", input)).sent.url.search).toBe("?p=2&sort=id");
  }
});

test("a cursor that no parameter takes is reported, with no hint", async () => {
  const api = await startApiServer(description);
  api.answer = () => createJsonResponse({ rows: [1], next_cursor: "abc" });
  const { notes } = await api.call("undeclared");
  expect([parseHints(notes), notes]).toEqual([[], expect.stringContaining("next_cursor")]);
});

test("a URL in the body is followed only within the operation's collection", async () => {
  const api = await startApiServer(description);
  for (const [nextUrl, hintCount] of [
    ["/undeclared/2", 1],
    ["/users/7/undeclared", 1],
    ["/admin/keys", 0],
  ]) {
    api.answer = () => createJsonResponse({ rows: [1], nextUrl });
    expect(parseHints((await api.call("undeclared")).notes), nextUrl).toHaveLength(hintCount);
  }
});
