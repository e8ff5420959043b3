/** How a client starts or connects to a server, in no particular client's format. */
export type ServerConfig = LocalServerConfig | RemoteServerConfig;

export interface LocalServerConfig {
  kind: "local";
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
}

/** Streamable HTTP, or the older SSE transport. */
export type Transport = "http" | "sse";

export interface RemoteServerConfig {
  kind: "remote";
  url: string;
  headers: Record<string, string>;
}
