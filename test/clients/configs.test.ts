import { join } from "node:path";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { createSandbox, REPOSITORY_ROOT } from "../support/sandbox.ts";
import { isolateClients } from "./isolation.ts";

const fixtures = join(REPOSITORY_ROOT, "test/fixtures/configs");
const FOLDERS = { opencode: "~/.config/opencode", cline: "~/.cline/data/settings" };

/** The names of the servers that the real client reads from its files. */
async function listLoadedServers(client, sandbox) {
  const { run } = await isolateClients(sandbox);
  if (client === "cline")
    return JSON.parse((await run("cline", ["config", "mcp", "--json"])).stdout).map(
      ({ name }) => name,
    );
  return Object.keys(JSON.parse((await run("opencode", ["debug", "config", "--pure"])).stdout).mcp);
}

test.each(fs.readJsonSync(join(fixtures, "cases.json")))(
  "$file: $expect",
  async ({ client, file, saveAs, expect: expected, symlink, mode = "0644" }) => {
    const sandbox = createSandbox();
    const path = sandbox.resolvePath(`${FOLDERS[client]}/${saveAs}`);
    const original = fs.readFileSync(join(fixtures, file), "utf8");
    const target = symlink ? sandbox.resolvePath("dotfiles/config") : path;
    sandbox.write(target, original);
    fs.chmodSync(target, mode);
    if (symlink) fs.ensureSymlinkSync(target, path);
    const register = (...flags) =>
      sandbox.runCliJson([
        "register",
        "demo",
        "--client",
        client,
        ...flags,
        "--",
        "node",
        "/srv/demo/index.js",
      ]);

    const { exitCode, error } = await register();
    if (expected !== "add-or-refuse") expect(exitCode).toBe(expected === "add" ? 0 : 1);
    if (error) {
      expect(sandbox.read(path)).toBe(original);
      if (expected !== "refuse-then-update-with-force")
        return expect(error.message).toMatch(new RegExp(`${saveAs}, line \\d+: .+`));
      await register("--force");
      expect(sandbox.read(path).replace(/"[^"]*\/node"/, '"node"')).toBe(
        original.replace("/old/", "/srv/"),
      );
    } else {
      const edited = sandbox.read(path);
      const remaining = [...edited].reduce(
        (rest, character) => (rest.startsWith(character) ? rest.slice(1) : rest),
        original,
      );
      expect(remaining).toBe("");
      await sandbox.runCliOk(["unregister", "demo", "--client", client]);
      if (/"mcp"/.test(original) || (client === "cline" && original))
        expect(sandbox.read(path)).toBe(original);
      await register();
    }
    expect(fs.lstatSync(path).isSymbolicLink()).toBe(Boolean(symlink));
    expect(fs.statSync(path).mode & 0o777).toBe(Number.parseInt(mode, 8));
    expect(await listLoadedServers(client, sandbox)).toContain("demo");
  },
);
