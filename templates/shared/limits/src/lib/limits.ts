/** Clients reject a result of over about 25,000 tokens. This stays well below that. */
export const MAX_RESULT_BYTES = 30_000;

/** Below the clients' 60 s timeout, so that the model receives the error. */
export const TIMEOUT_SECONDS = 30;

/** Returns the longest prefix of `items` that fits in `MAX_RESULT_BYTES`. */
export function itemsThatFit<Item>(items: Item[]): Item[] {
  let bytes = 0;
  const end = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    return bytes > MAX_RESULT_BYTES;
  });
  return end === -1 ? items : items.slice(0, end);
}

/** A signal that aborts when the client cancels the call, or after `TIMEOUT_SECONDS`. */
export function withDeadline(signal: AbortSignal): AbortSignal {
  // The error of AbortSignal.timeout() would not tell the model the limit.
  const deadline = new AbortController();
  const expire = (): void => deadline.abort(new Error(`No answer within ${TIMEOUT_SECONDS} s.`));
  setTimeout(expire, TIMEOUT_SECONDS * 1000).unref();
  return AbortSignal.any([signal, deadline.signal]);
}
