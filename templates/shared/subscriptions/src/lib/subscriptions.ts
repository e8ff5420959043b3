import {
  InMemoryServerEventBus,
  type McpServer,
  type ServerEventBus,
} from "@modelcontextprotocol/server";

const MAX_SUBSCRIPTIONS = 1000;

/** An in-process event bus. To notify the clients of other replicas, replace it with a shared one. */
export const changes: ServerEventBus = new InMemoryServerEventBus();

/** Tells every client that subscribed to this URI to read it again. */
export function notifyChanged(uri: string): void {
  changes.publish({ kind: "resource_updated", uri });
}

/** Lets clients subscribe to the server's resources. */
export function allowSubscriptions(mcp: McpServer): void {
  const { server } = mcp;
  if (server.getCapabilities().resources?.subscribe) return;
  server.registerCapabilities({ resources: { subscribe: true } });

  const uris = new Set<string>();
  server.setRequestHandler("resources/subscribe", ({ params }) => {
    if (uris.size >= MAX_SUBSCRIPTIONS)
      throw new Error(`The limit of ${MAX_SUBSCRIPTIONS} subscriptions is reached.`);
    uris.add(params.uri);
    return {};
  });
  server.setRequestHandler("resources/unsubscribe", ({ params }) => {
    uris.delete(params.uri);
    return {};
  });

  // A server may never be connected, so it subscribes to the bus on connect, to avoid a leak.
  const connect = server.connect.bind(server);
  server.connect = async (transport) => {
    await connect(transport);
    const unsubscribe = changes.subscribe((event) => {
      if (event.kind !== "resource_updated") return;
      // From 2026-07-28 on, the SDK tracks the subscriptions and filters the notifications.
      const isModern = (server.getNegotiatedProtocolVersion() ?? "") >= "2026-07-28";
      if (isModern || uris.has(event.uri))
        server.sendResourceUpdated({ uri: event.uri }).catch(console.error);
    });
    const { onclose } = transport;
    transport.onclose = () => {
      unsubscribe();
      onclose?.();
    };
  };
}
