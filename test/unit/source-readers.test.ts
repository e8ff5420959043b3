import { join, resolve } from "node:path";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { explainZodType } from "../../src/doctor/checks/zod-types.ts";
import { isServer, loadProject } from "../../src/project/project.ts";
import { parseSettings } from "../../src/project/settings.ts";
import {
  findImporters,
  importsPackage,
  listExports,
  listImports,
} from "../../src/project/source/imports.ts";
import { hasIdentifier, hasStringLiteral, parseCode } from "../../src/project/source/parse.ts";
import { findRegisteredNames, findServerFile, usesClass } from "../../src/project/source/server.ts";
import { createFakeHost } from "../support/host.ts";

const CODE = [
  'import { McpServer } from "sdk";',
  "export function createServer() { return new McpServer(); }",
  'server.registerTool("ping", {}, handler);',
  'setting("PORT", z.string());',
  "class Custom extends Server {}",
].join("\n");

const readAll = (source) => ({
  imports: listImports(source).map(({ specifier }) => specifier),
  exports: listExports(source),
  tools: findRegisteredNames("tool", source),
  settings: parseSettings(source).map(({ name }) => name),
  serverFile: findServerFile(new Map([["server.ts", source]])),
  matches: [
    importsPackage([source], "sdk"),
    usesClass(source, "Server"),
    hasIdentifier(source, "handler"),
    hasStringLiteral(source, "ping"),
  ],
});

test.each([
  ["plain code", CODE],
  ["a BOM and CRLF", `\uFEFF${CODE.replaceAll("\n", "\r\n")}`],
  ["comments between tokens", CODE.replaceAll("(", " /* ) */ (\n\t")],
  ["a syntax error in another statement", CODE.replace("\n", "\nconst broken = (;\n")],
  ["CommonJS that returns at the top level", `${CODE}\nreturn;`],
])("the readers accept %s", (_, source) => {
  expect(readAll(source)).toEqual({
    imports: ["sdk"],
    exports: ["createServer"],
    tools: ["ping"],
    settings: ["PORT"],
    serverFile: "server.ts",
    matches: [true, true, true, true],
  });
});

test.each([
  ["a block comment", `/*\n${CODE}\n*/`],
  ["trailing comments", CODE.replace(/^/gm, "run(); // ")],
  ["a template literal", `const text = \`\n${CODE}\n\`;`],
  ["a string", `const text = '${CODE.replaceAll("\n", " ")}';`],
])("the readers ignore code in %s", (_, source) => {
  expect(readAll(source)).toEqual({
    imports: [],
    exports: [],
    tools: [],
    settings: [],
    serverFile: undefined,
    matches: [false, false, false, false],
  });
});

test.each([
  'import "a";',
  'export * from "a";',
  'export { b } from "a";',
  "await import(`a`);",
  'const a = require("a");',
  'import a = require("a");',
  'vi.mock("a");',
  'type A = typeof import("a");',
])("%s imports the package", (source) => expect(importsPackage([source], "a")).toBe(true));

test("lists every form of named export", () => {
  const source =
    "export const a = 1, b = 2; export class C {} export type D = 1; export { a as e }; export default function f() {}";
  expect(listExports(source)).toEqual(["a", "b", "C", "D", "e"]);
});

test("finds the importers of an index module, also from its own directory", () => {
  const root = resolve("/app");
  const code = new Map([
    [join(root, "a.ts"), 'import "./tools";'],
    [join(root, "tools/b.ts"), 'import "./index.js";'],
    [join(root, "c.ts"), 'import "./tools/b.js";'],
  ]);
  expect(findImporters(code, join(root, "tools/index.ts"))).toEqual([...code.keys()].slice(0, 2));
});

test("the server file constructs the class, and does not only import it under an alias", () => {
  const alias = 'import { McpServer as Mcp } from "sdk";';
  const sources = new Map([
    ["tool.ts", alias],
    ["server.ts", `${alias} new Mcp();`],
  ]);
  expect(findServerFile(sources)).toBe("server.ts");
});

test.each([
  ['import "@modelcontextprotocol/server";', true],
  ['const { a } = require("@modelcontextprotocol/sdk/server/mcp.js");', true],
  ['// import "@modelcontextprotocol/server";', false],
  [`const text = 'import "@modelcontextprotocol/server"';`, false],
  ['type Sdk = typeof import("@modelcontextprotocol/server");', false],
])("%s makes a project a server: %s", (source, expected) => {
  const { cwd } = createFakeHost();
  fs.outputFileSync(join(cwd, "src/index.ts"), source);
  expect(isServer(loadProject(cwd))).toBe(expected);
});

test("doctor locates an unsupported Zod type in code only", () => {
  const { cwd } = createFakeHost();
  const script = join(cwd, "server.mjs");
  const lines = [
    'server.registerTool("valid", { a: z.iso.date(), b: z.string().date() }); // z.date()',
    'server.registerTool("invalid", { description: "z.date()",',
    "  at: z.coerce.date() });",
  ];
  fs.outputFileSync(script, lines.join("\n"));
  const serverConfig = { kind: "local", command: "node", args: [script], env: {} };
  const finding = explainZodType(
    { serverConfig, cwd },
    "Date cannot be represented in JSON Schema",
  );
  expect(finding.evidence).toBe(`invalid, at ${script}:3`);
});

test("a source text is parsed once", () => {
  expect(parseCode(CODE).program).toBe(parseCode(CODE).program);
});

test.each([
  [
    'setting("A", z.string().describe("It \\"is\\" (x"))',
    { description: 'It "is" (x', required: true },
  ],
  ["\uFEFFsetting(\r\n\t'A',\r\n\tz.url().default('http://a'),\r\n)", { required: false }],
  ['setting("A", z.string().describe("see .optional() // or not"))', { required: true }],
  ['setting("A", z.string() /* .optional() */); other.optional()', { required: true }],
  [
    'setting("A", z.string().optional().meta({ description: "D", secret: true }))',
    { description: "D", secret: true, required: false },
  ],
  ['// setting("B", z.string())\nsetting(name); setting("A")', { required: false }],
  ['setting("A", schemaFromElsewhere)', { required: false }],
])("%j declares one setting", (source, expected) => {
  expect(parseSettings(source)).toMatchObject([{ name: "A", ...expected }]);
});
