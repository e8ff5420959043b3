import fs from "fs-extra";
import { buildRelease } from "../../test/support/releases.js";
import { measureMedians, measureTime } from "../measure.js";

export default async function upgrade({ run, createDirectory, cli }, report) {
  const old = await buildRelease("0.1.0");
  const [large, small] = [createDirectory(), createDirectory()];
  for (const path of [large, small]) run(["node", old, ".", "--no-install", "--no-git"], path);
  for (let index = 0; index < 200; index++)
    run(["node", old, "add", "tool", `tool_${index}`, "--param", "city", "--no-install"], large);

  for (const argv of ["upgrade", "remove starters"]) {
    const createCopyTimer = (path) => () => {
      const copy = createDirectory();
      fs.copySync(path, copy);
      return measureTime(() => run([cli, ...argv.split(" "), "--no-install"], copy));
    };
    const [ours, theirs] = await measureMedians(11, [
      createCopyTimer(large),
      createCopyTimer(small),
    ]);
    report({
      job: `${argv}, among 200 tools`,
      ours,
      against: "in a new project",
      theirs,
      atMost: 2,
    });
  }
}
