import { statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createInProcessProject } from "../support/in-process.ts";

test.skipIf(process.platform === "win32")(
  "an env file that receives the token becomes readable only by its owner",
  async () => {
    const parent = createInProcessProject();
    await parent.run("app", "--yes", "--no-install", "--no-git");
    const project = createInProcessProject(parent.resolvePath("app"));
    const paths = [".env", ".dev.vars"].map(project.resolvePath);
    for (const path of paths) writeFileSync(path, "A=1\n", { mode: 0o644 });
    expect((await project.run("add", "http", "--no-install")).error).toBeUndefined();
    expect(project.read(".env")).toMatch(/^A=1\nMCP_AUTH_TOKEN=/);
    expect(paths.map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
  },
);
