import { existsSync, readdirSync, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { Document } from "../formats/document.ts";
import type { Plan } from "../fs/plan.ts";
import { type Manifest, openManifest, readManifest } from "./manifest.ts";
import type { PrimitiveKind } from "./primitive.ts";
import { loadProject, type Project } from "./project.ts";
import { getRecordedMap } from "./record.ts";
import { parseSettings, SETTINGS_MODULE, type Setting } from "./settings.ts";
import { isSourcePath, listSourceFiles } from "./source/files.ts";
import { findRegisteredNames, findServerFile } from "./source/server.ts";

/** A name that the server registers, and the file that it comes from. */
export interface RegisteredName {
  name: string;
  file: string;
}

/** The part of an add-on that reports what no source file names. */
export interface Feature {
  /** Its key in the record, and its directory under templates/addons. */
  id: string;
  /** What the server reads on any transport: doctor checks these, and packages ask for them. */
  getSettings?(project: StagedProject): Setting[];
  /** The tools that it serves from data. */
  listTools?(project: StagedProject): RegisteredName[];
}

/** Replaces README.md in a directory that already has the user's README. */
export const FALLBACK_README = "MCP.md";

/** A project as it will be once a plan is committed. Every edit of a project goes through this. */
export class StagedProject implements Project {
  readonly plan: Plan;
  readonly root: string;
  readonly #features: readonly Feature[];
  #sourcesOnDisk?: [string, string][];
  #sourceDirectory?: string;

  constructor(plan: Plan, root: string, features: readonly Feature[]) {
    this.plan = plan;
    this.root = root;
    this.#features = features;
  }

  get manifest(): Manifest {
    return readManifest(this.root, this.plan);
  }

  get serverId(): string {
    return loadProject(this.root, this.manifest).serverId;
  }

  editManifest(): Document {
    return openManifest(this.plan, this.root);
  }

  /** The text of each source file, by its path. */
  get sources(): Map<string, string> {
    this.#sourcesOnDisk ??= this.#isBeingCreated()
      ? []
      : listSourceFiles(this.root).map((path) => [path, this.plan.scan(path)]);
    const sources = new Map(this.#sourcesOnDisk);
    for (const { path, action } of this.plan.changes) {
      if (action === "delete") sources.delete(path);
      else if (isSourcePath(relative(this.root, path)))
        sources.set(path, this.plan.read(path) ?? "");
    }
    return sources;
  }

  /** The file that constructs the server, unless that is ambiguous. */
  get serverFile(): string | undefined {
    return findServerFile(this.sources);
  }

  /** Turns a path of the generated layout into this project's own. */
  resolvePath(generated: string): string {
    if (!generated.startsWith("src/")) return join(this.root, generated);
    this.#sourceDirectory ??= this.#findSourceDirectory();
    return join(this.root, this.#sourceDirectory, generated.slice("src/".length));
  }

  /** The path from the root, with forward slashes on every platform. */
  toRelativePath(path: string): string {
    return relative(this.root, path).replaceAll(sep, "/");
  }

  read(generated: string): string | undefined {
    return this.plan.read(this.resolvePath(generated));
  }

  /** Stages a change of the file at the absolute `path`, if it exists. */
  editFile(path: string, change: (text: string) => string): void {
    const text = this.plan.read(path);
    if (text !== undefined) this.plan.write(path, change(text));
  }

  has({ id }: Feature): boolean {
    return id in getRecordedMap(this, "addons");
  }

  /** Checks the disk, whatever the type of the file. */
  exists(generated: string): boolean {
    return existsSync(this.resolvePath(generated));
  }

  get #installedFeatures(): Feature[] {
    const recorded = getRecordedMap(this, "addons");
    return this.#features.filter(({ id }) => id in recorded);
  }

  /** Only the source files that pass `filter` are parsed. */
  listNames(
    kind: PrimitiveKind,
    filter?: (source: string, file: string) => boolean,
  ): RegisteredName[] {
    const inSources = [...this.sources]
      .filter(([file, source]) => filter?.(source, file) ?? true)
      .flatMap(([file, source]) =>
        findRegisteredNames(kind, source).map((name) => ({ name, file })),
      );
    const features = kind === "tool" ? this.#installedFeatures : [];
    return [...inSources, ...features.flatMap((feature) => feature.listTools?.(this) ?? [])];
  }

  findRegistrationFile(kind: PrimitiveKind, name: string): string | undefined {
    const candidates = this.listNames(kind, (source) => source.includes(name));
    return candidates.find((candidate) => candidate.name === name)?.file;
  }

  get settings(): Setting[] {
    const settings = this.#installedFeatures.flatMap((item) => item.getSettings?.(this) ?? []);
    const isNew = ({ name }: Setting): boolean => !settings.some((other) => other.name === name);
    return [...settings, ...parseSettings(this.read(SETTINGS_MODULE) ?? "").filter(isNew)];
  }

  /** The Markdown file that tells how to set the project up. */
  get readme(): string {
    const isDirectory = existsSync(this.root) && statSync(this.root).isDirectory();
    const names = isDirectory ? readdirSync(this.root) : [];
    const readmes = names.filter((name) => /^readme(\.\w+)?$/i.test(name));
    if (readmes.length === 0) return this.resolvePath("README.md");
    const markdown = readmes.find((name) => /\.md$/i.test(name));
    const usesFallback = this.#isBeingCreated() || names.includes(FALLBACK_README);
    return this.resolvePath(markdown && !usesFallback ? markdown : FALLBACK_README);
  }

  #findSourceDirectory(): string {
    if (existsSync(join(this.root, "src"))) return "src";
    const [top = "", below] = relative(this.root, this.serverFile ?? this.root).split(sep);
    return below === undefined ? "src" : top;
  }

  /** The directory of a new project may contain unrelated files. */
  #isBeingCreated(): boolean {
    return !existsSync(join(this.root, "package.json"));
  }
}
