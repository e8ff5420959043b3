import { delimiter, join } from "node:path";
import fs from "fs-extra";
import { afterEach, expect, test, vi } from "vitest";
import { copyTemplateSources } from "../support/template-sources.ts";

const copySources = () =>
  copyTemplateSources("base", "shared/settings", "shared/limits", "shared/runtime", "addons/files");

afterEach(() => {
  vi.unstubAllEnvs();
  vi.doUnmock("node:path");
  vi.doUnmock("node:fs/promises");
});

async function createProject(...allowed) {
  const { root, load } = copySources();
  for (const path of [".env", ".ssh/key", ".ssh/.old", "docs/.git/config", "docs/note.txt"])
    fs.outputFileSync(join(root, path), "text");
  fs.symlinkSync(join(root, ".ssh"), join(root, "keys"), "junction");
  fs.symlinkSync(join(root, "docs"), join(root, ".docs"), "junction");
  fs.linkSync(join(root, ".env"), join(root, "docs/settings.txt"));
  vi.stubEnv("ALLOWED_DIRECTORIES", allowed.join(delimiter));
  return { root, load, ...(await load("lib/allowed-paths.ts")) };
}

test.each([
  ".env",
  ".ENV",
  ".ssh",
  ".ssh/key",
  "docs/.git/config",
  "docs/../.ssh/key",
  "keys/key",
  ".docs/note.txt",
  "docs/settings.txt",
])("%s is rejected with the same message as a file that does not exist", async (path) => {
  const { allowedPath } = await createProject(".");
  const absent = await allowedPath("absent").catch(({ message }) => message);
  await expect(allowedPath(path)).rejects.toThrow(absent.replace("absent", path));
});

test("a hidden directory can be allowed by name, but the server's own .env cannot", async () => {
  const { root, allowedPath } = await createProject(".", ".ssh", ".env");
  expect(await allowedPath(".ssh/key")).toBe(join(root, ".ssh/key"));
  await expect(allowedPath(".ssh/.old")).rejects.toThrow("hidden");
  await expect(allowedPath(".env")).rejects.toThrow("hidden");
});

test("a listing omits hidden names", async () => {
  const { load } = await createProject(".");
  const registerTool = vi.fn();
  (await load("tools/list-directory.ts")).registerListDirectoryTool({ registerTool });
  const { content } = await registerTool.mock.lastCall[2]({ path: ".", offset: 0 });
  expect(JSON.parse(content[0].text).entries).toEqual(["docs/", "keys", "node_modules", "src/"]);
});

test("on Windows, no file call is made for a path on another share or drive", async () => {
  const realpath = vi.fn(async (path) => path);
  const stat = vi.fn(async (path) => ({ dev: 1n, ino: path }));
  vi.doMock("node:path", async () => (await vi.importActual("node:path")).win32);
  vi.doMock("node:fs/promises", () => ({ realpath, stat }));
  vi.stubEnv("ALLOWED_DIRECTORIES", String.raw`C:\notes;\\office\share;\\?\UNC\office\more`);
  const { allowedPath } = await copySources().load("lib/allowed-paths.ts");
  for (const path of [
    String.raw`\\elsewhere\share\a`,
    "//elsewhere/share/a",
    String.raw`\\?\UNC\elsewhere\share\a`,
    String.raw`\\.\pipe\elsewhere`,
    String.raw`\\office\elsewhere\a`,
    String.raw`Z:\elsewhere`,
  ]) {
    await expect(allowedPath(path)).rejects.toThrow("outside");
  }
  expect([...realpath.mock.calls, ...stat.mock.calls].join()).not.toContain("elsewhere");
  for (const path of [String.raw`c:\NOTES\a`, String.raw`\\office\share\a`])
    expect(await allowedPath(path)).toBe(path);
});
