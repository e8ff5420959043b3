import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, relative } from "node:path";
import { parse } from "jsonc-parser";
import { onTestFinished } from "vitest";
import { getInstalledPath } from "./isolation.ts";

const WORKERD = createRequire(getInstalledPath("wrangler/package.json"))("workerd").default;
let count = 0;

/** Runs a project's built worker on Cloudflare's runtime. It can reach nothing but loopback. */
export async function startWorker(sandbox, project, settings = {}) {
  const wrangler = parse(sandbox.read(`${project}/wrangler.jsonc`));
  const config = sandbox.resolvePath(`workerd-${count++}.capnp`);
  const text = JSON.stringify;
  const bindings = Object.entries(settings).map(
    ([name, value]) => `(name = ${text(name)}, text = ${text(value)})`,
  );
  const main = relative(dirname(config), sandbox.resolvePath(`${project}/${wrangler.main}`));
  sandbox.write(
    config,
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [(name = "worker.js", esModule = embed ${text(main)})],
          compatibilityDate = ${text(wrangler.compatibility_date)},
          compatibilityFlags = ${text(wrangler.compatibility_flags)},
          bindings = [${bindings}])),
        (name = "internet", network = (allow = ["127.0.0.0/8"]))],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`,
  );
  const child = sandbox.run(WORKERD, ["serve", config, "--control-fd=3", "--verbose"], {
    stdin: undefined,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  child.all.on("data", (chunk) => (log += chunk));
  const [line] = await Promise.race([
    once(child.stdio[3], "data"),
    child.then(({ all }) => Promise.reject(new Error(all))),
  ]);
  return { url: `http://127.0.0.1:${JSON.parse(line).port}/mcp`, log: () => log };
}
