import { inspect } from "node:util";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hasSecrets } from "../../src/clients/write/git-guard.ts";
import {
  getArgumentSecrets,
  getSettingSecrets,
  maskArguments,
  maskText,
} from "../../src/secrets/mask.ts";
import {
  createLogRedactor,
  createOutputRedactor,
  redactErrorData,
} from "../../src/secrets/redactor.ts";
import { findLeaks, secretArbitrary, secretArgumentForms } from "../support/secrets.ts";

const createServerConfig = (args) => ({ kind: "local", command: "server", args, env: {} });
const seeded = { seed: 11, numRuns: 50 };

test.each(
  secretArgumentForms.map((createArguments) => [createArguments("PW").join(" "), createArguments]),
)("%s is masked, guarded and known when a server quotes it", async (_, createArguments) => {
  const holds = (given) => {
    const args = createArguments(given.value);
    expect(findLeaks(maskArguments(args).join(" "), given)).toEqual([]);
    expect(hasSecrets(createServerConfig(args))).toBe(true);
    const quoted = [
      given.value,
      JSON.stringify(JSON.stringify(given.value)),
      new URLSearchParams({ a: given.value }),
      Buffer.from(`me:${given.value}`).toString("base64"),
    ];
    expect(findLeaks(createLogRedactor(getArgumentSecrets(args))(quoted.join(" ")), given)).toEqual(
      [],
    );
  };
  await fc.assert(fc.property(secretArbitrary, holds), seeded);
});

test.each([
  "-y @scope/pkg@1 npm:pkg@2 node:20@sha256:abc",
  "run -i -p 8080:80 -p127.0.0.1:80:80 -u 1000:1000 -e GITHUB_TOKEN image",
  "--token-file /run/token --max-tokens 100 --no-auth ./notes --sort-key name --hotkey F1",
  "--auth none --key ./server.key --password-stdin x -port 80 -pretty",
  "https://h:8080/@scope/pkg https://h/?email=a@b.c ssh://git@h/repo postgres://me@h:5432/db",
  "git+https://h/repo.git@main postgres://h:5432/db?user=me@corp",
  // biome-ignore lint/suspicious/noTemplateCurlyInString: a client's own syntax
  "--token ${TOKEN} --api-key={env:KEY} postgres://me:${PW}@h/db",
  "-u server.py -p pkg --tokenizer bert --author me",
])("%s is not masked and has no secret", (line) => {
  const args = line.split(" ");
  expect(maskArguments(args)).toEqual(args);
  expect(hasSecrets(createServerConfig(args))).toBe(false);
});

test.each([
  ["SyntaxError: Unexpected token: }", "SyntaxError: Unexpected token: }"],
  ["--token is required; API_KEY: not set", "--token is required; API_KEY: not set"],
  ["GET /a?key=abc&page=2", "GET /a?key=***&page=2"],
  ["{ password: 'a b', port: 1 }", "{ password: '***', port: 1 }"],
  ["password = hunter2", "password = ***"],
  ["//h/:_authToken=abc", "//h/:_authToken=***"],
  ["a://u:one@h,b://u:two@h", "a://u:***@h,b://u:***@h"],
])("masks the log line %s", (line, masked) => expect(maskText(line)).toBe(masked));

test.each([
  [["-pswordfish"], ["-p***"]],
  [["--dsn=postgres://u:a b@h/d"], ["--dsn=postgres://u:***@h/d"]],
  [["https://h/?api_key=a b&c=d"], ["https://h/?api_key=***&c=d"]],
  [
    ["--auth-header", "Bearer short"],
    ["--auth-header", "***"],
  ],
  [
    ["--headers", '{"X-Team": "a"}'],
    ["--headers", '{"X-Team": "***"}'],
  ],
])("masks the arguments %j", (args, masked) => expect(maskArguments(args)).toEqual(masked));

test("a multiline value is masked line by line", () => {
  const redact = createLogRedactor([{ value: "first line\r\n  second line\n", isGuess: true }]);
  expect(["got first line", "second line."].map(redact)).toEqual(["got ***", "***."]);
});

test("a password that is an ordinary word is not masked inside names", () => {
  const redact = createOutputRedactor(getArgumentSecrets(["postgres://me:postgres@h"]));
  expect(redact("postgres at postgres://me:postgres@h")).toBe("postgres at postgres://me:***@h");
});

// At this size, work that grows with the square of the length would take minutes.
test.each([
  "x://a:b,",
  "a",
  "token=",
  "token:",
  '"',
  "'a ",
  "--key ",
  "\\",
  "%41",
  "eyJ-",
  "a:@",
  "-",
  ";key={",
  "\x1b]",
  "a=",
  "-e",
  "[",
  '{"token":',
  '["token",',
  "name: token value: ",
  '\\"',
])("200 kB of %j is masked", (piece) => {
  const text = `${piece.repeat(200_000 / piece.length)}\npassword=hunter2`;
  expect(createLogRedactor([{ value: "other" }])(text)).not.toContain("hunter2");
  expect(maskArguments([text])[0]).not.toContain("hunter2");
});

