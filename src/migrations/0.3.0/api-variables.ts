import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Node } from "@babel/types";
import type { Operation } from "../../addons/openapi/converter/model.ts";
import * as stored from "../../addons/openapi/stored.ts";
import { prefixCredentials, toVariablePrefix } from "../../addons/openapi/variables.ts";
import { clients } from "../../clients/index.ts";
import { loadClients } from "../../clients/load/load.ts";
import { isSecretsFile } from "../../fs/dot-env.ts";
import { isSamePath } from "../../fs/paths.ts";
import { findProjectByScript } from "../../project/build-output.ts";
import { readProjectCode } from "../../project/source/imports.ts";
import { getName, getStart, getStringValue, listNodes } from "../../project/source/parse.ts";
import type { StagedProject } from "../../project/staged-project.ts";
import { createClientTarget, getScriptPath } from "../../protocol/target.ts";
import type { Host } from "../../util/host.ts";
import { formatList, spliceText } from "../../util/text.ts";
import { usesFlatRuntime } from "../0.2.0.ts";
import type { MigrationResult } from "../migration.ts";

interface Rename {
  /** The variable names without the prefix. */
  names: string[];
  prefix: string;
}

/** One assignment with its whole value, so that a line inside a quoted value is no assignment. */
const ASSIGNMENT =
  /^([^\S\r\n]*(?:export[ \t]+)?)([\w.-]+)([ \t]*[=:](?:\s*(?:"(?:\\"|[^"])*"|'(?:\\'|[^'])*'|`(?:\\`|[^`])*`)(?=[ \t]*(?:#|$))|.*))/gm;
/** An old runtime names every API variable, also those that this API does not use. */
const RUNTIME_MENTION =
  /(?<![\w}])API_(?:BASE_URL|TOKEN(?:_URL)?|CLIENT_(?:ID|SECRET)|AUDIENCE|HEADERS|CREDENTIALS)\b/g;
/** Files that list the server's variables. Others, such as workflows, may mean another service's. */
const DOCUMENTS = [".env.example", "AGENTS.md", "server.json", "inspector.json", "wrangler.jsonc"];
const OTHER_FILES = ["*.{json,jsonc,toml,yml,yaml,sh}", "{Dockerfile,.envrc}", ".github/**/*.y*ml"];

/** Stages the rename of each API variable to its prefixed name. It runs after the templates' merge. */
export function prefixApiVariables(project: StagedProject, host: Host): MigrationResult {
  const rename = getRename(project);
  if (!rename) return {};
  const { prefix, names } = rename;
  const operations = stored.readStoredOperations(project) as unknown as Operation[];
  const isPrefixed = ({ security }: Operation): boolean =>
    security
      .flat()
      .some(({ variables }) => names.some((name) => variables.includes(prefix + name)));
  const prefixed = operations.flatMap((o) => (isPrefixed(o) ? o : prefixCredentials([o], prefix)));
  stored.writeOperations(project, prefixed);
  stored.writeSettings(project, {
    ...stored.readData(project, stored.SETTINGS_FILE),
    variablePrefix: prefix,
    reportUnprefixedVariables: true,
    variables: stored
      .readStoredSettings(project)
      .map((s, i) => ({ ...s, name: prefix + names[i] })),
  });
  renameInDocuments(project, rename);
  renameInCode(project, rename);
  const { notes, steps } = renameInSecretsFiles(project, rename);
  const entries = listClientEntries(project, host, rename);
  const configPaths = entries.map(({ path }) => path);
  const mentions = listMentions(project, rename, configPaths);
  return { notes, steps: [...steps, ...entries.map(({ step }) => step), ...mentions] };
}

/**
 * Runs before the merge. If an interrupted upgrade has prefixed settings.json but not the documents,
 * the merge would otherwise add each prefixed variable beside its old name.
 */
export function resumeVariableRename(project: StagedProject): void {
  const { variablePrefix } = stored.readData(project, stored.SETTINGS_FILE);
  const rename = variablePrefix ? getRename(project) : undefined;
  if (rename) renameInDocuments(project, rename);
}

/** The same result before and after settings.json is migrated. Undefined if nothing is renamed. */
function getRename(project: StagedProject): Rename | undefined {
  const settings = stored.readData(project, stored.SETTINGS_FILE);
  const applied = String(settings.variablePrefix ?? "");
  const removePrefix = (name: string) => name.slice(name.startsWith(applied) ? applied.length : 0);
  const names = stored.readStoredSettings(project).map(({ name }) => removePrefix(name));
  // A project of 0.3.0 whose record was lost never had unprefixed names.
  if (names.length === 0 || (applied && !settings.reportUnprefixedVariables)) return undefined;
  return { names, prefix: applied || toVariablePrefix(project.serverId) };
}

/** Matches an unprefixed name, except in `${prefix}NAME` and where it names a header or parameter. */
function createMentionPattern({ names }: Rename): RegExp {
  const excluded = "[\\w}-]|in the (?:header|cookie|URL parameter) ";
  return new RegExp(`(?<!${excluded})(?:${names.map(RegExp.escape).join("|")})\\b`, "g");
}

function renameInDocuments(project: StagedProject, rename: Rename): void {
  const mention = createMentionPattern(rename);
  for (const path of [project.readme, ...DOCUMENTS.map((file) => project.resolvePath(file))])
    project.editFile(path, (text) => text.replace(mention, `${rename.prefix}$&`));
}

function renameInCode(project: StagedProject, rename: Rename): void {
  const runtime = project.resolvePath(`src/openapi/${usesFlatRuntime(project) ? "" : "runtime/"}`);
  const overridesPath = project.resolvePath(stored.OVERRIDES_FILE);
  for (const [path, text] of readProjectCode(project)) {
    // An old runtime file that `--keep` retained also has the names in constants and messages.
    const isRuntime = path.startsWith(runtime) && path !== overridesPath && !path.endsWith(".d.ts");
    const renamed = isRuntime
      ? text.replace(RUNTIME_MENTION, `${rename.prefix}$&`)
      : prefixVariableReferences(text, rename);
    if (renamed !== text) project.plan.write(path, renamed);
  }
}

function prefixVariableReferences(source: string, rename: Rename): string {
  return listNodes(source, createMentionPattern(rename))
    .flatMap(listVariableReferences)
    .flatMap((node) => (node && rename.names.includes(getName(node) ?? "") ? node : []))
    .map((node) => getStart(node) + (node.type === "Identifier" ? 0 : 1))
    .sort((a, b) => b - a)
    .reduce((text, offset) => spliceText(text, offset, offset, rename.prefix), source);
}

/** The names or string literals with which `node` reads or stubs an environment variable. */
function listVariableReferences(node: Node): (Node | null | undefined)[] {
  const readers = ["setting", "requiredSetting", "stubEnv"];
  if (node.type === "CallExpression" && readers.includes(getName(node.callee) ?? ""))
    return node.arguments.slice(0, 1).filter(getStringValue);
  if (node.type === "ObjectProperty" && getName(node.key) === "variables")
    return node.value.type === "ArrayExpression" ? node.value.elements.filter(getStringValue) : [];
  if (!("computed" in node && "object" in node) || getName(node.object) !== "env") return [];
  return node.computed ? [node.property].filter(getStringValue) : [node.property];
}

function renameInSecretsFiles(project: StagedProject, rename: Rename) {
  const [notes, steps]: [string[], string[]] = [[], []];
  for (const path of findFiles(project, [".env*", ".dev.vars*"]).filter(isSecretsFile)) {
    if (!createMentionPattern(rename).test(readFileSync(path, "utf8").replaceAll("\0", "")))
      continue;
    const { text, renamed, duplicates } = renameAssignments(project.plan.read(path) ?? "", rename);
    project.plan.write(path, text);
    const file = project.toRelativePath(path);
    if (renamed.length > 0) notes.push(`Renamed in ${file}: ${describeRenames(renamed, rename)}.`);
    const advice = "Only the second is read, so check its value.";
    for (const name of duplicates)
      steps.push(`${file} sets both ${name} and ${rename.prefix}${name}. ${advice}`);
  }
  return { notes, steps };
}

/** Inserts the prefix before each assigned name, unless the prefixed name is assigned too. */
export function renameAssignments(
  source: string,
  { names, prefix }: Rename,
): { text: string; renamed: string[]; duplicates: string[] } {
  const assigned = new Set(source.matchAll(ASSIGNMENT).map(([, , name]) => name));
  const present = names.filter((name) => assigned.has(name));
  const duplicates = present.filter((name) => assigned.has(prefix + name));
  const renamed = present.filter((name) => !duplicates.includes(name));
  const text = source.replace(ASSIGNMENT, (assignment, start, name, rest) =>
    renamed.includes(name) ? start + prefix + name + rest : assignment,
  );
  return { text, renamed, duplicates };
}

/** The entries that start this project's server with an unprefixed variable. */
function listClientEntries(project: StagedProject, host: Host, rename: Rename) {
  const { installations } = loadClients(clients, { host, projectDir: project.root });
  return installations.flatMap((installation) =>
    installation.entries.flatMap((entry) => {
      const target = createClientTarget(installation, entry);
      const script = target && getScriptPath(target);
      const root = script && findProjectByScript(script)?.root;
      if (entry.name !== project.serverId && !(root && isSamePath(root, project.root))) return [];
      // The whole entry is searched, as some clients also have a list of variables to forward.
      const strings = new Set(JSON.stringify(entry.value).split(/["=]/));
      const names = rename.names.filter((name) => strings.has(name));
      if (names.length === 0) return [];
      const { path } = entry.map.source;
      const step = `In ${installation.client.label}'s entry "${entry.name}" (${path}), rename ${describeRenames(names, rename)}.`;
      return { path, step };
    }),
  );
}

/** A step for each file that was not rewritten and may still mean one of the variables. */
function listMentions(project: StagedProject, rename: Rename, skipped: string[]): string[] {
  const changed = new Set(project.plan.changes.map(({ path }) => path));
  const paths = new Set([...readProjectCode(project).keys(), ...findFiles(project, OTHER_FILES)]);
  return [...paths].flatMap((path) => {
    if (skipped.includes(path) || path.endsWith(".d.ts")) return [];
    const text = changed.has(path) ? project.plan.read(path) : readFileSync(path, "utf8");
    const names = [...new Set(text?.match(createMentionPattern(rename)))];
    if (names.length === 0) return [];
    return `Where ${project.toRelativePath(path)} means this server's variable, rename ${describeRenames(names, rename)}.`;
  });
}

function findFiles({ root }: StagedProject, patterns: string[]): string[] {
  return globSync(patterns, { cwd: root })
    .map((file) => join(root, file))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .sort();
}

function describeRenames(names: string[], { prefix }: Rename): string {
  return formatList(names.map((name) => `${name} to ${prefix}${name}`));
}
