// The Node implementation of the runtime-specific API. A worker's build replaces this module.

/** A worker has no file system, and its connections, streams and timers end with their request. */
export const isWorker: boolean = false;

const pendingWork = new Set<Promise<unknown>>();

/** Keeps the HTTP server or worker running until `work` settles, even after the response ends. */
export function trackPendingWork(work: Promise<unknown>): void {
  pendingWork.add(work);
  void work.finally(() => pendingWork.delete(work));
}

/** Resolves when every promise passed to `trackPendingWork` has settled, including later ones. */
export async function waitForPendingWork(): Promise<void> {
  while (pendingWork.size > 0) await Promise.allSettled(pendingWork);
}
