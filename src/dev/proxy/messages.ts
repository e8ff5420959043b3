import { INTERNAL_ERROR, type Message, type Request } from "../../protocol/json-rpc.ts";
import { getObjectAt, getValueAt, isStringArray } from "../../util/json.ts";

/** The first revision with no `initialize`: each request identifies its client in `_meta`. */
export const MODERN_REVISION = "2026-07-28";
export const META_KEYS = {
  revision: "io.modelcontextprotocol/protocolVersion",
  capabilities: "io.modelcontextprotocol/clientCapabilities",
  client: "io.modelcontextprotocol/clientInfo",
  server: "io.modelcontextprotocol/serverInfo",
  subscription: "io.modelcontextprotocol/subscriptionId",
};
export const ACKNOWLEDGED = "notifications/subscriptions/acknowledged";
export const LIST_KINDS = ["tools", "resources", "prompts"];

export function isModern({ params }: Message): boolean {
  return getValueAt(params, ["_meta", META_KEYS.revision]) !== undefined;
}

export function getClientName({ params }: Message): string | undefined {
  const client = params?.clientInfo ?? getValueAt(params, ["_meta", META_KEYS.client]);
  const name = getValueAt(client, ["name"]);
  return typeof name === "string" ? name : undefined;
}

/** The method, and the tool, prompt or resource that it names. */
export function describeRequest({ method, params }: Request): string {
  return [method, params?.name ?? params?.uri].join(" ").trim();
}

/** Notifications that the lists of `kinds` and the resources at `uris` have changed. */
export function createNotifications(kinds: string[], uris: Iterable<string>): Message[] {
  const method = "notifications/resources/updated";
  return [
    ...kinds.map((kind) => ({ method: `notifications/${kind}/list_changed` })),
    ...Array.from(uris, (uri) => ({ method, params: { uri } })),
  ];
}

/** The same for a `subscriptions/listen` request, limited to what its filter selects. */
export function createListenNotifications(
  listen: Request,
  kinds: string[],
  includesResources: boolean,
): Message[] {
  const filter = getObjectAt(listen.params, ["notifications"]);
  const uris = includesResources && filter.resourceSubscriptions;
  const selectedKinds = kinds.filter((kind) => filter[`${kind}ListChanged`] === true);
  const _meta = { [META_KEYS.subscription]: listen.id };
  return createNotifications(selectedKinds, isStringArray(uris) ? uris : []).map(
    ({ method, params }) => ({ method, params: { ...params, _meta } }),
  );
}

/** A tool's failure is a result, so that the model reads it. Any other request gets an error. */
export function createFailureResponse(request: Request, text: string): Message {
  const { id, method } = request;
  if (method !== "tools/call") return { id, error: { code: INTERNAL_ERROR, message: text } };
  const result = { content: [{ type: "text", text }], isError: true };
  return { id, result: isModern(request) ? { ...result, resultType: "complete" } : result };
}
