// Opens a directory in VS Code, and starts each named server as a person would.
// Usage: node drive-vscode.js <code-server> <playwright-core> <directory> <name>...
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [program, playwright, directory, ...names] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(playwright);
const ADDRESS = "127.0.0.1:8080";

const editor = spawn(
  program,
  [
    "--auth=none",
    `--bind-addr=${ADDRESS}`,
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-workspace-trust",
    `--user-data-dir=${join(homedir(), ".config", "Code")}`,
  ],
  { detached: true, stdio: ["ignore", "pipe", "ignore"] },
);
process.on("exit", () => process.kill(-editor.pid, "SIGKILL"));
process.on("SIGTERM", () => process.exit(1));
for await (const line of createInterface({ input: editor.stdout })) {
  if (line.includes("listening on http")) break;
}
editor.stdout.resume();

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage();
page.setDefaultTimeout(120_000);
const row = (text) => page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first();

/** The command and the servers appear some time after the window does. */
async function findServer(name) {
  for (let attempt = 1; ; attempt++) {
    try {
      await page.keyboard.press("Escape");
      await page.keyboard.press("F1");
      await page.locator(".quick-input-box input").fill(">MCP: List Servers", { timeout: 10_000 });
      await row("MCP: List Servers").click({ timeout: 10_000 });
      await row(name).waitFor({ timeout: 10_000 });
      return row(name);
    } catch (error) {
      if (attempt === 12) throw error;
    }
  }
}

try {
  await page.goto(`http://${ADDRESS}/?folder=${encodeURIComponent(directory)}`);
  await page.locator(".monaco-workbench .statusbar").waitFor();
  for (const name of names) {
    await (await findServer(name)).click();
    await row("Start Server").click();
    if (name.includes("input")) {
      await page.locator(".quick-input-widget", { hasText: "Which value" }).waitFor();
      await page.keyboard.press("Enter");
    }
    let state;
    do state = /Running|Error/.exec(await (await findServer(name)).innerText());
    while (!state);
    console.log(name, state[0]);
  }
} catch (error) {
  console.error(error, await page.locator("body").innerText());
  process.exitCode = 1;
}
await browser.close();
process.exit();
