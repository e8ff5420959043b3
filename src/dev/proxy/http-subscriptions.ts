import type { Message } from "../../protocol/json-rpc.ts";
import type { Exchange, Upstream } from "./http-exchange.ts";

/** The requests that set up a session of a client before 2026-07-28. */
interface SessionRequests {
  /** Tells a server that it will see every subscription of the session. */
  initialized?: Exchange;
  /** The accepted `resources/subscribe` requests, by URI. */
  subscriptions: Map<string, Exchange>;
}

/**
 * Moves the notification streams and subscriptions of HTTP clients to each new server. A session
 * whose subscriptions cannot be moved expires, so that its client gets 404 and starts a new one.
 */
export class HttpSubscriptions {
  readonly #streams = new Set<Exchange>();
  readonly #sessions = new Map<string | undefined, SessionRequests>();
  readonly #expiredSessionIds = new Set<string | undefined>();

  isExpired({ sessionId }: Exchange): boolean {
    return this.#expiredSessionIds.has(sessionId);
  }

  addStream(stream: Exchange, upstream: Upstream): Promise<void> {
    this.#streams.add(stream);
    if (stream.response.closed) this.#streams.delete(stream);
    stream.response.on("close", () => this.#streams.delete(stream));
    return stream.relayStream(upstream);
  }

  /** Records the effect of a request that the server has responded to. */
  recordResponse(exchange: Exchange, response: Message | undefined): void {
    const { sessionId, message: { method, params } = {} } = exchange;
    if (!sessionId || !exchange.response.headersSent || exchange.response.statusCode >= 300) return;
    const session = this.#sessions.getOrInsert(sessionId, { subscriptions: new Map() });
    if (exchange.request.method === "DELETE") this.#sessions.delete(sessionId);
    if (method === "notifications/initialized") session.initialized = exchange;
    if (!response?.result) return;
    if (method === "resources/subscribe") session.subscriptions.set(String(params?.uri), exchange);
    if (method === "resources/unsubscribe") session.subscriptions.delete(String(params?.uri));
  }

  /** Resolves when `upstream` has every subscription, so that no call's update is missed. */
  async restore(upstream: Upstream): Promise<void> {
    const streamSessionIds = new Set(this.#streams.values().map(({ sessionId }) => sessionId));
    await Promise.all(
      this.#sessions.entries().map(async ([sessionId, session]) => {
        if (streamSessionIds.has(sessionId) && (await replaySession(session, upstream))) return;
        this.#sessions.delete(sessionId);
        if (session.subscriptions.size > 0) this.#expiredSessionIds.add(sessionId);
      }),
    );
    await Promise.all(
      this.#streams.values().map((stream) => {
        if (this.isExpired(stream)) return void stream.response.end();
        const uris = this.#sessions.get(stream.sessionId)?.subscriptions.keys() ?? [];
        return stream.relayStream(upstream, [...uris]);
      }),
    );
  }
}

/** Resolves with whether the server accepted every subscription. */
async function replaySession(session: SessionRequests, upstream: Upstream): Promise<boolean> {
  await session.initialized?.replay(upstream);
  const requests = session.subscriptions.values();
  const responses = await Promise.all(requests.map((request) => request.replay(upstream)));
  return responses.every((response) => response?.result);
}
