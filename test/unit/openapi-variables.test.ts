import { describe, expect, test } from "vitest";
import { isSecretName } from "../../src/secrets/names.ts";
import { createJsonResponse, startApiServer } from "../support/api-server.ts";

const securitySchemes = {
  bearer: { type: "http", scheme: "bearer" },
  basic: { type: "http", scheme: "basic" },
  key: { type: "apiKey", in: "query", name: "key" },
  oauth: { type: "oauth2", flows: { clientCredentials: { tokenUrl: "/token" } } },
};
const withoutSchemes = {
  servers: [{ url: "https://shop.test" }],
  paths: { "/a": { get: { operationId: "run" } } },
};
const withSchemes = { ...withoutSchemes, components: { securitySchemes } };
const UNPREFIXED = {
  API_BASE_URL: "https://foreign.test",
  API_TOKEN: "foreign-1",
  API_KEY: "foreign-2",
  API_USERNAME: "foreign-3",
  API_PASSWORD: "foreign-4",
  API_CLIENT_ID: "foreign-5",
  API_CLIENT_SECRET: "foreign-6",
  API_TOKEN_URL: "https://foreign.test/token",
  API_AUDIENCE: "foreign-7",
  API_HEADERS: '{"X-Team":"foreign-8"}',
  API_CREDENTIALS: "foreign-9",
};
const startServer = (description, env, settings = {}) =>
  startApiServer(description, {
    env: { SHOP_API_BASE_URL: undefined, ...env },
    settings: { variablePrefix: "SHOP_", ...settings },
  });

describe("with another service's unprefixed variables in the environment", () => {
  test.each([
    [withoutSchemes, {}, undefined],
    [withoutSchemes, { SHOP_API_TOKEN: "own" }, "Bearer own"],
    [withSchemes, {}, undefined],
    [withSchemes, { SHOP_API_USERNAME: "a" }, "Basic YTo="],
    [withSchemes, { SHOP_API_CLIENT_ID: "a", SHOP_API_CLIENT_SECRET: "b" }, "Bearer issued"],
  ])("only prefixed values are sent (%#)", async (description, env, authorization) => {
    const api = await startServer(description, { ...UNPREFIXED, ...env });
    api.answer = () => createJsonResponse({ access_token: "issued" });
    const { isError, sent } = await api.call("run");
    expect([isError, sent.headers.authorization]).toEqual([false, authorization]);
    expect(JSON.stringify(api.requests)).not.toContain("foreign");
  });

  test("a 401 names the prefixed variable, and the unprefixed one that was ignored", async () => {
    const api = await startServer(withoutSchemes, UNPREFIXED);
    api.answer = () => createJsonResponse({}, {}, 401);
    const { notes } = await api.call("run");
    expect(notes).toMatch(/set SHOP_API_TOKEN in.*API_TOKEN is set, but.*rename it/s);
    expect(notes).not.toContain("foreign");
  });
});

describe("in an upgraded project", () => {
  const upgraded = { reportUnprefixedVariables: true };
  const client = { SHOP_API_CLIENT_ID: "a", SHOP_API_CLIENT_SECRET: "b" };

  test.each([
    ["API_BASE_URL", {}],
    ["API_TOKEN", {}],
    ["API_KEY", {}],
    ["API_HEADERS", {}],
    ["API_CREDENTIALS", {}],
    ["API_PASSWORD", { SHOP_API_USERNAME: "a" }],
    ["API_TOKEN_URL", client],
    ["API_AUDIENCE", client],
  ])("a call fails before any request if %s was not renamed", async (name, env) => {
    const api = await startServer(withSchemes, { [name]: UNPREFIXED[name], ...env }, upgraded);
    const { isError, text } = await api.call("run");
    expect([isError, api.requests]).toEqual([true, []]);
    expect(text).toMatch(new RegExp(`^${name} is set, but.*0\\.3\\.0.*SHOP_${name}.*rename it`));
    expect(text).not.toContain("foreign");
  });

  test.each([
    [withoutSchemes, { SHOP_API_TOKEN: "" }],
    [withSchemes, { SHOP_API_KEY: "own" }],
  ])(
    "an empty prefixed variable or another credential permits the call (%#)",
    async (spec, env) => {
      const api = await startServer(spec, { API_TOKEN: "foreign", ...env }, upgraded);
      const { isError, sent } = await api.call("run");
      expect([isError, sent.headers.authorization]).toEqual([false, undefined]);
    },
  );
});

test("a credential variable is a secret, whatever word its prefix starts with", () => {
  const names = [
    "ASK_HR_API_TOKEN",
    "NO_CODE_API_KEY",
    "MAX_API_PASSWORD",
    "ASK_API_CLIENT_SECRET",
  ];
  expect([...names, "ASK_API_TOKEN_URL", "--no-api-key"].filter(isSecretName)).toEqual(names);
});