test("a setting that is a path is not masked in a server's log, unless it has a secret name", () => {
  const settings = { A: "C:\\data\\notes", B: "~/notes", C: "/k3y/Zx81abc" };
  const redact = createLogRedactor(getSettingSecrets({ ...settings, KEY: "C:\\x9Qz7Long" }));
  expect(redact("C:\\data\\notes ~/notes /k3y/Zx81abc C:\\x9Qz7Long")).toBe(
    "C:\\data\\notes ~/notes *** ***",
  );
});

const pairCarriers = {
  "name and value": (value) => ({ headers: [{ name: "Authorization", value }] }),
  "value before name": (value) => ({ value, enabled: true, name: "X-Api-Key" }),
  "key and value": (value) => [{ Key: "DB_PASSWORD", Value: value }],
  "prefixed fields": (value) => ({ ParameterKey: "ClientSecret", ParameterValue: value }),
  "a list of values": (value) => ({ header: "Cookie", values: ["a=b", value] }),
  "a secret flag": (value) => ({ name: "CRM", value, isSecret: true }),
  "a tuple": (value) => [
    ["Accept", "*/*"],
    ["authorization", value],
  ],
  "a flat header array": (value) => ["Host", "h", "Proxy-Authorization", value],
  "a header line": (value) => [`Authorization: Basic ${value}`],
  "a multi-value header": (value) => ({ Authorization: [value] }),
  "a wrapped value": (value) => ({ password: { type: "string", value } }),
  "a cookie jar": (value) => ({ cookies: [{ name: "sid", value }] }),
  "a plain field": (value) => ({ apiKey: value }),
};
const serializers = {
  JSON: JSON.stringify,
  "indented JSON": (data) => JSON.stringify(data, null, 2),
  "JSON after prose": (data) => `can't send 5" (sorry: ${JSON.stringify(data)}`,
  "JSON in JSON": (data) => JSON.stringify({ body: JSON.stringify(data, null, 1) }),
  "JSON in JSON in JSON": (data) => JSON.stringify([JSON.stringify([JSON.stringify(data)])]),
  "escaped JSON": (data) => JSON.stringify(JSON.stringify(data)).slice(1, -1),
  "truncated JSON": (data) => JSON.stringify(data).replace(/["}\]]+$/, ""),
  "URL-encoded JSON": (data) => `GET /a?q=${encodeURIComponent(JSON.stringify(data))}`,
  "console.log": (data) => inspect(data, { depth: null }),
};

test.each(Object.entries(pairCarriers))(
  "%s is masked in every serialization",
  async (_, createData) => {
    const checkSecret = (given) => {
      const data = createData(given.value);
      for (const [format, serialize] of Object.entries(serializers))
        expect(findLeaks(maskText(serialize(data)), given), format).toEqual([]);
      expect(findLeaks(JSON.stringify(redactErrorData(data, maskText)), given)).toEqual([]);
      expect(hasSecrets(createServerConfig(["--config", JSON.stringify(data)]))).toBe(true);
    };
    await fc.assert(fc.property(secretArbitrary, checkSecret), { ...seeded, numRuns: 20 });
  },
);

test.each([
  [
    '[{"name":"Accept","value":"a"},{"name":"Cookie","value":"b"}]',
    '[{"name":"Accept","value":"a"},{"name":"Cookie","value":"***"}]',
  ],
  ['{"name":"pin","value":1234}', '{"name":"pin","value":***}'],
  [
    "- name: API_TOKEN\n  value: a b\n- name: MODE\n  value: c",
    "- name: API_TOKEN\n  value: ***\n- name: MODE\n  value: c",
  ],
  ['<add name="password" value="a"/>', '<add name="password" value="***"/>'],
  ["Map(1) { 'authorization' => 'a' }", "Map(1) { 'authorization' => '***' }"],
  ["[(b'authorization', b'a')]", "[(b'authorization', b'***')]"],
])("only the secret value of %j is masked", (text, expected) =>
  expect(maskText(text)).toBe(expected),
);

test.each([
  '{"required":["password","email"],"properties":{"password":{"type":"string","minLength":8}}}',
  '{"name":"max_tokens","value":"100"}',
  '{"name":"refresh_token","description":"Renews it"}',
  '{"auth":{"mode":"oauth","enabled":true,"url":"https://h/"}}',
  '{"name":"API_TOKEN","value":"$API_TOKEN"}',
])("%s has no secret", (text) => expect(maskText(text)).toBe(text));
