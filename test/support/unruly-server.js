// An MCP server that misbehaves as the variable FAULT says. With PORT_FILE set, it serves HTTP.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

const { FAULT: fault, PORT_FILE: portFile, QUOTED: quoted = "[]" } = process.env;
const NUMBERS = "[9007199254740993,0.12345678901234567890123,1e400,-0,1.50]";
const ESCAPES = "a\x1b[2J\x1b]0;title\x07\x9b31m\u202eb";
const deep = `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`;

/** The values of QUOTED, in each encoding that programs print values in. */
const gossip = JSON.parse(quoted)
  .flatMap((secret) => [
    secret,
    JSON.stringify({ got: secret }),
    encodeURIComponent(secret),
    Buffer.from(`me:${secret}`).toString("base64"),
    // Places a value at the offset where a finding's evidence is truncated.
    ...[190, 290, 490, 590].map((width) => ".".repeat(width) + secret),
  ])
  .join("\n");

function answer({ id, method, params }) {
  const result = (json) => `{"jsonrpc":"2.0","id":${id},"result":${json}}`;
  const error = (message) =>
    JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32000, message, data: message } });
  if (method === "initialize") {
    const { protocolVersion } = params;
    const serverInfo = { name: "unruly", version: "1" };
    return result(JSON.stringify({ protocolVersion, capabilities: { tools: {} }, serverInfo }));
  }
  if (method === "tools/list") {
    if (fault === "list-error") return error(gossip + ESCAPES);
    const property = fault === "deep-schema" ? deep : `{"enum":${NUMBERS}}`;
    const schema = `{"type":"object","properties":{"n":${property}}}`;
    const names = ["go", ...(fault === "names" ? [ESCAPES, ...JSON.parse(quoted)] : [])];
    const tools = names
      .map((name) => JSON.stringify(name))
      .map((name) => `{"name":${name},"description":${name},"inputSchema":${schema}}`);
    return result(`{"tools":[${tools}]}`);
  }
  if (method !== "tools/call" || fault === "rpc-error") return error(gossip + ESCAPES);
  if (fault === "tool-error" || fault === "text") {
    const progress = { ...params._meta, progress: 1, message: gossip };
    console.log(
      JSON.stringify({ jsonrpc: "2.0", method: "notifications/progress", params: progress }),
    );
    const content = [{ type: "text", text: gossip + ESCAPES }];
    return result(JSON.stringify({ content, isError: fault === "tool-error" }));
  }
  const value = fault === "deep-result" ? deep : NUMBERS;
  return result(`{"content":[],"structuredContent":{"n":${value}}}`);
}

function flood(stream, piece) {
  const chunk = piece.repeat(2 ** 16);
  stream.on("error", () => {});
  const write = () => stream.write(chunk, (error) => error || setImmediate(write));
  write();
}

if (portFile) {
  let events;
  const server = createServer(async (request, response) => {
    const type = request.url === "/json" ? "application/json" : "text/event-stream";
    if (request.method === "GET" && request.url === "/old") {
      events = response.writeHead(200, { "content-type": type });
      return events.write("event: endpoint\ndata: /messages\n\n");
    }
    if (request.method !== "POST" || request.url === "/old") return response.writeHead(405).end();
    const message = JSON.parse(Buffer.concat(await request.toArray()));
    if (message.id === undefined) return response.writeHead(202).end();
    const isOld = request.url === "/messages";
    if (isOld) response.writeHead(202).end();
    const stream = isOld ? events : response.writeHead(200, { "content-type": type });
    if (fault === "flood" && message.method === "tools/list") return flood(stream, "data: x");
    stream.write(request.url === "/json" ? answer(message) : `data: ${answer(message)}\n\n`);
    if (!isOld) stream.end();
  });
  server.listen(0, "127.0.0.1", () => writeFileSync(portFile, String(server.address().port)));
} else {
  if (gossip) console.error(gossip);
  if (fault === "long-log") console.error("x://a:b,".repeat(20_000));
  if (fault === "noise") console.log(gossip);
  if (fault === "crash" || fault === "long-log") process.exitCode = 1;
  else if (fault === "flood") flood(process.stdout, "x");
  else if (fault === "line-flood") flood(process.stdout, "x\n");
  else {
    if (fault === "log-flood") flood(process.stderr, "x");
    for await (const line of createInterface({ input: process.stdin })) {
      const message = JSON.parse(line);
      if (message.id !== undefined) console.log(answer(message));
    }
    process.exit();
  }
}
