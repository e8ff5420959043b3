import {
  getRecordedMap,
  getRelease,
  isOlderVersion,
  isScaffolded,
  openRecord,
  updateRecordedMap,
} from "../../project/record.ts";
import type { StagedProject } from "../../project/staged-project.ts";

/** A generated file, and text that distinguishes it from a user's file of that name. */
type Marker = [file: string, text?: string];

const SCAFFOLD_MARKERS: Marker[] = [
  ["rolldown.config.ts", "lighter-validator"],
  ["rolldown.config.ts", "lighterValidator"],
  ["src/index.ts", "protocolOutput"],
  ["src/index.ts", "guardStdio"],
];
/** All that `add tool` left in a project that was not scaffolded. */
const TEST_MARKER: Marker = ["test/test-server.ts", "The registrations under test"];
const ADDON_MARKERS: Record<string, Marker> = {
  calculator: ["src/lib/arithmetic.ts", "calculate"],
  files: ["src/lib/allowed-paths.ts", "allowedPath"],
  github: ["src/lib/github.ts", "GITHUB_API_URL"],
  postgres: ["src/lib/postgres-pool.ts", "DATABASE_URL"],
  http: ["src/http/endpoint.ts", "cpEndpoint"],
  oauth: ["src/http/oauth.ts", "registerOAuth"],
  cloudflare: ["rolldown.worker.ts"],
  docker: ["Dockerfile", "else exec node "],
  ci: [".github/workflows/ci.yml", "persist-credentials: false\n      - uses: actions/setup-node"],
  publish: ["scripts/stage-bundle.js", "server.json"],
  openapi: ["src/openapi/operations.json", '"operations"'],
  views: ["scripts/bundle-views.ts", "bundleViews"],
};

/** Stages `scaffolded` and the add-on ids, which 0.2.0 did not record. 0.1.0 had no record. */
export function inferRecord(project: StagedProject): void {
  const release = getRelease(project);
  if (release && !isOlderVersion(release, "0.3.0")) return;
  const stripSpaces = (text: string): string => text.replace(/\s/g, "");
  const matchesMarker = ([file, marker = ""]: Marker): boolean =>
    project.exists(file) && stripSpaces(project.read(file) ?? "").includes(stripSpaces(marker));
  const hasScaffold = isScaffolded(project) || SCAFFOLD_MARKERS.some(matchesMarker);
  const entries = Object.entries(ADDON_MARKERS).filter(([, marker]) => matchesMarker(marker));
  if (!hasScaffold && entries.length === 0 && !matchesMarker(TEST_MARKER)) return;

  openRecord(project).set(["release"], release ?? "0.1.0");
  if (hasScaffold) openRecord(project).set(["scaffolded"], true);
  const inferred = Object.fromEntries(entries.map(([id]) => [id, {}]));
  updateRecordedMap(project, "addons", { ...inferred, ...getRecordedMap(project, "addons") });
}
