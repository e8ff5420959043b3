import { isDeepStrictEqual } from "node:util";
import { INTERNAL_ERROR, type Message, type Request } from "../../protocol/json-rpc.ts";
import { getObjectAt, type JsonObject, omitKeys } from "../../util/json.ts";
import type { ServerProcess } from "../reload/server-process.ts";
import {
  ACKNOWLEDGED,
  createListenNotifications,
  createNotifications,
  getClientName,
  isModern,
  META_KEYS,
} from "./messages.ts";

/** What a stdio client has set up, which is replayed to each new server process. */
export class SessionState {
  clientName = "a client";
  handshake?: { method: string; params: JsonObject };
  /** The latest process's response to `handshake`. */
  handshakeResponse?: Message;
  /** Resolves at the client's first request, which determines its protocol revision. */
  readonly opened = Promise.withResolvers<void>();
  readonly listenRequests = new Map<unknown, Request>();
  readonly #subscribedUris = new Set<string>();
  #logLevel?: JsonObject;

  /**
   * Returns whether `request` replaces a different handshake, which requires a new process. A client
   * may abandon `server/discover` and send `initialize` on the same pipe.
   */
  open(request: Request): boolean {
    const { method, params = {} } = request;
    const previous = this.handshake;
    if (method !== "initialize" && isModern(request)) {
      const meta = getObjectAt(params, ["_meta"]);
      const keys = [META_KEYS.revision, META_KEYS.capabilities, META_KEYS.client];
      const _meta = Object.fromEntries(keys.map((key) => [key, meta[key]]));
      this.handshake = { method: "server/discover", params: { _meta } };
    } else
      this.handshake = isHandshake(request) ? { method, params } : { method: "ping", params: {} };
    this.clientName = getClientName(request) ?? this.clientName;
    this.opened.resolve();
    const isReplaced = previous !== undefined && !isDeepStrictEqual(previous, this.handshake);
    if (isReplaced) this.handshakeResponse = undefined;
    return isReplaced;
  }

  /** Records a successful request, if it changes the session. */
  recordRequest({ method, params = {} }: Request): void {
    if (method === "logging/setLevel") this.#logLevel = params;
    if (method === "resources/subscribe") this.#subscribedUris.add(String(params.uri));
    if (method === "resources/unsubscribe") this.#subscribedUris.delete(String(params.uri));
  }

  async replayHandshake(child: ServerProcess): Promise<void> {
    const { method, params } = this.handshake ?? { method: "ping" };
    const response = await child.sendRequest(method, params);
    if (response.error?.code === INTERNAL_ERROR) throw new Error(await child.diagnoseFailure());
    this.handshakeResponse = response;
    if (method === "initialize") child.send({ method: "notifications/initialized" });
    if (this.#logLevel) child.sendRequest("logging/setLevel", this.#logLevel);
    for (const listen of this.listenRequests.values()) child.send(listen);
    const uris = [...this.#subscribedUris];
    await Promise.all(uris.map((uri) => child.sendRequest("resources/subscribe", { uri })));
  }

  /** The launcher sends list changes itself, so it acknowledges those for any server. */
  createAcknowledgment({ id, params }: Request): Message {
    const resources = getObjectAt(this.handshakeResponse?.result, ["capabilities", "resources"]);
    const canSubscribe = resources.subscribe || !this.handshakeResponse;
    const filter = getObjectAt(params, ["notifications"]);
    const notifications = omitKeys(filter, canSubscribe ? [] : ["resourceSubscriptions"]);
    const _meta = { [META_KEYS.subscription]: id };
    return { method: ACKNOWLEDGED, params: { notifications, _meta } };
  }

  /** With `includesResources`, every subscribed resource is reported as updated. */
  createNotifications(kinds: string[], includesResources: boolean): Message[] {
    const isLegacy = this.handshake?.method === "initialize";
    return [
      ...createNotifications(isLegacy ? kinds : [], includesResources ? this.#subscribedUris : []),
      ...this.listenRequests
        .values()
        .flatMap((listen) => createListenNotifications(listen, kinds, includesResources)),
    ];
  }
}

export function isHandshake({ method }: Message): boolean {
  return method === "initialize" || method === "server/discover";
}
