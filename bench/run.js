// Times us and the peers in turn, and prints each ratio. Usage: npm run bench [-- job...]
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { prepare } from "./workbench.js";

const available = readdirSync(new URL("jobs", import.meta.url)).map((file) =>
  file.replace(/\.js$/, ""),
);
const jobs = process.argv.length > 2 ? process.argv.slice(2) : available;
const unknown = jobs.find((job) => !available.includes(job));
if (unknown) {
  console.error(`There is no job "${unknown}". The jobs are: ${available.join(", ")}.`);
  process.exit(2);
}

const bench = await prepare();
console.log(
  `Node ${process.version}, ${process.platform}, ${cpus().length} x ${cpus()[0].model}\n`,
);
console.log(
  "| Job | Ours | Against | Theirs | Ratio | Target | Met |\n|---|--:|---|--:|--:|--:|---|",
);

/** `against` names the peer, or is "limit" where `theirs` is a fixed bound. */
function report({ job, ours, against = "limit", theirs, unit = "ms", atMost = 1, atLeast }) {
  const ratio = ours / theirs;
  const amount = (value) => `${Math.round(value).toLocaleString("en")} ${unit}`;
  const target = atLeast ? `≥ ${atLeast}` : atMost ? `≤ ${atMost}` : "";
  const met = target && ((atLeast ? ratio >= atLeast : ratio <= atMost) ? "yes" : "no");
  console.log(
    `| ${[job, amount(ours), against, amount(theirs), ratio.toFixed(2), target, met].join(" | ")} |`,
  );
}

try {
  for (const job of jobs) await (await import(`./jobs/${job}.js`)).default(bench, report);
} finally {
  bench.cleanUp();
}
