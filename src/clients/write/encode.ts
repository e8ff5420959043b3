import { CliError } from "../../util/errors.ts";
import { type JsonObject, mapValues } from "../../util/json.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import type { ConfigSource, ValuePosition } from "../client.ts";
import { getPathDelimiter } from "../environment.ts";
import { splitFlagPrefix } from "../identity.ts";
import type { Installation } from "../load/installation.ts";
import { toProjectRelativePath } from "./portable.ts";

/** A server to register, independent of any client. All its strings are literal. */
export interface ServerRegistration {
  name: string;
  serverConfig: ServerConfig;
  /** Directories that the command needs on its PATH. */
  pathDirectories?: string[];
  /** Variables to forward from the client's environment. */
  passEnv?: string[];
  /** The variable that contains a bearer token. */
  tokenEnv?: string;
  /** Maps a header to the variable that contains its value. */
  headerEnv?: Record<string, string>;
  timeoutSeconds?: number;
  /** Set if the user passed no command line, so that manually added arguments are preserved. */
  keepsArguments?: boolean;
  /** Set for an entry that a team commits, whose paths are relative to the project directory. */
  isPortable?: boolean;
}

/** The fields that `register` sets, in the client's schema. `encodedArgs` are written as given. */
export function encodeServer(
  { client, location: { host, projectDir } }: Installation,
  server: ServerRegistration,
  source: ConfigSource,
  encodedArgs?: string[],
): JsonObject {
  const { serverConfig: config, passEnv = [], tokenEnv, headerEnv = {}, timeoutSeconds } = server;
  const options = { host, source, passEnv, tokenEnv, headerEnv, timeoutSeconds };
  const throwUnsupported = (cause: string, hint: string): never => {
    throw new CliError("unsupported", `${client.label} ${cause}.`, hint);
  };
  const escapeText = (text: string, position: ValuePosition = "other"): string =>
    (client.escapeLiteral ? client.escapeLiteral(text, position) : text) ??
    throwUnsupported(
      "would expand part of a value as a variable reference, and has no syntax to escape it",
      "Pass the expanded value, or forward a variable with --env NAME or --token-env NAME.",
    );

  if (config.kind === "remote") {
    const headers = mapValues(config.headers, (value) => escapeText(value, "header"));
    const token = tokenEnv && client.formatReference?.(tokenEnv, host, source);
    if (token) headers.Authorization = `Bearer ${token}`;
    else if (tokenEnv && !client.referencesByField) {
      throwUnsupported(
        `cannot read a token from ${client.formatReference ? `${tokenEnv} in this file` : "a variable"}`,
        `${server.isPortable ? "Omit --portable, and pass" : "Pass"} the token itself: --header "Authorization=Bearer <token>"`,
      );
    }
    for (const [name, variable] of Object.entries(headerEnv)) {
      const reference = client.formatReference?.(variable, host, source);
      const hint = `Pass the value itself: --header "${name}=<value>"`;
      if (reference) headers[name] = reference;
      else if (!client.referencesByField)
        throwUnsupported("cannot read a header from a variable", hint);
    }
    return client.encodeEntry({ ...config, url: escapeText(config.url), headers }, options);
  }

  const encodeValue = (text: string, position?: ValuePosition): string => {
    const { prefix, value } = splitFlagPrefix(text);
    const path = server.isPortable ? toProjectRelativePath(projectDir, value) : undefined;
    if (path === undefined) return escapeText(text, position);
    if (client.projectDirReference)
      return prefix + client.projectDirReference + escapeText(path && `/${path}`, position);
    return throwUnsupported(
      "documents no variable for the project directory and no working directory for servers, so no path would be valid in a clone",
      "Omit --portable for this client, or register a package or a URL.",
    );
  };
  const PATH = server.pathDirectories?.join(getPathDelimiter(host));
  const rawEnv = PATH ? { PATH, ...config.env } : config.env;
  const env = mapValues(rawEnv, (value) => encodeValue(value, "env"));
  for (const variable of passEnv) {
    const reference = client.formatReference?.(variable, host, source);
    if (reference) env[variable] = reference;
  }
  const args = encodedArgs ?? config.args.map((arg) => encodeValue(arg));
  const command = encodeValue(config.command);
  return client.encodeEntry({ ...config, command, args, env }, options);
}
