import { once } from "node:events";
import * as http from "node:http";
import { text as readText } from "node:stream/consumers";
import {
  INTERNAL_ERROR,
  isRequest,
  type Message,
  parseMessage,
  type Request,
  serializeMessage,
} from "../../protocol/json-rpc.ts";
import { readLines } from "../../protocol/read-lines.ts";
import { omitKeys } from "../../util/json.ts";
import type { ServerProcess } from "../reload/server-process.ts";
import {
  ACKNOWLEDGED,
  createFailureResponse,
  createListenNotifications,
  createNotifications,
  LIST_KINDS,
} from "./messages.ts";

export interface Upstream {
  child: ServerProcess;
  port: number;
  agent: http.Agent;
}

const HOP_BY_HOP_HEADERS = ["connection", "keep-alive", "transfer-encoding", "expect"];
const LOOPBACK_ADDRESS = /^(::1$|(::ffff:)?127\.)/;

/** One HTTP request and its response. */
export class Exchange {
  /** The JSON-RPC message in the body, if there is one. */
  readonly message?: Message;
  /** `message`, if it is a request. */
  readonly call?: Request;
  readonly request: http.IncomingMessage;
  readonly #body: Buffer;
  readonly response: http.ServerResponse;
  readonly #disconnect = new AbortController();

  constructor(request: http.IncomingMessage, body: Buffer, response: http.ServerResponse) {
    this.request = request;
    this.#body = body;
    this.response = response;
    this.message = parseMessage(body.toString());
    if (this.message && isRequest(this.message)) this.call = this.message;
    if (response.closed) this.#disconnect.abort();
    response.on("close", () => response.writableFinished || this.#disconnect.abort());
  }

  get sessionId(): string | undefined {
    return this.request.headers["mcp-session-id"]?.toString();
  }

  /** A stream of notifications: a subscription, or before 2026-07-28 a session's GET. */
  get isNotificationStream(): boolean {
    const isSessionStream = this.request.method === "GET" && this.sessionId !== undefined;
    return isSessionStream || this.call?.method === "subscriptions/listen";
  }

  /**
   * Resolves with the JSON-RPC response, or with undefined if the client disconnected. Rejects if
   * the server did. `onEventStream` is called if the request is a GET of an endless stream.
   */
  async forward(upstream: Upstream, onEventStream: () => void): Promise<Message | undefined> {
    try {
      const reply = await this.#send(upstream);
      if (this.request.method === "GET" && isEventStream(reply)) onEventStream();
      this.#writeHead(reply);
      const chunks: Buffer[] = [];
      reply.on("data", (chunk) => this.call && chunks.push(chunk)).pipe(this.response);
      await once(reply, "end");
      const text = Buffer.concat(chunks).toString();
      const message = `HTTP ${reply.statusCode} ${text}`;
      return parseResponseBody(text) ?? { error: { code: INTERNAL_ERROR, message } };
    } catch (error) {
      if (this.#disconnect.signal.aborted) return undefined;
      throw error;
    }
  }

  /** Sends the request again, and resolves with the JSON-RPC response, which the client never sees. */
  replay(upstream: Upstream): Promise<Message | undefined> {
    return this.#send(upstream)
      .then(readText)
      .then(parseResponseBody, () => undefined);
  }

  /**
   * Opens the notification stream at `upstream`. The client's stream stays open across reloads, and
   * is told that the lists and the session's `subscribedUris` may have changed.
   */
  async relayStream(upstream: Upstream, subscribedUris: string[] = []): Promise<void> {
    const { call, response } = this;
    const reply = await this.#send(upstream).catch(() => undefined);
    if (!reply) return void (response.headersSent || response.destroy());
    reply.on("error", () => {});
    const isReopened = response.headersSent;
    if (!isReopened) this.#writeHead(reply);
    else if (!call) createNotifications(LIST_KINDS, subscribedUris).forEach(this.#writeEvent);
    if (!isEventStream(reply)) {
      // Rejected, for example after a new token in .env. The client gets the status when it reconnects.
      if (isReopened) response.end();
      else reply.pipe(response);
      return;
    }
    // A running server ends a stream deliberately, as when its token expires or its session is deleted.
    reply.on("end", () => upstream.child.isDraining || response.end());
    readLines(reply, (line) => {
      if (line.startsWith(":") && !response.writableEnded) response.write(`${line}\n\n`);
      const message = parseEventLine(line);
      // A message without a method is the final response of a server that shuts down.
      if (!message?.method) return;
      if (isReopened && call && message.method === ACKNOWLEDGED)
        createListenNotifications(call, LIST_KINDS, true).forEach(this.#writeEvent);
      else this.#writeEvent(message);
    });
  }

  /** Responds instead of an unavailable server, and returns the JSON-RPC response. */
  respondWithFailure(text: string, mayReadFailure: boolean): Message | undefined {
    const { call, response } = this;
    const failure = call && createFailureResponse(call, text);
    if (response.headersSent) {
      if (failure) this.#writeEvent(failure);
      response.end();
    } else if (failure && mayReadFailure)
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(serializeMessage(failure));
    else
      response.writeHead(503).end("The server is unavailable. The output of `dev` has the cause.");
    return failure;
  }

  #writeHead({ statusCode = 502, headers }: http.IncomingMessage): void {
    this.response.writeHead(statusCode, omitKeys(headers, HOP_BY_HOP_HEADERS)).flushHeaders();
  }

  readonly #writeEvent = (message: Message): void => {
    if (!this.response.writableEnded)
      this.response.write(`event: message\ndata: ${serializeMessage(message)}\n\n`);
  };

  async #send({ port, agent }: Upstream): Promise<http.IncomingMessage> {
    const { method, url: path, httpVersion, socket } = this.request;
    const headers = omitKeys(this.request.headers, HOP_BY_HOP_HEADERS);
    // The server's peer is always this proxy, so the caller's hop is passed in headers.
    if (httpVersion === "1.0") headers.via ??= "1.0 launcher";
    if (!LOOPBACK_ADDRESS.test(socket.remoteAddress ?? ""))
      headers["x-forwarded-for"] ??= socket.remoteAddress;
    const { signal } = this.#disconnect;
    const outgoing = http.request({
      host: "127.0.0.1",
      port,
      agent,
      method,
      path,
      headers,
      signal,
    });
    // After the reply has begun, it emits the same error.
    outgoing.on("error", () => {}).end(this.#body);
    const [reply] = await once(outgoing, "response");
    return reply;
  }
}

function isEventStream({ headers }: http.IncomingMessage): boolean {
  return headers["content-type"]?.startsWith("text/event-stream") ?? false;
}

function parseResponseBody(text: string): Message | undefined {
  return parseMessage(text) ?? text.split("\n").map(parseEventLine).findLast(Boolean);
}

function parseEventLine(line: string): Message | undefined {
  return line.startsWith("data:") ? parseMessage(line.slice("data:".length)) : undefined;
}
