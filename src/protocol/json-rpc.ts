import { isJsonObject, type JsonObject, parseJson } from "../util/json.ts";

export type RequestId = string | number;

/** A JSON-RPC request, notification or response. */
export interface Message {
  id?: RequestId;
  method?: string;
  params?: JsonObject;
  result?: JsonObject;
  error?: { code: number; message: string };
}

export type Request = Message & { id: RequestId; method: string };

export const METHOD_NOT_FOUND = -32601;
export const INTERNAL_ERROR = -32603;

export function parseMessage(text: string): Message | undefined {
  const value = parseJson(text);
  return isJsonObject(value) && value.jsonrpc === "2.0" ? value : undefined;
}

export function serializeMessage(message: Message): string {
  return JSON.stringify({ jsonrpc: "2.0", ...message });
}

export function isRequest(message: Message): message is Request {
  return typeof message.method === "string" && message.id !== undefined;
}
