import type { ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { killProcessTree } from "../process/kill.ts";
import { spawnProcess } from "../process/run.ts";
import { type Redact, redactLines } from "../secrets/redactor.ts";
import { getErrorCode } from "../util/errors.ts";
import { getValueAt, parseJson } from "../util/json.ts";
import { readLines } from "./read-lines.ts";
import type { ResponseLimiter } from "./response-limiter.ts";

const LOG_TAIL_LINES = 100;
const LOG_CONTEXT_LINES = 4;
const MAX_LOG_LINE_LENGTH = 256 * 1024;
const MAX_PRINTED_LOG_LENGTH = 4 * 2 ** 20;
const MAX_EXCERPT_LENGTH = 500;
const MAX_STRAY_LINES = 100_000;
const MAX_STRAY_EXCERPTS = 5;
const GRACE_PERIOD_MS = 1500;

export interface ProcessExit {
  exitCode?: number | null;
  /** A predicate, such as "exited with status 1". */
  description: string;
}

interface ProcessObserver {
  limiter: ResponseLimiter;
  redact: Redact;
  onLog?(line: string): void;
}

/**
 * A stdio transport that also observes the process. The SDK's transport discards stray lines on
 * stdout and the exit status, which are the usual reasons why a client disconnects.
 */
export class ServerProcess implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Excerpts of the first lines on stdout that are not JSON-RPC messages. */
  readonly strayLines: string[] = [];
  /** Set if the process exited before `close`. */
  earlyExit?: ProcessExit;
  outlivedStdin = false;

  readonly #child: ChildProcess;
  readonly #observer: ProcessObserver;
  readonly #exited: Promise<true>;
  readonly #logTail: string[] = [];
  #closing?: Promise<void>;
  #printedLogLength = 0;
  #strayLineCount = 0;

  /** Spawns the process immediately. `options.env` is its entire environment. */
  constructor(
    { command, args }: { command: string; args: string[] },
    options: { env: NodeJS.ProcessEnv; cwd: string },
    observer: ProcessObserver,
  ) {
    const child = spawnProcess(command, args, options);
    const { stdin, stdout, stderr } = child;
    this.#child = child;
    this.#observer = observer;
    process.on("exit", this.#kill);
    stdin?.on("error", () => {});
    if (stdout && stderr) {
      stdout.on("data", (chunk: string) => {
        if (!observer.limiter.acceptBytes(Buffer.byteLength(chunk))) stdout.destroy();
      });
      readLines(stdout, (line) => this.#handleStdoutLine(line), { separator: /\r?\n/ });
      // An overlong line is omitted, as a secret that is truncated would not be redacted.
      const logOptions = { separator: /\r\n?|\n/, maxLength: MAX_LOG_LINE_LENGTH };
      readLines(stderr, (line) => this.#handleStderrLine(line), logOptions);
    }
    // A descendant may keep the pipes open after the exit, which would be reported as a timeout.
    child.on("exit", () => setTimeout(this.#kill, 100).unref());
    this.#exited = new Promise<ProcessExit>((resolve) => {
      child.on("error", (error) =>
        resolve({ description: `could not be started (${getErrorCode(error)})` }),
      );
      child.on("close", (exitCode, signal) => {
        const description = signal ? `was killed by ${signal}` : `exited with status ${exitCode}`;
        resolve({ exitCode, description });
      });
    }).then((exit) => {
      if (!this.#closing) this.earlyExit = exit;
      this.onclose?.();
      return true;
    });
  }

  /** The last lines of the log, redacted. */
  get stderr(): string {
    const lines = redactLines(this.#logTail, this.#observer.redact);
    return lines.map((line) => `${line.slice(0, MAX_EXCERPT_LENGTH)}\n`).join("");
  }

  async start(): Promise<void> {
    if (this.earlyExit) throw new Error(`The server ${this.earlyExit.description}.`);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  async #stop(): Promise<void> {
    const waitForExit = (): Promise<boolean> =>
      Promise.race([this.#exited, sleep(GRACE_PERIOD_MS, false, { ref: false })]);
    this.#child.stdin?.end();
    if (this.#observer.limiter.violation) this.#kill();
    this.outlivedStdin = !(await waitForExit());
    if (this.outlivedStdin) {
      killProcessTree(this.#child, "SIGTERM");
      await waitForExit();
    }
    this.#kill();
    process.off("exit", this.#kill);
    // A daemon that left the process group may keep the pipes, and so the event loop, alive.
    for (const pipe of this.#child.stdio) pipe?.destroy();
  }

  readonly #kill = (): void => killProcessTree(this.#child);

  #handleStdoutLine(line: string): void {
    const { limiter, redact } = this.#observer;
    if (!limiter.acceptMessage(line)) return;
    const message = /^\s*\{/.test(line) ? parseJson(line) : undefined;
    if (getValueAt(message, ["jsonrpc"]) === "2.0") this.onmessage?.(message as JSONRPCMessage);
    else if (++this.#strayLineCount > MAX_STRAY_LINES)
      limiter.abort(`${MAX_STRAY_LINES} stray lines on stdout`);
    else if (line.trim() && this.strayLines.length < MAX_STRAY_EXCERPTS)
      this.strayLines.push(redact(line).slice(0, MAX_EXCERPT_LENGTH));
  }

  #handleStderrLine(line: string): void {
    const { onLog, redact } = this.#observer;
    if (this.#logTail.push(line) > LOG_TAIL_LINES) this.#logTail.shift();
    if (!onLog || this.#printedLogLength > MAX_PRINTED_LOG_LENGTH) return;
    // An indented line may contain the value of a key on an earlier line.
    const lines = this.#logTail.slice(/^\s/.test(line) ? -LOG_CONTEXT_LINES : -1);
    onLog(redactLines(lines, redact).at(-1) ?? "");
    // Printing has a cost per line as well as per character.
    this.#printedLogLength += Math.max(line.length, 80);
    if (this.#printedLogLength > MAX_PRINTED_LOG_LENGTH) onLog("[The log is truncated at 4 MB.]");
  }
}
