import { createStartTimer, measureMedians } from "../measure.js";

export default async function views({ project, run, cli }, report) {
  const [withViews, plain] = [project(), project()];
  run([cli, "add", "view", "hello", "--no-install"], withViews);
  run([cli, "add", "view", "get_current_time", "--no-install"], withViews);
  run("npm install", withViews);
  run("npm run build", withViews);
  const starts = [withViews, plain].map((path) => createStartTimer(`${path}/dist/index.js`));
  const [ours, theirs] = await measureMedians(61, starts);
  report({ job: "Start with two views", ours, against: "our plain server", theirs, atMost: 1.1 });
}
