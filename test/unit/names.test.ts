import { expect, test } from "vitest";
import { toServerId } from "../../src/clients/server-id.ts";
import { maskArguments } from "../../src/secrets/mask.ts";
import { toPackageName } from "../../src/util/names.ts";

test.each([
  ["weather", "weather", "weather"],
  ["My Café (1)", "my-cafe-1", "my-cafe-1"],
  ["@Acme/Weather.API", "@acme/weather.api", "weather-api"],
  [".hidden", "hidden", "hidden"],
  ["天气", "mcp-server", "mcp-server"],
  ["http", "http-mcp", "http-mcp"],
  ["servers", "servers", "servers-mcp"],
  [`${"a".repeat(29)}-tail`, `${"a".repeat(29)}-tail`, "a".repeat(29)],
])("%s converts to a package name and a server id", (input, name, id) => {
  expect(toPackageName(input)).toBe(name);
  expect(toServerId(name)).toBe(id);
});

test.each([
  [["postgres://me:s3@cret@db/app"], ["postgres://me:***@db/app"]],
  [["https://s3cret@example.com/mcp"], ["https://***@example.com/mcp"]],
  [["https://example.com/?api_key=s3cret&page=1"], ["https://example.com/?api_key=***&page=1"]],
  [
    ["--access-token", "s3cret", "--port", "80"],
    ["--access-token", "***", "--port", "80"],
  ],
  [
    ["-e", "GITHUB_TOKEN=s3cret"],
    ["-e", "GITHUB_TOKEN=***"],
  ],
  [["Authorization: Bearer s3cret"], ["Authorization: ***"]],
  [
    ["--header", "X-Anything: s3cret", "-e", "X=s3cret"],
    ["--header", "X-Anything: ***", "-e", "X=***"],
  ],
  [['API_TOKEN="s3 cret" node a.js --token s3cret'], ['API_TOKEN="***" node a.js --token ***']],
  [
    ["-y", "@scope/pkg@1", "http://localhost:3000/mcp"],
    ["-y", "@scope/pkg@1", "http://localhost:3000/mcp"],
  ],
])("masks %j", (args, masked) => expect(maskArguments(args)).toEqual(masked));
