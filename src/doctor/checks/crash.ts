import { basename, dirname } from "node:path";
import { findProject } from "../../project/project.ts";
import type { ProcessExit } from "../../protocol/server-process.ts";
import { getScriptPath, type Target } from "../../protocol/target.ts";
import { createErrorFinding, type Finding } from "../finding.ts";
import { checkNodeVersion } from "./node-version.ts";

/** The MCP SDK's requirement, assumed for a server that declares no `engines.node`. */
const DEFAULT_NODE_RANGE = ">=20";
const OLD_NODE_ERRORS =
  /SyntaxError|ReferenceError|is not a function|bad option|ERR_UNKNOWN_BUILTIN|ERR_REQUIRE_ESM|module 'node:/;

/** Explains why a process exited before it responded. `log` is its last output. */
export function explainCrash(target: Target, exit: ProcessExit, log = ""): Finding {
  if (OLD_NODE_ERRORS.test(log)) {
    const script = getScriptPath(target);
    const nodeRange = script && findProject(dirname(script))?.manifest.engines.node;
    const staleNode = checkNodeVersion(target, nodeRange || DEFAULT_NODE_RANGE);
    if (staleNode) return staleNode;
  }
  const { serverConfig, inheritedEnv, clientVariables = {}, origin, name } = target;
  const { command = "", args = [], env = {} } = serverConfig.kind === "local" ? serverConfig : {};
  const cause = `The server ${exit.description} before it responded.`;
  // The log names a variable that the client has but does not pass to the server.
  const variable = log
    .match(/\b[A-Z][A-Z\d_]{2,}\b/g)
    ?.find((word) => clientVariables[word] && !(word in inheritedEnv || word in env));
  if (origin && variable) {
    const { label, id, formatReference, referencesByField } = origin.client;
    const flagValue = formatReference || referencesByField ? variable : `${variable}=<value>`;
    const reason = `${variable} is set in your shell, but ${label} does not pass it to the server.`;
    const fix = `Add it to the entry: run create-mcp-server register ${name} --client ${id} with --env ${flagValue}`;
    return createErrorFinding("crashed", `${cause} ${reason}`, fix);
  }
  if (exit.exitCode !== 0) {
    const fix = "Check that the command starts an MCP server on stdio.";
    return createErrorFinding("crashed", cause, log ? "Fix the error that it printed." : fix);
  }
  const lacksStdin =
    /^(docker|podman)(\.exe)?$/.test(basename(command)) &&
    !args.some((arg) => /^(-[a-z]*i[a-z]*|--interactive.*)$/.test(arg));
  const fix = lacksStdin
    ? `Add -i after "run": without it the container has no stdin.`
    : "Connect the server to stdio when the script runs, with serveStdio() or server.connect(new StdioServerTransport()). A third-party program may need an argument such as stdio.";
  return createErrorFinding("crashed", cause, fix);
}
