import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { addons } from "../../addons/index.ts";
import { assertPortableName } from "../../fs/paths.ts";
import { Plan } from "../../fs/plan.ts";
import {
  finalizeScaffold,
  type ScaffoldOptions,
  scaffoldProject,
} from "../../generator/scaffold.ts";
import { findGitRoot } from "../../process/git.ts";
import { createInterruptSignal } from "../../process/interrupt.ts";
import { findOnPath } from "../../process/node-path.ts";
import { runCommand } from "../../process/run.ts";
import { writeDevDirectory, writeLauncher } from "../../project/launcher.ts";
import { hasNpmReleaseAgePolicy } from "../../project/packages/release-age.ts";
import { findWorkspace, getInvokingPackageManager } from "../../project/packages/workspace.ts";
import { StagedProject } from "../../project/staged-project.ts";
import { CliError } from "../../util/errors.ts";
import type { Host } from "../../util/host.ts";
import type { CommandContext } from "../definition.ts";
import { rejectMistypedCommand } from "./mistyped.ts";
import type { CreateOptions } from "./options.ts";
import { assertCanRegister, registerNewProject } from "./registration.ts";
import { formatResumeHint, reportCreated, reportNextSteps, reportPlan } from "./report.ts";
import {
  type CreatePlan,
  type ResolvedCreateOptions,
  resolveCreateOptions,
} from "./resolve-options.ts";

export async function runCreate(context: CommandContext, options: CreateOptions): Promise<void> {
  const { host, output, resolver } = context;
  rejectMistypedCommand(context);
  if (host.interactive) await output.openFrame("create-mcp-server");
  if (options.yes) resolver.prompter = undefined;

  const plan = await planProject(context, await resolveCreateOptions(context), options);
  reportPlan(context, plan);
  if (!options.dryRun) await writeProject(context, plan);
  await registerNewProject(context, plan);
  reportNextSteps(context, plan);
}

/** Throws for options that cannot work, before anything is written. */
async function planProject(
  context: CommandContext,
  resolved: ResolvedCreateOptions,
  options: CreateOptions,
): Promise<CreatePlan> {
  if (context.host.platform === "win32") assertPortableName(basename(resolved.root));
  const scaffoldOptions = await resolveToolchain(context.host, resolved, options);
  assertCanRegister(context, resolved, options);
  const project = new StagedProject(new Plan(), resolved.root, addons);
  const notes = scaffoldProject(project, scaffoldOptions);
  const conditions = {
    ...scaffoldOptions,
    isWorkspaceMember: scaffoldOptions.workspace === "member",
  };
  // The engine imports a parser, which a project with no add-on need not load.
  const engine = resolved.addons.length > 0 ? await import("../../addons/engine.ts") : undefined;
  const staged = engine?.stageAddons(project, resolved.addons, conditions);
  const hasReleaseAgePolicy =
    scaffoldOptions.packageManager === "npm" && (await hasNpmReleaseAgePolicy(resolved.root));
  finalizeScaffold(project, { ...scaffoldOptions, hasReleaseAgePolicy });
  project.plan.assertNoConflicts("Choose another directory, or move these files.");
  notes.push(...(staged?.notes ?? []));
  return { ...resolved, ...scaffoldOptions, options, project, notes, staged };
}

async function resolveToolchain(
  host: Host,
  resolved: ResolvedCreateOptions,
  options: CreateOptions,
): Promise<ScaffoldOptions> {
  const workspace = await findWorkspace(resolved.root);
  const isInstalled = (command: string): boolean => findOnPath(host, command).length > 0;
  // Only a member depends on the workspace's package manager.
  const inherits =
    workspace && (workspace.includesProject || isInstalled(workspace.packageManager));
  const packageManager =
    options.packageManager ?? (inherits ? workspace.packageManager : getInvokingPackageManager());
  if (options.install !== false && !isInstalled(packageManager)) {
    throw new CliError(
      "command-not-found",
      `${packageManager} is not on the PATH.`,
      "Install it, choose another with --package-manager, or add --no-install.",
    );
  }
  if (!workspace) return { ...resolved, packageManager, workspace: "none" };
  const isMember = workspace.includesProject && workspace.packageManager === packageManager;
  return { ...resolved, packageManager, workspace: isMember ? "member" : "outsider" };
}

async function writeProject(context: CommandContext, plan: CreatePlan): Promise<void> {
  const { project, root, staged, options } = plan;
  // Created first, so that Ctrl-C cannot interrupt the commit.
  const signal = createInterruptSignal();
  project.plan.commit();
  if (plan.dev) writeLauncher(project);
  else writeDevDirectory(project);
  reportCreated(context, plan);

  const shouldInitGit = (options.git ?? !findGitRoot(root)) && !existsSync(join(root, ".git"));
  const gitInit = shouldInitGit ? runCommand(["git", "init", "--quiet"], { cwd: root }) : undefined;
  if (options.install !== false) {
    const { installBuildAndVerify } = await import("../shared/build.ts");
    const resumeHint = formatResumeHint(context, plan);
    const addedPrimitives = staged?.addedPrimitives;
    await installBuildAndVerify(context, {
      ...plan,
      signal,
      resumeHint,
      addedPrimitives,
      isNew: true,
    });
  }
  if ((await gitInit)?.failed)
    context.output.log("git init failed, so the project is not a git repository.", "warning");
}
