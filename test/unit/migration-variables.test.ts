import { expect, test } from "vitest";
import { renameAssignments } from "../../src/migrations/0.3.0/api-variables.ts";

const rename = { names: ["API_TOKEN", "API_HEADERS"], prefix: "SHOP_" };

// In each case, @ marks where the prefix is inserted.
test.each([
  "@API_TOKEN=a",
  "\uFEFF@API_TOKEN=a\r\n\r\n@API_HEADERS={}\r\n",
  "A=1\r@API_TOKEN=a\r",
  "\texport  @API_TOKEN = 'a' # API_TOKEN=b\n",
  "@API_TOKEN: a\n",
  "@API_TOKEN=\n@API_TOKEN=$&\n",
  "# API_TOKEN=a\nMY_API_TOKEN=b\nAPI_TOKEN_2=c\napi_token=d\nA=API_TOKEN=e\n",
  'A="one\nAPI_TOKEN=a\n\\"\nAPI_TOKEN=b"\n@API_TOKEN=c\n',
  "A='one\r\nAPI_TOKEN=a' # note\r\nB=`\nAPI_TOKEN=b\n`\n@API_HEADERS='{\n}'",
  "# it's\nA=it's\n@API_TOKEN=a\nB=it's\n",
  'A="unclosed\n@API_TOKEN="a"\n',
  'A=\n@API_TOKEN="a"\n',
])("only assigned names change in %j", (marked) => {
  expect(renameAssignments(marked.replaceAll("@", ""), rename).text).toBe(
    marked.replaceAll("@", "SHOP_"),
  );
});

test("a name whose prefixed name is assigned too is reported and not renamed", () => {
  const text = "SHOP_API_TOKEN=new\nAPI_TOKEN=old\n";
  expect(renameAssignments(text, rename)).toEqual({ text, renamed: [], duplicates: ["API_TOKEN"] });
});
