import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { findOnPath } from "../process/node-path.ts";
import type { Host } from "../util/host.ts";
import type { Client } from "./client.ts";
import { antigravity } from "./definitions/antigravity.ts";
import { claudeCode } from "./definitions/claude-code/index.ts";
import { claudeDesktop } from "./definitions/claude-desktop.ts";
import { cline } from "./definitions/cline/index.ts";
import { codex } from "./definitions/codex/index.ts";
import { copilot } from "./definitions/copilot/index.ts";
import { cursor } from "./definitions/cursor.ts";
import { gemini } from "./definitions/gemini/index.ts";
import { generic } from "./definitions/generic.ts";
import { kilo } from "./definitions/kilo/index.ts";
import { kiro } from "./definitions/kiro.ts";
import { opencode } from "./definitions/opencode/index.ts";
import { qwen } from "./definitions/qwen/index.ts";
import { vscode, vscodeInsiders } from "./definitions/vscode/index.ts";
import { windsurf } from "./definitions/windsurf.ts";
import { zed } from "./definitions/zed.ts";

export const clients: readonly Client[] = [
  opencode,
  cline,
  claudeDesktop,
  claudeCode,
  cursor,
  vscode,
  vscodeInsiders,
  codex,
  gemini,
  copilot,
  kilo,
  qwen,
  zed,
  windsurf,
  kiro,
  antigravity,
  generic,
];

export const clientIds: readonly string[] = clients.map(({ id }) => id);

export function isInstalled(client: Client, host: Host): boolean {
  const exists = (marker: string): boolean =>
    isAbsolute(marker) ? existsSync(marker) : findOnPath(host, marker).length > 0;
  return client.getInstallMarkers(host).some(exists);
}

/** The clients named in `ids`, where "auto" selects every installed client. */
export function selectClients(ids: readonly string[], host: Host): Client[] {
  const named = clients.filter(({ id }) => ids.includes(id)).map((c) => resolveEdition(c, host));
  return clients.filter(
    (client) => named.includes(client) || (ids.includes("auto") && isInstalled(client, host)),
  );
}

/** Returns `client`, unless only another edition of it is installed. */
function resolveEdition(client: Client, host: Host): Client {
  const edition = clients.find((c) => c.editionOf === client.id && isInstalled(c, host));
  return edition && !isInstalled(client, host) ? edition : client;
}

/** Every client. One that is not installed omits the sources that it shares with other clients. */
export function getClientsForHost(host: Host): Client[] {
  return clients.map((client) => ({
    ...client,
    getSources(...location) {
      const lists = client.getSources(...location);
      const hasSharedFile = lists.flat().some(({ shared, path }) => shared && existsSync(path));
      if (!hasSharedFile || isInstalled(client, host)) return lists;
      return lists.map((sources) => sources.filter(({ shared }) => !shared));
    },
  }));
}
