import { setImmediate as nextTurn } from "node:timers/promises";
import type { Progress, ServerContext } from "@modelcontextprotocol/server";

/** Sends a progress notification. Throws if the call was cancelled, which ends the work. */
export async function reportProgress({ mcpReq }: ServerContext, progress: Progress): Promise<void> {
  // Yields to the event loop, so that a synchronous loop receives a cancellation.
  await nextTurn();
  mcpReq.signal.throwIfAborted();
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return;
  await mcpReq.notify({ method: "notifications/progress", params: { progressToken, ...progress } });
}
