import type { ValuePosition } from "../../clients/client.ts";
import {
  findVariableReferences,
  type VariableReference,
} from "../../clients/definitions/shared/variables.ts";
import type { Installation } from "../../clients/load/installation.ts";
import type { Entry } from "../../clients/load/load.ts";
import { getRuntimeConfig, getStartOptions } from "../../clients/load/start-options.ts";
import type { ServerConfig } from "../../util/server-config.ts";
import { createErrorFinding, createWarningFinding, type Finding } from "../finding.ts";

const SENTINEL = "value-of-the-variable";
const EXPORT_HINT = "Export it in the shell that starts the client.";

/** `label` is the variable or header name, or else a description for messages. */
type ConfigValue = [label: string, text: string, position: ValuePosition];

/** Checks that the variables that an entry sets or references reach the server. Runs nothing. */
export function checkReferences(installation: Installation, entry: Entry): Finding[] {
  const { client } = installation;
  const { serverConfig, fields } = entry;
  // The variable syntax of a client that is known only by its config file is unknown.
  if (!serverConfig || client.needsConfig) return [];
  const findings: Finding[] = [];
  for (const name of serverConfig.kind === "local" ? Object.keys(serverConfig.env) : []) {
    if (!client.runtime.isVariableBlocked?.(name)) continue;
    const cause = `${client.label} does not let an entry set ${name}, so the server starts without it.`;
    const fix = "Pass the option as an argument, or set the variable in a wrapper script.";
    findings.push(createWarningFinding("missing-variable", cause, fix));
  }
  for (const name of client.runtime.getRequiredVariables?.(fields) ?? []) {
    if (getRuntimeConfig(installation).host.env[name]) continue;
    const cause = `${client.label} does not connect while ${name} is not set.`;
    findings.push(
      createErrorFinding("missing-variable", cause, EXPORT_HINT, { preventsLaunch: true }),
    );
  }
  const effective = client.referencesByField
    ? getStartOptions(installation, entry)?.serverConfig
    : undefined;
  for (const value of listValues(serverConfig)) {
    const [label, text, position] = value;
    // The client sends a variable's value instead of this header.
    if (position === "header" && effective?.kind === "remote" && effective.headers[label] !== text)
      continue;
    for (const reference of findVariableReferences(text))
      findings.push(...checkReference(installation, entry, value, reference));
  }
  return findings;
}

function listValues(config: ServerConfig): ConfigValue[] {
  const listFields = (fields: Record<string, string>, position: ValuePosition): ConfigValue[] =>
    Object.entries(fields).map(([name, text]) => [name, text, position]);
  if (config.kind === "remote")
    return [["the URL", config.url, "other"], ...listFields(config.headers, "header")];
  const args = config.args.map((text): ConfigValue => ["an argument", text, "other"]);
  return [...listFields(config.env, "env"), ...args];
}

function checkReference(
  installation: Installation,
  { serverConfig, definedBy, name }: Entry,
  [label, text, position]: ConfigValue,
  { reference, variable, hasDefault }: VariableReference,
): Finding[] {
  const { client } = installation;
  const config = getRuntimeConfig(installation);
  const { source, document } = definedBy.map;
  const host = { ...config.host, env: { PATH: config.host.env.PATH, [variable]: SENTINEL } };
  const context = { ...config, host, file: source.path, data: document.data, position };
  const isSet = config.host.env[variable] !== undefined;
  if (client.runtime.expandVariables?.(reference, context) === SENTINEL) {
    const cause = `${variable} is not set, and ${label} refers to it.`;
    return isSet || hasDefault
      ? []
      : [createWarningFinding("missing-variable", cause, EXPORT_HINT)];
  }

  // Without braces, it may be a password that starts with a dollar sign.
  if (!reference.includes("{") && !isSet && variable !== label) return [];
  // A shell, or a bridge that receives the variable, expands its own arguments.
  if (serverConfig?.kind === "local" && position === "other") {
    const isShell = serverConfig.args.some((arg) => /^(-l?c|\/c|-Command)$/i.test(arg));
    if (isShell || variable in serverConfig.env) return [];
  }

  const expected = client.formatReference?.(variable, host, source);
  const flag = position === "header" ? "--token-env" : "--env";
  const fix = expected
    ? `Write ${expected} instead.`
    : client.referencesByField && position !== "other"
      ? `Delete that value, and run create-mcp-server register ${name} --client ${client.id} with ${flag} ${variable}.`
      : "Write the value itself, or set it in the server's .env.";
  const isWholeValue =
    position !== "other" && text.replace(/^(Bearer|Basic|token) /i, "") === reference;
  const cause = `${client.label} does not read ${reference} as a variable, so ${label} does not get its value.`;
  const createFinding = isWholeValue ? createErrorFinding : createWarningFinding;
  return [createFinding("unexpanded-variable", cause, fix)];
}
