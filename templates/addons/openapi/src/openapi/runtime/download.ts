import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe } from "node:diagnostics_channel";
import zlib from "node:zlib";

const MAX_MEGABYTES = 32;
const MAX_BYTES = MAX_MEGABYTES * 2 ** 20;

/** One growing buffer. A list of chunks would cost a hundred times a body that is sent bytewise. */
class ByteSink {
  #buffer = Buffer.alloc(0);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  append(chunk: Uint8Array): void {
    const length = this.#length + chunk.length;
    if (length > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], length * 2);
    this.#buffer.set(chunk, this.#length);
    this.#length = length;
  }

  /** Returns the bytes, and releases them. */
  take(): Buffer {
    const bytes = this.#buffer.subarray(0, this.#length);
    [this.#buffer, this.#length] = [Buffer.alloc(0), 0];
    return bytes;
  }
}

// Node's fetch returns a truncated gzip, deflate or brotli stream as if it were complete, and has
// no option against that. Its diagnostics channels publish the encoded bytes, for a strict check.
const currentSink = new AsyncLocalStorage<ByteSink>();
const encodedBodies = new WeakMap<object, ByteSink>();
subscribe("undici:request:create", (message) => {
  const sink = currentSink.getStore();
  if (sink) encodedBodies.set((message as { request: object }).request, sink);
});
subscribe("undici:request:bodyChunkReceived", (message) => {
  const { request, chunk } = message as { request: object; chunk: Uint8Array };
  const sink = encodedBodies.get(request);
  if (sink && sink.length <= MAX_BYTES) sink.append(chunk);
});

/** Calls `fetch`, and records the encoded body for `downloadBody` to verify. */
export async function fetchVerifiable(url: URL, init: RequestInit): Promise<Response> {
  const sink = new ByteSink();
  const response = await currentSink.run(sink, () => fetch(url, init));
  encodedBodies.set(response, sink);
  return response;
}

/** Throws if the body is over the size limit, or if its transfer or compression is incomplete. */
export async function downloadBody(response: Response): Promise<Buffer> {
  const decoded = new ByteSink();
  const encoded = encodedBodies.get(response);
  try {
    for await (const chunk of response.body ?? []) {
      if (decoded.length + chunk.length > MAX_BYTES || (encoded?.length ?? 0) > MAX_BYTES)
        throw new RangeError();
      decoded.append(chunk);
    }
    if (encoded?.length) verifyEncoding(encoded.take(), response.headers.get("content-encoding"));
    return decoded.take();
  } catch (error) {
    const { code } = Object(Object(error).cause ?? error);
    const problem =
      error instanceof RangeError
        ? `is over the limit of ${MAX_MEGABYTES} MB. Request less data`
        : `is incomplete or corrupt${code ? ` (${code})` : ""}`;
    throw new Error(`The API returned HTTP ${response.status}, but the body ${problem}.`);
  } finally {
    encoded?.take();
  }
}

function verifyEncoding(encoded: Buffer, contentEncoding: string | null): void {
  const options = { maxOutputLength: MAX_BYTES };
  let bytes = encoded;
  for (const coding of contentEncoding
    ?.toLowerCase()
    .match(/[\w-]+/g)
    ?.reverse() ?? []) {
    if (coding === "gzip" || coding === "x-gzip") bytes = zlib.gunzipSync(bytes, options);
    else if (coding === "br") bytes = zlib.brotliDecompressSync(bytes, options);
    else if (coding === "zstd") bytes = zlib.zstdDecompressSync(bytes, options);
    else if (coding !== "deflate") return;
    // Some servers omit the zlib header, whose low four bits are 8.
    else if (bytes.readUInt8() % 16 === 8) bytes = zlib.inflateSync(bytes, options);
    else bytes = zlib.inflateRawSync(bytes, options);
  }
}
