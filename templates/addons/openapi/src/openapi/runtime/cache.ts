/** Keeps the newest entries, within limits on their count, total size and age. */
export class Cache<Value> {
  readonly #entries = new Map<string, { value: Value; size: number; expiresAt: number }>();
  readonly #maxCount: number;
  readonly #maxSize: number;
  readonly #maxAgeMs: number;

  constructor(maxCount: number, maxSize: number, maxAgeMs: number = 10 * 60_000) {
    this.#maxCount = maxCount;
    this.#maxSize = maxSize;
    this.#maxAgeMs = maxAgeMs;
  }

  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    return entry && entry.expiresAt > Date.now() ? entry.value : undefined;
  }

  set(key: string, value: Value, size: number): void {
    this.#entries.delete(key);
    const expiresAt = Date.now() + this.#maxAgeMs;
    this.#entries.set(key, { value, size: key.length + size, expiresAt });
    let totalSize = 0;
    for (const [index, [otherKey, entry]] of [...this.#entries].reverse().entries()) {
      totalSize += entry.size;
      if (index >= this.#maxCount || totalSize > this.#maxSize || entry.expiresAt <= Date.now())
        this.#entries.delete(otherKey);
    }
  }
}
