// Prints the peak memory of one call, as a multiple of its response's size.
// Arguments: the directory of the runtime's sources, the repeated array item, and the size in bytes.
import { registerHooks } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [directory, item, size] = process.argv.slice(2);
registerHooks({
  resolve: (specifier, context, nextResolve) =>
    nextResolve(
      context.parentURL.includes("node_modules")
        ? specifier
        : specifier.replace(/^(\..*)\.js$/, "$1.ts"),
      context,
    ),
});
const { runCall } = await import(pathToFileURL(join(directory, "result.ts")));
const operation = {
  name: "list",
  method: "GET",
  path: "/",
  server: "https://api.test",
  security: [],
  parameters: [],
  schema: {},
  override: {},
  forbiddenPaths: [],
};

async function callWith(body) {
  globalThis.fetch = async () =>
    new Response(ReadableStream.from([body]), { headers: { "content-type": "application/json" } });
  const call = { operation, input: {}, tool: "list", toToolArguments: () => ({}), _fields: ["id"] };
  const { content } = await runCall(call, { mcpReq: { signal: new AbortController().signal } });
  return content.map(({ text }) => text).join("\n");
}

await callWith(Buffer.from("[]"));
const body = Buffer.alloc(Number(size), `,${item}`);
body.write("[");
const complete = body.subarray(0, body.write("]", body.lastIndexOf(",")) + body.lastIndexOf("]"));
const baseline = process.memoryUsage.rss();
const text = await callWith(complete);
const ratio = (process.resourceUsage().maxRSS * 1024 - baseline) / complete.length;
console.log(JSON.stringify({ ratio, range: /items 1 to \d+ of \d+/.exec(text)?.[0] }));
