import { expect, inject, onTestFinished } from "vitest";
import { openTerminal } from "./pty.js";

/** Runs the CLI in a terminal, 80 columns wide. */
export async function runInTerminal(sandbox, args, cwd = ".", rows = 100) {
  const argv = [process.execPath, inject("bin"), ...args];
  const terminal = openTerminal(argv, { cwd: sandbox.resolvePath(cwd), env: sandbox.env, rows });
  onTestFinished(terminal.close);
  const waitFor = async (text) => {
    const hasTextOrExited = () =>
      [text, "exit status"].some((part) => terminal.text().includes(part));
    await expect.poll(hasTextOrExited, { timeout: 120_000 }).toBe(true);
    expect(terminal.text().trimEnd()).toContain(text);
    return terminal.text();
  };
  return {
    waitFor,
    async answer(prompt, ...keys) {
      await waitFor(prompt);
      terminal.press(...keys);
    },
  };
}
