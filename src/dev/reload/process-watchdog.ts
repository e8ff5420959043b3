import { once } from "node:events";
import { execa } from "execa";
import { HAS_PROCESS_GROUPS, killProcessTree } from "../../process/kill.ts";
import type { Subprocess } from "./server-process.ts";

/** Kills the process groups on its last input line when its stdin ends. */
const SCRIPT = "while read -r line; do groups=$line; done; kill -s KILL -- $groups";

/** Ensures that no child outlives the launcher, even if that is killed while the child is blocked. */
export class ProcessWatchdog {
  readonly #children = new Set<Subprocess>();
  // On Windows, Node's children exit with their parent. With no shell, a child exits at the end of stdin.
  readonly #shell = HAS_PROCESS_GROUPS
    ? execa("/bin/sh", ["-c", SCRIPT], { detached: true, reject: false })
    : undefined;

  spawnNode(args: string[], cwd: string): Subprocess {
    const options = {
      ipc: true,
      serialization: "json",
      buffer: false,
      cleanup: false,
      reject: false,
    } as const;
    const argv = [...process.execArgv, ...args];
    const child = execa(process.execPath, argv, { ...options, cwd, detached: HAS_PROCESS_GROUPS })
      .nodeChildProcess as Subprocess;
    child.killTree = () => killProcessTree(child);
    if (child.pid === undefined) return child;
    this.#children.add(child);
    this.#sendProcessGroups();
    child.once("exit", () => {
      killProcessTree(child);
      this.#children.delete(child);
      this.#sendProcessGroups();
    });
    return child;
  }

  async close(): Promise<void> {
    for (const child of this.#children) killProcessTree(child);
    await Promise.all(this.#children.values().map((child) => once(child, "exit")));
    this.#shell?.stdin.end();
    await this.#shell;
  }

  #sendProcessGroups(): void {
    this.#shell?.stdin.write(`${[...this.#children].map(({ pid }) => `-${pid}`).join(" ")}\n`);
  }
}
