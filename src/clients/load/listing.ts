import { maskServerConfig } from "../../secrets/mask.ts";
import type { CliError } from "../../util/errors.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import type { Client, ConfigLocation, ConfigSource } from "../client.ts";
import { loadClients } from "./load.ts";

/** One item of `list --json`. The secrets in `launch` are masked. */
interface ListedServer {
  name: string;
  client: string;
  scope: ConfigSource["scope"];
  file: string;
  status: (typeof PUBLIC_STATUS)[keyof typeof PUBLIC_STATUS];
  launch: ServerConfig | undefined;
}

type ServerGroup = { client: Client; source: ConfigSource; servers: ListedServer[] };

const PUBLIC_STATUS = {
  loaded: "enabled",
  disabled: "disabled",
  blocked: "disabled",
  "config-invalid": "disabled",
  overridden: "overridden",
  invalid: "invalid",
} as const;

export function listServers(
  clients: readonly Client[],
  location: ConfigLocation,
): { groups: ServerGroup[]; problems: CliError[] } {
  const { installations, errors } = loadClients(clients, location);
  const groups = installations.flatMap(({ client, entries }) =>
    [...Map.groupBy(entries, ({ map }) => map.source)].map(([source, group]) => {
      const servers = group.map(({ name, loadStatus, serverConfig }) => ({
        name,
        client: client.id,
        scope: source.scope,
        file: source.path,
        status: PUBLIC_STATUS[loadStatus.status],
        launch: serverConfig && maskServerConfig(serverConfig),
      }));
      return { client, source, servers };
    }),
  );
  const unreadable = installations.flatMap((installation) => installation.unreadable);
  return { groups, problems: [...errors, ...unreadable.map(({ error }) => error)] };
}
