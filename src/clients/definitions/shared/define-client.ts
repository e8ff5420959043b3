import { jsonc } from "../../../formats/json.ts";
import type { Host } from "../../../util/host.ts";
import { type Client, type FieldRoles, type Scope, scopes } from "../../client.ts";
import { decodeStandardEntry, encodeStandardEntry } from "./standard-entry.ts";
import { validateStandardEntry } from "./validation.ts";

type RequiredMember = "id" | "label" | "getInstallMarkers" | "getSources";
type DerivedMember = "fields" | "runtime" | "getUnreadFiles" | "getNextStep";

/** How a client differs from a terminal program that reads standard entries from JSONC files. */
export interface ClientDefinition
  extends Pick<Client, RequiredMember>,
    Partial<Omit<Client, RequiredMember | DerivedMember>> {
  /** Field names in addition to the standard ones. */
  fields?: Partial<FieldRoles>;
  /** An entry is disabled if any of these fields has the given value. */
  disabledBy?: Record<string, boolean>;
  /** Files that tutorials mention but the client never reads. */
  getUnreadPaths?(host: Host, projectDir: string): { [scope in Scope]?: string[] };
  /** Default: "Restart <label>." */
  nextStep?: string;
  /** Replaces `nextStep` after a change to a project file. */
  projectNextStep?: string;
  runtime?: Partial<Client["runtime"]>;
}

export function defineClient(definition: ClientDefinition): Client {
  const { fields = {}, disabledBy = {}, getUnreadPaths, runtime, ...rest } = definition;
  const { nextStep = `Restart ${rest.label}.`, projectNextStep = nextStep, ...members } = rest;
  const extendRole = (role: keyof FieldRoles, ...names: string[]): string[] => [
    ...new Set(names.concat(fields[role] ?? [])),
  ];
  return {
    format: jsonc,
    fields: {
      kind: extendRole("kind", "type"),
      command: extendRole("command", "command", "args"),
      directory: extendRole("directory", "cwd"),
      variables: extendRole("variables", "env"),
      url: extendRole("url", "url"),
      credentials: extendRole("credentials", "headers", "oauth", "auth"),
    },
    encodeEntry: (server) => encodeStandardEntry(server),
    decodeEntry: decodeStandardEntry,
    validateEntry: validateStandardEntry,
    getEnableHint(entry) {
      const field = Object.keys(disabledBy).find((name) => entry[name] === disabledBy[name]);
      return field && `Set "${field}" to ${!disabledBy[field]}.`;
    },
    getUnreadFiles(host, projectDir) {
      const paths = getUnreadPaths?.(host, projectDir) ?? {};
      return scopes.flatMap((scope) => paths[scope]?.map((path) => ({ path, scope })) ?? []);
    },
    getNextStep: (scope) => (scope === "project" ? projectNextStep : nextStep),
    runtime: { startedFrom: "terminal", ...runtime },
    ...members,
  };
}
