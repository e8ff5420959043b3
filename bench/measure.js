import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

export function measureTime(action) {
  const start = performance.now();
  action();
  return performance.now() - start;
}

/** The median of each contender's figures. They take turns, so that drift hits them alike. */
export async function measureMedians(rounds, contenders) {
  const figures = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of contenders.entries()) figures[index].push(await measure());
  }
  return figures.map((list) => list.sort((a, b) => a - b)[Math.floor(rounds / 2)]);
}

/** Linux only. `field` is VmHWM for the peak, or VmRSS for the present. */
export function readMemoryMegabytes(pid, field = "VmHWM") {
  return (
    (Number(
      new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1],
    ) *
      1024) /
    1e6
  );
}

/** Starts a stdio server and lists its tools, then makes `call` if there is one. */
export async function serve(script, { env = {}, call } = {}) {
  const start = performance.now();
  const child = spawn(process.execPath, [script], { env, stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (message) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = async (method, params) => {
    send({ id: method, method, params });
    const { result, error } = JSON.parse((await lines.next()).value);
    if (error || result.isError) throw new Error(`${script}: ${JSON.stringify(error ?? result)}`);
  };
  await request("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  send({ method: "notifications/initialized" });
  await request("tools/list", {});
  const ms = performance.now() - start;
  if (call) await request("tools/call", call);
  const peak = readMemoryMegabytes(child.pid);
  // Node saves its compile cache only when it ends by itself.
  if (env.NODE_COMPILE_CACHE) child.stdin.end();
  else child.kill();
  await once(child, "exit");
  return { ms, peak };
}

export const createStartTimer = (script, options) => async () => (await serve(script, options)).ms;
