import { createServer } from "node:http";
import { join } from "node:path";
import fs from "fs-extra";
import { expect, inject, onTestFinished, test } from "vitest";
import { createSandbox, REPOSITORY_ROOT } from "../support/sandbox.ts";
import { isolateClients } from "./isolation.ts";

const RESULT = JSON.stringify({ total_count: 1, items: [{ full_name: "acme/found" }] });

test("the walk-through's commands work as written, and both clients get GitHub's answer", async () => {
  const github = createServer((_, response) => response.end(RESULT));
  await new Promise((resolve) => github.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => github.close());
  // Installed globally, as the README has it.
  const sandbox = createSandbox({
    GITHUB_API_URL: `http://127.0.0.1:${github.address().port}`,
  });
  sandbox.env.npm_config_prefix = sandbox.resolvePath("~/global");
  sandbox.env.PATH = `${sandbox.resolvePath("~/global/bin")}:${sandbox.env.PATH}`;
  await sandbox.runOk("npm", ["install", "--global", inject("tarball")]);

  const page = fs.readFileSync(join(REPOSITORY_ROOT, "docs/walkthrough.md"), "utf8");
  const [create, ...blocks] = [...page.matchAll(/```sh\n([^`]+)```/g)].map(
    ([, commands]) => commands,
  );
  await sandbox.runOk("sh", ["-ec", create]);
  let output = "";
  let watched = "";
  for (const commands of blocks.slice(0, -1)) {
    if (commands.includes("npm run dev")) {
      const dev = sandbox.run("sh", ["-ec", commands], { cwd: "scout", detached: true });
      dev.all.on("data", (chunk) => (watched += chunk));
      onTestFinished(() => void process.kill(-dev.pid, "SIGINT"));
    } else output += (await sandbox.runOk("sh", ["-ec", commands], { cwd: "scout" })).stdout;
  }
  expect(output).toMatch(/acme\/found[\s\S]*scout in OpenCode and Cline[\s\S]*nodejs\/node/);

  const { startScript, runTurn } = await isolateClients(sandbox);
  await startScript([
    "-e",
    `require("http").createServer((_, response) => response.end(${JSON.stringify(RESULT)})).listen(${github.address().port}, "127.0.0.1", () => console.log("up"))`,
  ]);
  for (const client of ["opencode", "cline"])
    expect(await runTurn(client, "search_repositories", { query: "mcp" })).toContain("acme/found");
  await expect
    .poll(() => watched, { timeout: 30_000 })
    .toMatch(/opencode → search_repositories[\s\S]*cline.* → search_repositories/i);

  await sandbox.runOk("sh", ["-ec", blocks.at(-1)], { cwd: "scout" });
  expect((await sandbox.runCliJson(["list"])).servers).toEqual([]);
});
