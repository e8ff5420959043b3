import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { delay, startFakeLauncher } from "../support/fake-launcher.ts";
import { createTempDirectory } from "../support/host.ts";

vi.mock("node:timers/promises", () => import("../support/global-timers.ts"));

const durationMs = fc.constantFrom(0, 1, 5, 30, 250, 1500);
const action = fc.oneof(
  fc.record({
    kind: fc.constant("save"),
    source: fc.record({
      buildMs: durationMs,
      loadMs: durationMs,
      exitMs: durationMs,
      isInvalid: fc.constantFrom(false, false, false, true),
    }),
    isEventLost: fc.boolean(),
  }),
  fc.record({ kind: fc.constant("call"), callMs: fc.oneof(durationMs, fc.constant(12_000)) }),
  fc.record({ kind: fc.constant("cancel") }),
  fc.record({ kind: fc.constant("wait"), waitMs: durationMs }),
);

test.each(["in each call", "at exit"])(
  "under any order of saves and calls, no acknowledged write is lost by a server that writes %s",
  async (writeTime) => {
    const root = createTempDirectory();
    let acknowledgedCount = 0;
    const checkActions = async (actions) => {
      let storedItems = [];
      const launcher = startFakeLauncher(root, async (source, subprocess) => {
        const items = [...storedItems];
        const store = () => {
          if (!subprocess.hasExited) storedItems = [...items];
        };
        await delay(source.loadMs);
        return {
          async handleRequest({ id, method, params }) {
            if (method !== "tools/call") return;
            await delay(params.callMs);
            items.push(id);
            if (writeTime === "in each call") store();
            return { version: source.version ?? 0 };
          },
          onExit: () => delay(source.exitMs).then(() => writeTime === "at exit" && store()),
        };
      });
      const calls = [];
      let version = 0;
      for (const { kind, source, isEventLost, callMs, waitMs } of actions) {
        if (kind === "save") launcher.save({ ...source, version: ++version }, { isEventLost });
        if (kind === "call") calls.push({ id: launcher.callTool("add", { callMs }), version });
        if (kind === "cancel" && calls.length > 0 && !launcher.getResult(calls.at(-1).id))
          launcher.send({
            method: "notifications/cancelled",
            params: { requestId: calls.pop().id },
          });
        await launcher.advanceTime(waitMs ?? 0);
      }
      for (let second = 0; calls.some(({ id }) => !launcher.getResult(id)); second++) {
        expect(second, "every call gets a response").toBeLessThan(120);
        await launcher.advanceTime(1000);
      }
      launcher.close();
      await launcher.advanceTime(4000);
      vi.clearAllTimers();
      for (const call of calls) {
        const result = launcher.getResult(call.id);
        if (result.isError) {
          expect(result.content[0].text).toMatch(/does not build|was not run/);
          expect(storedItems).not.toContain(call.id);
          continue;
        }
        acknowledgedCount++;
        expect(storedItems).toContain(call.id);
        expect(result.version).toBeGreaterThanOrEqual(call.version);
      }
    };
    const actions = fc.array(action, { minLength: 5, maxLength: 25, size: "max" });
    await fc.assert(fc.asyncProperty(actions, checkActions), { seed: 23, numRuns: 100 });
    expect(acknowledgedCount).toBeGreaterThan(100);
  },
);

/** A started server whose tools `slow`, `block` and `ask` do not complete by themselves. */
async function startServer() {
  const events = [];
  const slowCall = Promise.withResolvers();
  const loadServer = ({ version }, subprocess) => {
    events.push(`load ${version}`);
    return {
      async handleRequest({ method, params }) {
        events.push(`${method} ${params?.uri ?? params?.level ?? version}`);
        if (params?.name === "block") subprocess.isBlocked = true;
        if (["slow", "block"].includes(params?.name)) await slowCall.promise;
        if (params?.name === "ask" && !params.requestState) return { requestState: "state" };
        return { version };
      },
      onExit: () => events.push(`exit ${version}`),
    };
  };
  const launcher = startFakeLauncher(createTempDirectory(), loadServer, { version: 1 });
  await launcher.advanceTime(100);
  const startCall = async (name, params) => {
    const id = launcher.callTool(name, params);
    await launcher.advanceTime(1);
    return id;
  };
  return { ...launcher, events, startCall, finishSlowCall: slowCall.resolve };
}

