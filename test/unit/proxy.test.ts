import dns from "node:dns";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";

/** Returns the port of a server that responds with `name`, directly or as a proxy. */
async function startServer(name, address) {
  const server = http.createServer(({ url }, response) => {
    const location = new URL(url, "http://base").searchParams.get("redirect");
    response.writeHead(location ? 302 : 200, location ? { location } : {}).end(name);
  });
  server.on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
  await once(server.listen(0, address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Configures a proxy at `proxyHost`. Every host name resolves to this test's own servers. */
async function startProxy(proxyHost, env = {}) {
  const port = await startServer("proxy", "127.0.0.1");
  const { lookup } = dns;
  vi.spyOn(dns, "lookup").mockImplementation((_host, ...args) => lookup("127.0.0.1", ...args));
  const setProxy = vi.spyOn(http, "setGlobalProxyFromEnv");
  onTestFinished(() => {
    for (const { value: restore } of setProxy.mock.results.toReversed()) restore();
    vi.restoreAllMocks();
  });
  vi.resetModules();
  const { configureProxy } = await import("../../templates/shared/settings/src/lib/proxy.ts");
  configureProxy({ HTTP_PROXY: `${proxyHost}:${port}`, https_proxy: " ", ...env });
}

/** Returns the name of the server that responds to `fetch`, and to `http.get`. */
async function getResponders(url) {
  const [response] = await once(http.get(url), "response");
  return [await (await fetch(url)).text(), await text(response)];
}

test.each([
  ["proxy.test", {}, "api.test", "proxy"],
  ["proxy.test", {}, "127.0.0.1.test", "proxy"],
  ["proxy.test", {}, "127.0.0.1", "origin"],
  ["proxy.test", {}, "localhost", "origin"],
  ["proxy.test", {}, "app.localhost", "origin"],
  ["proxy.test", { NO_PROXY: ".corp.test" }, "api.corp.test", "origin"],
  ["proxy.test", { no_proxy: "*" }, "api.test", "origin"],
  ["http://localhost", {}, "127.0.0.1", "proxy"],
])("with the proxy %s and %j, %s reaches the %s", async (proxyHost, env, host, expected) => {
  const port = await startServer("origin", "127.0.0.1");
  await startProxy(proxyHost, env);
  expect(await getResponders(`http://${host}:${port}/`)).toEqual([expected, expected]);
});
