import { once } from "node:events";
import { createServer, request as sendRequest } from "node:http";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { startHttp } from "../support/http-server.ts";
import { bundleProject, createBuiltProject } from "../support/project.ts";
import { createSandbox, getResultText } from "../support/sandbox.ts";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const origin = await listen(
  createServer(({ url }, response) => {
    const body =
      url === "/api.json" ? description : { access_token: "t", total_count: 0, items: [] };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
  }),
);
const description = {
  openapi: "3.0.0",
  servers: [{ url: origin }],
  components: {
    securitySchemes: {
      o: { type: "oauth2", flows: { clientCredentials: { tokenUrl: "/token" } } },
    },
  },
  paths: { "/orders": { get: { operationId: "read" }, post: { operationId: "write" } } },
};

/** The path of each request that the proxy forwarded. It refuses every CONNECT. */
const proxiedPaths = [];
const proxyUrl = await listen(
  createServer((request, response) => {
    const { url, method, headers } = request;
    proxiedPaths.push(new URL(url).pathname);
    const forwarded = sendRequest(url, { method, headers }, (upstream) => {
      upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers));
    });
    request.pipe(forwarded.on("error", () => response.destroy()));
  }).on("connect", (_, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n")),
);

const oauthSettings = { OAUTH_ISSUER: origin, MCP_PUBLIC_URL: `${origin}/mcp` };
// The CLI needs a process here, as a proxy is set for the whole process.
const sandbox = createSandbox();
const writeDotEnv = (...lines) =>
  sandbox.write("app/.env", [`GITHUB_API_URL=${origin}`, ...lines].join("\n"));
async function callTool(name, env, input = {}) {
  const client = await sandbox.connect("app", { env });
  return client.callTool({ name, arguments: input });
}

beforeAll(async () => {
  sandbox.write("api.json", description);
  await createBuiltProject(sandbox, "app", "--openapi", "api.json", "--with", "github,oauth");
});

beforeEach(() => {
  proxiedPaths.length = 0;
  writeDotEnv();
});

test("the API, its token endpoint and GitHub are called through the proxy in .env", async () => {
  writeDotEnv(`HTTP_PROXY=${proxyUrl}`, "APP_API_CLIENT_ID=a", "APP_API_CLIENT_SECRET=b");
  const client = await sandbox.connect("app");
  await client.callTool({ name: "read", arguments: {} });
  await client.callTool({ name: "search_repositories", arguments: { query: "a" } });
  expect(proxiedPaths).toEqual(["/token", "/orders", "/search/repositories"]);
});

test.each([
  ["http_proxy without a scheme", { http_proxy: proxyUrl.replace("http://", "") }, ["/orders"]],
  ["NO_PROXY", { HTTP_PROXY: proxyUrl, NO_PROXY: "example.test, 127.0.0.1" }, []],
  ["an invalid proxy URL", { HTTP_PROXY: "ftp://127.0.0.1" }, []],
  [
    "a Node without setGlobalProxyFromEnv",
    {
      HTTP_PROXY: proxyUrl,
      NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent('delete process.getBuiltinModule("http").setGlobalProxyFromEnv')}`,
    },
    [],
  ],
])("a call succeeds with %s", async (_, env, expectedPaths) => {
  expect((await callTool("read", env)).isError).toBe(false);
  expect(proxiedPaths).toEqual(expectedPaths);
});

test("a refusal by the proxy is reported as such, and no write is said to be in doubt", async () => {
  const secureOrigin = origin.replace("http:", "https:");
  const HTTPS_PROXY = proxyUrl.replace("//", "//ada:hunter2@");
  const env = { HTTPS_PROXY, APP_API_BASE_URL: secureOrigin, GITHUB_API_URL: secureOrigin };
  const client = await sandbox.connect("app", { env });
  for (const [name, input] of [
    ["write", {}],
    ["search_repositories", { query: "a" }],
  ]) {
    const text = getResultText(await client.callTool({ name, arguments: input }));
    expect(text).toMatch(/Proxy response \(403\).*HTTPS_PROXY.*NO_PROXY/);
    expect(text).not.toMatch(/hunter2|may have been made/);
  }
  const { all } = await sandbox.runCli(["doctor", "--url", secureOrigin], { env: { HTTPS_PROXY } });
  expect(all).toMatch(/Proxy response \(403\).*NO_PROXY/s);
});

test("the OAuth issuer is called through the proxy", async () => {
  const { url } = await startHttp(sandbox, "app", { ...oauthSettings, HTTP_PROXY: proxyUrl });
  const token = [{ alg: "RS256" }, { iss: origin }, {}]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  await fetch(url, { method: "POST", headers: { authorization: `Bearer ${token}` } });
  expect(proxiedPaths).toContain("/.well-known/oauth-authorization-server");
});

test("the CLI downloads a description through the proxy in the environment or .env", async () => {
  const args = ["--openapi", `${origin}/api.json`, "--dry-run"];
  await sandbox.runCliOk(["other", ...args], { env: { HTTP_PROXY: proxyUrl } });
  writeDotEnv(`HTTP_PROXY=${proxyUrl}`);
  await sandbox.runCliOk(["add", ...args, "--force"], { cwd: "app" });
  expect(proxiedPaths).toEqual(["/api.json", "/api.json"]);
});

test.each([[["call", "read"]], [["doctor"]]])(
  "%s reaches a URL through the proxy",
  async (args) => {
    const { url } = await startHttp(sandbox, "app", oauthSettings);
    const { all } = await sandbox.runCli([...args, "--url", url], {
      env: { HTTP_PROXY: proxyUrl },
    });
    expect(all).toMatch(/401|sign/i);
    expect(proxiedPaths).toContain("/mcp");
  },
);

test("doctor warns where the environment overrides .env, and prints neither value", async () => {
  writeDotEnv("APP_API_TOKEN=k9Qz7-file", "APP_API_AUDIENCE=same", "APP_API_HEADERS=", "MODE=a");
  const env = {
    APP_API_TOKEN: "w8Xy6-shell",
    APP_API_AUDIENCE: "same",
    APP_API_HEADERS: "{}",
    MODE: " ",
  };
  const report = await sandbox.runCliJson(["doctor"], { cwd: "app", env });
  expect(report.findings.filter(({ code }) => code === "overridden-variable")).toMatchObject([
    { severity: "warning", cause: expect.stringMatching(/^APP_API_TOKEN .*\.env/) },
  ]);
  expect(JSON.stringify(report)).not.toMatch(/k9Qz7|w8Xy6|\*\*\*/);
});

test.each([
  [{ GITHUB_TOKEN: "other-host" }, true],
  [{ GITHUB_API_URL: `${origin}/other-host` }, true],
  [{ GITHUB_TOKEN: "other-host", GITHUB_API_URL: origin }, false],
  [{}, false],
])(
  "GitHub's token and URL in .env are overridden together or not at all: %j",
  async (env, isRefused) => {
    writeDotEnv("GITHUB_TOKEN=own-token", `HTTP_PROXY=${proxyUrl}`);
    const result = await callTool("search_repositories", env, { query: "a" });
    expect(/different hosts/.test(getResultText(result))).toBe(isRefused);
    expect(proxiedPaths).toHaveLength(isRefused ? 0 : 1);
  },
);

test("after an upgrade, an unprefixed variable fails a call until .env sets the new name", async () => {
  sandbox.edit("app/src/openapi/settings.json", (text) =>
    text.replace('"reportUnprefixedVariables": false', '"reportUnprefixedVariables": true'),
  );
  await bundleProject(sandbox, "app");
  const env = { API_TOKEN: "foreign" };
  expect(getResultText(await callTool("read", env))).toMatch(/^API_TOKEN is set.*APP_API_TOKEN/);
  writeDotEnv("APP_API_TOKEN=");
  expect((await callTool("read", env)).isError).toBe(false);
});
