import fs from "fs-extra";
import { measureMedians, measureTime } from "../measure.js";

/** Shaped like a long-used .claude.json: many projects, each with a history. */
function claudeFile(readMemoryMegabytes) {
  const history = Array.from({ length: 50 }, (_, index) => ({
    display: `prompt ${index} `.repeat(10),
    pastedContents: {},
  }));
  const projects = Array.from({ length: readMemoryMegabytes * 108 }, (_, index) => [
    `/code/p${index}`,
    { history },
  ]);
  return { projects: Object.fromEntries(projects), mcpServers: {} };
}

const notes = { type: "local", command: ["node", "/srv/notes.js"] };

export const CONFIGS = [
  {
    label: "a small opencode.json",
    client: "opencode",
    path: ".config/opencode/opencode.json",
    data: { mcp: { notes } },
  },
  {
    label: "a 10 MB .claude.json",
    client: "claude-code",
    path: ".claude.json",
    data: claudeFile(10),
    limit: 1000,
  },
];

export function createRegisterTimer(
  { run, createDirectory, cli },
  { client, path, data },
  argv = [cli, "register", "demo", "--client", client, "--", "node", "/srv/x.js"],
) {
  const text = JSON.stringify(data, null, 2);
  return () => {
    const HOME = createDirectory();
    fs.outputFileSync(`${HOME}/${path}`, text);
    const ms = measureTime(() => run(argv, HOME, { HOME }));
    if (!fs.readFileSync(`${HOME}/${path}`, "utf8").includes('"demo"'))
      throw new Error(`${argv[0]} wrote no entry`);
    fs.removeSync(HOME);
    return ms;
  };
}

export default async function register(bench, report) {
  const addMcp = bench.install("add-mcp@2.4.0", "add-mcp");
  for (const config of CONFIGS) {
    const peerArgv = [addMcp, "node /srv/x.js", "-n", "demo", "-a", config.client, "-g", "-y"];
    const [ours, theirs] = await measureMedians(11, [
      createRegisterTimer(bench, config),
      createRegisterTimer(bench, config, peerArgv),
    ]);
    const job = `register, ${config.label}`;
    report({ job, ours, against: "add-mcp", theirs });
    if (config.limit) report({ job, ours, theirs: config.limit });
  }
}
