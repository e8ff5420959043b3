import { join } from "node:path";
import fs from "fs-extra";
import semver from "semver";
import { growOurs } from "../many-tools.js";
import { createStartTimer, measureMedians, measureTime } from "../measure.js";
import { checkout } from "../workbench.js";
import { add200Tools, createAddTimer } from "./add.js";
import { createCallTimer } from "./call.js";
import { COMMANDS, createCommandTimer } from "./commands.js";
import { createCreateTimer, createScaffoldTimer } from "./create.js";
import { LEGACY, MODERN, rate } from "./http.js";
import { installGitHubDescription } from "./openapi.js";
import { CONFIGS, createRegisterTimer } from "./register.js";

/** Builds the last release from its commit. */
function buildLastRelease({ run, createDirectory, createWorkbench }) {
  const records = join(checkout, "templates/releases");
  const versions = fs.readdirSync(records).map((file) => file.replace(/\.json$/, ""));
  const [version] = semver.rsort(versions.filter((name) => semver.valid(name)));
  const { commit } = fs.readJsonSync(join(records, `${version}.json`));
  const source = createDirectory();
  run(["git", "clone", checkout, source]);
  for (const step of [`git checkout ${commit}`, "npm ci", "npm run build"]) run(step, source);
  return { version, bench: createWorkbench(source) };
}

/** Each row says how to get a measure from either CLI. The projects are made once for each. */
export function listRows(bench, description) {
  const { project, run, cli } = bench;
  const made = new Map();
  const once = (...flags) => {
    if (!made.has(flags.join())) made.set(flags.join(), project(...flags));
    return made.get(flags.join());
  };
  const createStartRow = (...flags) => createStartTimer(`${once(...flags)}/dist/index.js`);
  const createRateRow = (revision, count) => {
    const app = count ? project("--with", "http") : once("--with", "http");
    if (count) growOurs(bench, app, count);
    return rate(bench, app, "hello", revision);
  };
  const api = ["--openapi", description];
  const row = (job, rounds, measure, unit) => ({ job, rounds, measure, unit });
  return [
    row("npx → checked server, cold cache", 5, () => createCreateTimer(bench, "cold")),
    row("npx → checked server, warm cache", 15, () => createCreateTimer(bench, "warm")),
    row("Scaffold only", 41, () => createScaffoldTimer(bench)),
    row("Server start → tools listed", 41, () => createStartRow()),
    row("Start with four add-ons", 41, () =>
      createStartRow("--with", "calculator,files,github,postgres"),
    ),
    row("add tool --no-install", 41, () =>
      createAddTimer(bench, project("--no-install"), "--no-install"),
    ),
    row("The same, among 200 tools", 41, () =>
      createAddTimer(bench, add200Tools(bench, project("--no-install")), "--no-install"),
    ),
    row("remove tool --no-install", 21, () => {
      const app = project("--no-install");
      return () => {
        run([cli, "add", "tool", "unused", "--no-install"], app);
        return measureTime(() => run([cli, "remove", "tool", "unused", "--no-install"], app));
      };
    }),
    row(
      "upgrade --check",
      21,
      () => () => measureTime(() => run([cli, "upgrade", "--check"], once())),
    ),
    row("call hello", 21, () => createCallTimer(bench, once())),
    ...Object.entries(COMMANDS).flatMap(([name, argv]) =>
      [5, 500].map((count) =>
        row(`${name}, among ${count} servers`, 21, () =>
          createCommandTimer(bench, once(), count, argv),
        ),
      ),
    ),
    row("HTTP tools/call, 2026-07-28", 5, () => createRateRow(MODERN), "/s"),
    row("HTTP tools/call, 2025", 3, () => createRateRow(LEGACY), "/s"),
    row("HTTP tools/call, 2025, 100 tools", 3, () => createRateRow(LEGACY, 100), "/s"),
    row("HTTP tools/call, 2025, 1,000 tools", 3, () => createRateRow(LEGACY, 1000), "/s"),
    row("Generate from GitHub's API", 11, () =>
      createScaffoldTimer(bench, [cli, "app", ...api, "--no-install", "--no-git"]),
    ),
    row("Build that project", 7, () => {
      const app = once(...api);
      return () => measureTime(() => run("npm run build", app));
    }),
    row("Start with GitHub's API", 41, () => createStartRow(...api)),
    ...CONFIGS.map((config) =>
      row(`register, ${config.label}`, 21, () => createRegisterTimer(bench, config)),
    ),
  ];
}

/** No job that the last release had may be more than a tenth slower now. */
export default async function release(bench, report) {
  const last = buildLastRelease(bench);
  const description = installGitHubDescription(bench);
  const before = listRows(last.bench, description);
  for (const [index, { job, rounds, measure, unit }] of listRows(bench, description).entries()) {
    const [ours, theirs] = await measureMedians(rounds, [measure(), before[index].measure()]);
    const target = unit ? { unit, atLeast: 0.9 } : { atMost: 1.1 };
    report({ job, ours, against: `release ${last.version}`, theirs, ...target });
  }
}
