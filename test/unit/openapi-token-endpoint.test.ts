import { expect, test } from "vitest";
import { createJsonResponse, startApiServer } from "../support/api-server.ts";

const flows = { clientCredentials: { tokenUrl: "https://issuer.test/token" } };
const description = {
  components: { securitySchemes: { oauth: { type: "oauth2", flows } } },
  security: [{ oauth: ["orders"] }],
  paths: { "/a": { post: { operationId: "run" } } },
};
const failConnection = () => {
  throw new TypeError("fetch failed", { cause: { code: "ECONNREFUSED", syscall: "connect" } });
};
const BLAMES_SECRET = /Check SHOP_API_CLIENT_ID, SHOP_API_CLIENT_SECRET and SHOP_API_AUDIENCE/;

test("each failure of the token endpoint is reported with its own cause", async () => {
  const api = await startApiServer(description, {
    settings: { variablePrefix: "SHOP_" },
    env: { SHOP_API_CLIENT_ID: "id", SHOP_API_CLIENT_SECRET: "s3cret-1" },
  });
  const html = { "content-type": "text/html" };
  const cases = [
    [
      () => createJsonResponse({}, { "retry-after": "7" }, 429),
      /429.*rate limit.*Retry after 7 seconds/,
    ],
    [() => createJsonResponse("Maintenance", html, 503), /503.*Maintenance.*issuer.*Retry/],
    [
      () => createJsonResponse({ error: "temporarily_unavailable" }),
      /200.*temporarily_unavailable.*Retry/,
    ],
    [() => createJsonResponse({ ok: false, error: "quota_exceeded" }), /200.*quota_exceeded/],
    [() => createJsonResponse({ error: { message: "Trial ended" } }), /200.*Trial ended/],
    [
      () => createJsonResponse({ error: "invalid_scope" }, {}, 400),
      /invalid_scope.*scope "orders"/,
    ],
    [() => createJsonResponse("<form>", html), /no access_token.*200.*SHOP_API_TOKEN_URL/],
    [() => createJsonResponse({ accessToken: "t0k3n-1" }), /no access_token.*200/],
    [() => createJsonResponse({ access_token: { value: "t0k3n-1" } }), /no access_token.*200/],
    [() => createJsonResponse("", {}, 404), /404.*SHOP_API_TOKEN_URL/],
    [failConnection, /issuer\.test\/token.*ECONNREFUSED.*SHOP_API_TOKEN_URL/],
    [() => createJsonResponse({ error: "invalid_client" }, {}, 401), BLAMES_SECRET],
    [
      () => createJsonResponse({ error: "invalid_client", error_description: "Not s3cret-1" }),
      BLAMES_SECRET,
    ],
  ];
  for (const [answer, expected] of cases) {
    api.answer = answer;
    const { isError, text, sent } = await api.call("run");
    expect.soft([isError, sent.url.host]).toEqual([true, "issuer.test"]);
    expect.soft(text).toMatch(expected);
    expect.soft(text).not.toMatch(/s3cret-1|t0k3n-1|may have been made/);
    if (expected !== BLAMES_SECRET) expect.soft(text).not.toMatch(/secret/i);
  }
});
