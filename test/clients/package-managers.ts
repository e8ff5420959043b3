import { delimiter } from "node:path";
import fs from "fs-extra";
import { onTestFinished } from "vitest";
import { createSandbox } from "../support/sandbox.ts";
import { getInstalledPath } from "./isolation.ts";

export const MANAGERS = {
  "pnpm 10": ["pnpm", "pnpm10/bin/pnpm.cjs"],
  "pnpm 12": ["pnpm", "pnpm/pnpm"],
  "Yarn 1": ["yarn", "yarn/bin/yarn.js"],
  "Yarn 4": ["yarn", "@yarnpkg/cli-dist/bin/yarn.js"],
  Bun: ["bun", "bun/bin/bun.exe"],
  npm: ["npm"],
};

/** A sandbox that has this package manager on its PATH. */
export function createManagerSandbox(label) {
  const [name, program] = MANAGERS[label];
  const registry = process.env.npm_config_registry ?? "";
  const sandbox = createSandbox({
    CI: "true",
    DO_NOT_TRACK: "1",
    YARN_ENABLE_TELEMETRY: "0",
    ...(registry && { YARN_NPM_REGISTRY_SERVER: registry }),
  });
  onTestFinished(() => fs.removeSync(sandbox.root));
  if (label === "Yarn 1" && registry) sandbox.env.YARN_REGISTRY = registry;
  if (program)
    fs.ensureSymlinkSync(getInstalledPath(program), sandbox.resolvePath(`~/bin/${name}`));
  sandbox.env.PATH = sandbox.resolvePath("~/bin") + delimiter + sandbox.env.PATH;
  return { sandbox, name };
}
