import fs from "fs-extra";
import { measureMedians, measureTime } from "../measure.js";

export const COMMANDS = {
  list: "list",
  "unregister <name>": "unregister s0 --client opencode",
  doctor: "doctor",
  "doctor <name>": "doctor s0",
};

/** Times `argv` in a home where OpenCode has `count` entries for `project`. */
export function createCommandTimer({ run, createDirectory, cli }, project, count, argv) {
  const entry = { type: "local", command: [process.execPath, `${project}/dist/index.js`] };
  const mcp = Object.fromEntries(Array.from({ length: count }, (_, n) => [`s${n}`, entry]));
  return () => {
    const HOME = createDirectory();
    fs.outputJsonSync(`${HOME}/.config/opencode/opencode.json`, { mcp }, { spaces: 2 });
    return measureTime(() => run([cli, ...argv.split(" ")], HOME, { HOME }));
  };
}

/** The commands that have no peer, each on a usual input and on a hundred times that. */
export default async function commands(bench, report) {
  const project = bench.project();
  for (const [name, argv] of Object.entries(COMMANDS)) {
    const [ours, theirs] = await measureMedians(
      7,
      [500, 5].map((count) => createCommandTimer(bench, project, count, argv)),
    );
    report({ job: `${name}, among 500 servers`, ours, against: "among 5", theirs, atMost: null });
  }
}
