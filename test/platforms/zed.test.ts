import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { isolateClients } from "../clients/isolation.ts";
import { createPortableClone, takeRecordedStarts } from "../support/cloning.ts";
import { installFromConda, installFromDebian } from "./install.ts";

const USER_FILE = "~/.config/zed/settings.json";
const PATIENT = { timeout: 240_000, interval: 2000 };

let zed = "";
beforeAll(async () => {
  await installFromDebian("xvfb", "sqlite3", "mesa-vulkan-drivers", "libvulkan1", "iproute2");
  // The program on PATH only hands over to this one, which would then outlive the test.
  zed = join(await installFromConda("zed", "0.226.4"), "../../lib/zed/zed-editor");
});

test("Zed starts what doctor reports as healthy, and a clone's portable entry once its directory is trusted", async () => {
  const { sandbox, cwd, expected } = await createPortableClone("zed", { passesVariable: false });
  const createEntry = (name, fields) => ({
    command: process.execPath,
    args: [expected.script, name],
    ...fields,
  });
  sandbox.write(USER_FILE, {
    telemetry: { diagnostics: false, metrics: false },
    auto_update: false,
    auto_install_extensions: { html: false },
    context_servers: {
      "of-extension": { settings: { key: "value" } },
      off: createEntry("off", { enabled: false }),
      "no-switch": createEntry("no-switch", { disabled: true }),
    },
  });
  await sandbox.runCliOk([
    "register",
    "for-user",
    "--client",
    "zed",
    "--",
    "node",
    expected.script,
    "for-user",
  ]);
  const listStartedByDoctor = async () => {
    await sandbox.runCliJson(["doctor", "--all", "--client", "zed"], { cwd });
    return takeRecordedStarts(sandbox);
  };
  const untrusted = await listStartedByDoctor();
  expect(Object.keys(untrusted).sort()).toEqual(["for-user", "no-switch"]);

  const { run } = await isolateClients(sandbox);
  const display = run(
    "Xvfb",
    ["-displayfd", "1", "-nolisten", "unix", "-screen", "0", "1000x700x24"],
    { timeout: 0 },
  );
  onTestFinished(() => void display.kill());
  const number = await new Promise((resolve) => display.stdout.once("data", resolve));
  const env = {
    DISPLAY: `:${Number(String(number))}`,
    ZED_ALLOW_EMULATED_GPU: "1",
    ZED_ALLOW_ROOT: "true",
  };
  async function expectZedToStart(servers) {
    const editor = run(zed, [sandbox.resolvePath(cwd)], { env, timeout: 0 });
    onTestFinished(() => void editor.kill("SIGKILL"));
    const started = {};
    await expect
      .poll(() => Object.assign(started, takeRecordedStarts(sandbox)), PATIENT)
      .toEqual(servers);
    editor.kill("SIGKILL");
    await editor;
    expect(takeRecordedStarts(sandbox)).toEqual({});
  }
  await expectZedToStart(untrusted);

  // Zed has made its database by now. Trusting the directory above is one of the choices it offers.
  const trust = `insert into trusted_worktrees (absolute_path) values ('${sandbox.resolvePath(`${cwd}/..`)}')`;
  await sandbox.runOk("sqlite3", [
    sandbox.resolvePath("~/.local/share/zed/db/0-stable/db.sqlite"),
    trust,
  ]);
  const trusted = await listStartedByDoctor();
  expect(trusted.demo).toMatchObject(expected);
  await expectZedToStart(trusted);
});
