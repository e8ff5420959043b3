import type { Client } from "../clients/client.ts";
import {
  findProject,
  findProjectDirectory,
  getServerConfig,
  isServer,
} from "../project/project.ts";
import { createDirectTarget, type Target } from "../protocol/target.ts";
import { CliError } from "../util/errors.ts";
import { formatSuggestion } from "../util/text.ts";
import { type CheckContext, checkServers, type DiagnosticReport } from "./check-servers.ts";
import { createWarningFinding, type LocatedFinding } from "./finding.ts";
import { scanConfigs } from "./scan-configs.ts";

export interface DiagnosticRequest {
  /** A server given on the command line. If set, no config is read. */
  target?: Target;
  clients: readonly Client[];
  config?: string;
  name?: string;
  all?: boolean;
}

/** Checks the clients' entries, and the current project's server if no entry starts it. */
export async function runDiagnostics(
  { target, clients, config, name, all }: DiagnosticRequest,
  context: CheckContext,
): Promise<DiagnosticReport> {
  if (target) return checkServers([{ target, mayLaunch: true }], context);
  const { host } = context;
  const nearestProject = findProject(host.cwd);
  const project = nearestProject && isServer(nearestProject) ? nearestProject : undefined;
  const location = { host, projectDir: project?.root ?? findProjectDirectory(host), config };
  const scan = scanConfigs(clients, location, { name, project, all });
  const { findings, checkTargets, names, selectedNames } = scan;

  if (selectedNames.size === 0 && project && (!name || name === project.serverId)) {
    const server = project.serverId;
    const projectTarget = createDirectTarget(host, server, getServerConfig(project, host));
    checkTargets.push({ target: projectTarget, mayLaunch: true });
    selectedNames.add(server);
    if (!names.includes(server) && findings.every(({ code }) => code !== "unreadable-config")) {
      const cause = "No client has an entry that starts this project.";
      const fix = "Run: create-mcp-server register";
      findings.push({ ...createWarningFinding("not-registered", cause, fix), server, clients: [] });
    }
  }
  if (selectedNames.size === 0 && name && findings.length === 0) {
    const hint = `${formatSuggestion(name, names)}To see all servers, run: create-mcp-server list`;
    throw new CliError("not-found", `No client has a server named "${name}".`, hint);
  }

  const report = await checkServers(checkTargets, context);
  // Another server's error does not fail the current project's check.
  const isUnrelated = ({ server }: LocatedFinding): unknown =>
    project && !name && !all && server && server !== project.serverId && !selectedNames.has(server);
  const allFindings = [...findings, ...report.findings].map(
    (finding): LocatedFinding =>
      isUnrelated(finding) ? { ...finding, severity: "warning" } : finding,
  );
  return { ...report, findings: mergeDuplicates(allFindings) };
}

/** A defect of the server itself is found once per client, and is reported once. */
function mergeDuplicates(findings: LocatedFinding[]): LocatedFinding[] {
  const merged = new Map<string, LocatedFinding>();
  for (const finding of findings) {
    const { server, cause, fix, severity, repair, file } = finding;
    // Each file needs its own edit.
    const editedFile = repair && "edit" in repair ? file : undefined;
    const key = JSON.stringify([server, cause, fix, severity, editedFile]);
    const first = merged.getOrInsert(key, finding);
    first.clients = [...new Set([...first.clients, ...finding.clients])];
    if (first.file !== file) first.file = undefined;
  }
  return [...merged.values()];
}