test("the build overlaps the drain, and the new code loads after the old process has exited", async () => {
  const launcher = await startServer();
  const id = await launcher.startCall("slow");
  launcher.save({ version: 2 });
  await launcher.advanceTime(60_000);
  expect(launcher.builder.build).toHaveBeenCalledTimes(2);
  launcher.finishSlowCall();
  await launcher.advanceTime(1);
  expect(launcher.getResult(id)).toEqual({ version: 1 });
  const lifecycle = launcher.events.filter((event) => /^(load|exit)/.test(event));
  expect(lifecycle).toEqual(["load 1", "exit 1", "load 2"]);
});

test("an idle process exits while the build runs", async () => {
  const launcher = await startServer();
  launcher.save({ version: 2, buildMs: 500 });
  await launcher.advanceTime(10);
  expect(launcher.events.at(-1)).toBe("exit 1");
});

test("each call that has waited 10 s gets an error that names the blocking call", async () => {
  const launcher = await startServer();
  await launcher.startCall("slow");
  launcher.save({ version: 2 });
  const ids = [await launcher.startCall("first"), await launcher.startCall("second")];
  await launcher.advanceTime(9900);
  expect(ids.map(launcher.getResult)).toEqual([undefined, undefined]);
  await launcher.advanceTime(400);
  const content = [{ text: expect.stringMatching(/not run.*10 s.*tools\/call slow/) }];
  expect(ids.map(launcher.getResult)).toMatchObject(Array(2).fill({ isError: true, content }));
  const laterId = await launcher.startCall("third");
  launcher.finishSlowCall();
  await launcher.advanceTime(100);
  expect(launcher.getResult(laterId)).toEqual({ version: 2 });
});

test("a process that responds to no ping is killed in time for the waiting call", async () => {
  const launcher = await startServer();
  const blockedId = await launcher.startCall("block");
  launcher.save({ version: 2 });
  const waitingId = await launcher.startCall("hello");
  await launcher.advanceTime(9000);
  expect(launcher.getResult(blockedId).content[0].text).toContain("event loop was blocked for 8 s");
  expect(launcher.getResult(waitingId)).toEqual({ version: 2 });
});

test("a call that requested input continues on the old code, ahead of the waiting calls", async () => {
  const launcher = await startServer();
  await launcher.startCall("ask");
  launcher.save({ version: 2 });
  const waitingId = await launcher.startCall("hello");
  await launcher.advanceTime(1000);
  const continuedId = await launcher.startCall("ask", { requestState: "state" });
  await launcher.advanceTime(100);
  expect([continuedId, waitingId].map(launcher.getResult)).toEqual([
    { version: 1 },
    { version: 2 },
  ]);
});

test("an abandoned request for input delays a reload by one minute", async () => {
  const launcher = await startServer();
  await launcher.startCall("ask");
  launcher.save({ version: 2 });
  const waitingId = await launcher.startCall("hello");
  await launcher.advanceTime(59_000);
  expect(launcher.getResult(waitingId).content[0].text).toContain("ask (awaiting user input)");
  expect(launcher.events).not.toContain("load 2");
  await launcher.advanceTime(2000);
  expect(launcher.events).toContain("load 2");
});

test("closing runs the exit handlers, even while a call is active", async () => {
  const launcher = await startServer();
  await launcher.startCall("slow");
  await launcher.close();
  expect(launcher.events.at(-1)).toBe("exit 1");
});

test("a new process gets the handshake, log level and subscriptions before its first call", async () => {
  const launcher = await startServer();
  launcher.sendRequest("logging/setLevel", { level: "debug" });
  launcher.sendRequest("resources/subscribe", { uri: "note://1" });
  launcher.sendRequest("resources/subscribe", { uri: "note://2" });
  launcher.sendRequest("resources/unsubscribe", { uri: "note://1" });
  await launcher.advanceTime(1);
  launcher.save({ version: 2 });
  launcher.callTool("hello");
  await launcher.advanceTime(20);
  expect(launcher.events.slice(launcher.events.indexOf("load 2") + 1)).toEqual([
    "initialize 2",
    "notifications/initialized 2",
    "logging/setLevel debug",
    "resources/subscribe note://2",
    "tools/call 2",
  ]);
});
