import { readdirSync, readFileSync } from "node:fs";
import { CURRENT_RELEASE, isOlderVersion } from "../project/record.ts";
import type { StagedProject } from "../project/staged-project.ts";
import { getTemplatePath } from "../project/template-path.ts";

/** A release's template files, by their paths under templates/. */
type StoredTemplates = Record<string, string>;

/** What changed in a release for projects that have the file `where`. */
interface ReleaseNote {
  release: string;
  where: string;
  /** The safety bug that it fixed. */
  fault?: string;
  /** What the user must do. */
  step?: string;
}

const templateCache = new Map<string, StoredTemplates>();

const readReleaseFile = <Data>(name: string): Data =>
  JSON.parse(readFileSync(getTemplatePath("releases", `${name}.json`), "utf8"));

/** Lists `release` and each later one that has stored templates, oldest first. */
export function listReleasesSince(release: string): string[] {
  return readdirSync(getTemplatePath("releases"))
    .flatMap((name) => /^([\d.]+)\.json$/.exec(name)?.[1] ?? [])
    .filter((version) => !isOlderVersion(version, release))
    .sort((a, b) => (isOlderVersion(a, b) ? -1 : 1));
}

/** Returns undefined for the current release, whose templates are the directories on disk. */
export function loadTemplates(release = CURRENT_RELEASE): StoredTemplates | undefined {
  const [version] = release === CURRENT_RELEASE ? [] : listReleasesSince(release);
  const load = (name: string) => readReleaseFile<{ templates: StoredTemplates }>(name).templates;
  return version ? templateCache.getOrInsertComputed(version, load) : undefined;
}

export function describeUnfinishedUpgrade(from: string): string {
  return `The upgrade from ${from} to ${CURRENT_RELEASE} is unfinished: it has not been built and checked.`;
}

export function getNotesSince(project: StagedProject, release: string): ReleaseNote[] {
  return readReleaseFile<ReleaseNote[]>("notes").filter(
    (note) => isOlderVersion(release, note.release) && project.exists(note.where),
  );
}
