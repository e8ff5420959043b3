import { basename, resolve } from "node:path";
import type { Client, ConfigLocation } from "../../client.ts";
import { readEnvFile } from "./settings-files.ts";

// The variable syntax and the `envFile` field of VS Code, which its forks also have.

export const WORKSPACE_FOLDER = `\${workspaceFolder}`;

export const editorSyntax: Pick<Client, "formatReference" | "escapeLiteral"> = {
  formatReference: (variable) => `\${env:${variable}}`,
  // The editors document no escape for `${…}`.
  escapeLiteral: (text) => (/\$\{[^}]+\}/.test(text) ? undefined : text),
};

/** Unknown variables are left unchanged. */
export function expandEditorVariables(text: string, { host, projectDir }: ConfigLocation): string {
  const separator = host.platform === "win32" ? "\\" : "/";
  const predefined = new Map([
    ["workspaceFolder", projectDir],
    ["workspaceFolderBasename", basename(projectDir)],
    ["userHome", host.home],
    ["pathSeparator", separator],
    ["/", separator],
  ]);
  return text.replace(/\$\{(env:)?([^}]+)\}/g, (match, isEnv, name) =>
    isEnv ? (host.env[name] ?? "") : (predefined.get(name) ?? match),
  );
}

export const resolveEnvFile = (envFile: string, location: ConfigLocation): string =>
  resolve(location.projectDir, expandEditorVariables(envFile, location));

type ServerResolver = NonNullable<Client["runtime"]["resolveServerConfig"]>;

/** Adds the variables of the entry's `envFile`. Those in `env` take precedence. */
export const applyEnvFile: ServerResolver = (server, { envFile }, context) =>
  server.kind === "local" && typeof envFile === "string"
    ? { ...server, env: { ...readEnvFile(resolveEnvFile(envFile, context)), ...server.env } }
    : server;
