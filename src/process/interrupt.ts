import { setMaxListeners } from "node:events";

/** Turns Ctrl-C into an abort, so that a command can stop its children and report its state. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  // Every request and child process of a command listens to this one signal.
  setMaxListeners(0, controller.signal, process);
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => (controller.signal.aborted ? process.exit(130) : controller.abort()));
  }
  // Without a listener, execa's exit hook ends the process before a failed write can be undone.
  process.on("SIGXFSZ", () => {});
  return controller.signal;
}
