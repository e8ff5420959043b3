import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isLauncher } from "../../fs/dev-directory.ts";
import { readDotEnv } from "../../fs/dot-env.ts";
import { formatCommandSequence } from "../../process/shell.ts";
import { findFileNewerThanBuild } from "../../project/build-output.ts";
import { hasLauncher } from "../../project/launcher.ts";
import { findMissingDependencies, getEntryFile, type Project } from "../../project/project.ts";
import { formatList } from "../../util/text.ts";
import { createErrorFinding, createWarningFinding, type Finding } from "../finding.ts";

/** Checks that the project that builds `script` is installed, built and unmodified since. */
export function checkBuild(project: Project, script: string, packageManager: string): Finding[] {
  const { root, manifest } = project;
  const details = { repair: { rebuild: project }, preventsLaunch: true };
  const hasBuild = "build" in manifest.scripts && dirname(script) !== root;
  const isBuilt = existsSync(script);
  const buildCommand = `${packageManager} run build`;

  const missing = findMissingDependencies(project).filter(
    (name) => !isBuilt || isLauncher(script) || name in manifest.dependencies,
  );
  if (missing.length > 0) {
    const cause = "The project's dependencies are not installed.";
    const commands = [`${packageManager} install`, ...(hasBuild ? [buildCommand] : [])];
    const fix = `In ${root}, run: ${formatCommandSequence(commands)}`;
    const evidence = formatList(missing);
    return [createErrorFinding("not-installed", cause, fix, { evidence, ...details })];
  }
  if (isLauncher(script) && !hasLauncher(project)) {
    const cause = "The reloading launcher is missing from .dev/, which git ignores.";
    const fix = `In ${root}, run: create-mcp-server doctor --fix`;
    const repair = { launcher: project };
    return [createErrorFinding("not-built", cause, fix, { ...details, repair })];
  }
  // The launcher does not use dist/.
  if (isLauncher(script) || !hasBuild) return [];

  const fix = `In ${root}, run: ${buildCommand}`;
  const sourceFile = script.replace(/dist([\\/][^\\/]+)\.js$/, "src$1.ts");
  if (!existsSync(getEntryFile(project)) || (!isBuilt && existsSync(sourceFile))) {
    const cause = `The project is not built: ${script} does not exist.`;
    return [createErrorFinding("not-built", cause, fix, details)];
  }
  const evidence = isBuilt && findFileNewerThanBuild(project);
  if (!evidence) return [];
  const cause = "The project was edited after its last build, so clients run the old code.";
  return [createErrorFinding("stale-build", cause, fix, { evidence, repair: details.repair })];
}

/** Reports only warnings: the server still starts, and CI rarely has the secrets. */
export function checkVariables(
  project: Project,
  requiredNames: string[],
  env: NodeJS.ProcessEnv,
): Finding[] {
  const dotEnv = readDotEnv(project.root);
  const dotEnvPath = join(project.root, ".env");
  const findings: Finding[] = [];
  for (const name of requiredNames) {
    if (env[name]?.trim() || dotEnv[name]?.trim()) continue;
    const cause = `${name} is not set, so the tools that need it fail.`;
    const fix = `Add it to ${dotEnvPath}; .env.example shows the format.`;
    findings.push(createWarningFinding("missing-variable", cause, fix));
  }
  for (const [name, value = ""] of Object.entries(dotEnv)) {
    const effectiveValue = env[name]?.trim();
    if (!effectiveValue || !value.trim() || effectiveValue === value.trim()) continue;
    const cause = `${name} has one value in ${dotEnvPath} and another in the environment, which takes precedence.`;
    const fix =
      "To use the value in .env, remove the variable from the client's entry, or unset it in the shell that starts the client.";
    findings.push(createWarningFinding("overridden-variable", cause, fix));
  }
  return findings;
}
