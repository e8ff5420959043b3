import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { McpServer } from "@modelcontextprotocol/server";
import fs from "fs-extra";
import { afterAll, onTestFinished, vi } from "vitest";
import { prefixCredentials } from "../../src/addons/openapi/variables.ts";
import { convertDocument } from "./convert.ts";

const TEMPLATES = ["addons/openapi", "shared/limits", "shared/settings", "shared/start"];
const checkout = join(import.meta.dirname, "../..");
const root = join(fs.realpathSync(tmpdir()), `api-${crypto.randomUUID()}`);
afterAll(() => fs.removeSync(root));

/**
 * Returns an importer of new instances of the runtime, with these exports for its generated files.
 * All tests of a file share one copy of the sources, which is transformed only once.
 */
function resetRuntime(exportsByFile) {
  if (!fs.existsSync(root)) {
    for (const directory of TEMPLATES)
      fs.copySync(join(checkout, "templates", directory, "src"), join(root, "src"));
    fs.symlinkSync(join(checkout, "node_modules"), join(root, "node_modules"), "junction");
  }
  vi.resetModules();
  for (const [file, exports] of Object.entries(exportsByFile)) {
    const path = join(root, "src/openapi", file);
    fs.ensureFileSync(path);
    vi.doMock(path, () => JSON.parse(JSON.stringify(exports)));
  }
  return (path) => import(join(root, "src", path));
}

export const createJsonResponse = (value, headers = {}, status = 200) =>
  new Response(typeof value === "string" ? value : JSON.stringify(value), {
    status,
    headers: { "content-type": "application/json", ...headers },
  });

/**
 * The generated runtime in this process, with a client connected and `fetch` replaced.
 * `settings` is merged into settings.json. Variable names have no prefix unless it sets one.
 */
export async function startApiServer(description, options = {}) {
  const { overrides = {}, env = {}, settings = {}, ...selection } = options;
  const { variablePrefix = "" } = settings;
  const { operations, mode } = await convertDocument(description, selection);
  const hasWrites = operations.some(({ method }) => method !== "GET");
  const defaults = { title: "Test", mode, hasWrites, variablePrefix, variables: [] };
  const load = resetRuntime({
    "operations.json": { default: { operations: prefixCredentials(operations, variablePrefix) } },
    "settings.json": { default: { ...defaults, ...settings } },
    "overrides.ts": { overrides },
  });

  const api = { requests: [], answer: () => createJsonResponse({}) };
  vi.stubGlobal("fetch", async (url, init) => {
    const request = new Request(url, init);
    const sent = {
      url: new URL(url),
      headers: Object.fromEntries(request.headers),
      body: await request.text(),
    };
    api.requests.push(sent);
    return api.answer(sent);
  });
  vi.stubEnv(`${variablePrefix}API_BASE_URL`, "https://api.test");
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);

  const server = new McpServer({ name: "test", version: "1" });
  (await load("openapi/runtime/tools.ts")).registerApiTool(server);
  const client = new Client({ name: "test", version: "1" });
  const [clientSide, serverSide] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(serverSide), client.connect(clientSide)]);
  onTestFinished(async () => {
    await client.close();
    vi.unstubAllEnvs().unstubAllGlobals();
  });

  async function call(name, input = {}) {
    const before = api.requests.length;
    const { content, isError } = await client.callTool({ name, arguments: input });
    const [text, ...notes] = content.map((part) => part.text);
    return { text, notes: notes.join("\n"), isError, sent: api.requests.slice(before).at(-1) };
  }
  const { callApi } = await load("openapi/runtime/call.ts");
  return Object.assign(api, { client, call, callApi });
}

/** Parses the follow-up calls in a result's `notes`, each as its purpose, tool and arguments. */
export function parseHints(notes) {
  return [
    ...notes.matchAll(/(For the rest|For the next page|To read it), call (\S+) with (\{.*\})\]$/gm),
  ].map(([, purpose, tool, input]) => ({ purpose, tool, input: JSON.parse(input) }));
}

/** Makes a call, then every call that the hints specify. */
export async function readAllPages(call, tool, input) {
  const results = [await call(tool, input)];
  for (;;) {
    const next = parseHints(results.at(-1).notes).filter(({ purpose }) => purpose !== "To read it");
    if (next.length === 0) return results;
    if (next.length > 1)
      throw new Error(`Expected at most one continuation hint, but got: ${results.at(-1).notes}`);
    results.push(await call(next[0].tool, next[0].input));
  }
}
