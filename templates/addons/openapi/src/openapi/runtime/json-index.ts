// JSON.parse takes up to 40 times a body's size in memory, and rounds 64-bit numbers. So a response
// stays text, with an index of where each value ends, and only the part that is shown is copied.

const toCode = (character: string): number => character.charCodeAt(0);
const QUOTE = toCode('"');
const BACKSLASH = toCode("\\");
const COMMA = toCode(",");
const COLON = toCode(":");
const OPEN_ARRAY = toCode("[");
const OPEN_OBJECT = toCode("{");
/** In ASCII, each closing bracket is this far after its opening one. */
const CLOSE_OFFSET = 2;
const NUMBER_OR_LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
const MAX_DEPTH = 500;
const MAX_KEY_BYTES = 1000;

interface JsonDocument {
  /** Minified. */
  bytes: Buffer;
  /** For the offset at which a value or a key starts, the offset after it. */
  ends: Uint32Array;
}

export type JsonScan =
  | { status: "valid"; root: JsonNode; exceedsLimits: boolean }
  /** A sequence is several complete values, as in JSON Lines. */
  | { status: "sequence" | "truncated" | "invalid"; root?: undefined };

/** A value in an indexed document. */
export class JsonNode {
  readonly document: JsonDocument;
  readonly start: number;
  readonly end: number;
  /** The start of its key, or `start` if it has none. */
  readonly memberStart: number;

  constructor(document: JsonDocument, start: number, memberStart = start) {
    this.document = document;
    this.start = start;
    this.end = document.ends[start] as number;
    this.memberStart = memberStart;
  }

  get byteLength(): number {
    return this.end - this.start;
  }

  get isArray(): boolean {
    return this.document.bytes[this.start] === OPEN_ARRAY;
  }

  get isObject(): boolean {
    return this.document.bytes[this.start] === OPEN_OBJECT;
  }

  get isContainer(): boolean {
    return this.isArray || this.isObject;
  }

  get isEmpty(): boolean {
    return this.isContainer && this.byteLength === 2;
  }

  get isNull(): boolean {
    return this.document.bytes[this.start] === toCode("n");
  }

  /** Its name in its parent object. */
  get key(): string {
    const key = this.document.bytes.toString("utf8", this.memberStart + 1, this.start - 2);
    return key.includes("\\") ? JSON.parse(`"${key}"`) : key;
  }

  /** Its JSON, without optional escapes, which cost a model tokens. */
  get json(): string {
    const json = this.document.bytes.toString("utf8", this.start, this.end);
    if (!/\\[u/]/.test(json)) return json;
    return json.replace(/(?:\\(?:u.{4}|.))+/g, (escapes) =>
      JSON.stringify(JSON.parse(`"${escapes}"`)).slice(1, -1),
    );
  }

  /** The content of a string, or else the JSON. */
  get text(): string {
    const { bytes } = this.document;
    const json = bytes.toString("utf8", this.start, this.end);
    return bytes[this.start] === QUOTE ? JSON.parse(json) : json;
  }

  get firstChild(): JsonNode | undefined {
    return this.isContainer && !this.isEmpty ? this.#readMember(this.start + 1) : undefined;
  }

  get nextSibling(): JsonNode | undefined {
    return this.document.bytes[this.end] === COMMA ? this.#readMember(this.end + 1) : undefined;
  }

  /** Slower than a loop over `nextSibling`, which the passes over a whole document use. */
  *children(): Generator<JsonNode> {
    for (let child = this.firstChild; child; child = child.nextSibling) yield child;
  }

  /** The parsed value. An integer past 2^53 becomes a string of digits. */
  parse(): unknown {
    const { bytes, ends } = this.document;
    // A reviver has each number's source too, but takes ten times as long and overflows the stack.
    const quoted = bytes
      .toString("latin1", this.start, this.end)
      .replace(/-?\d{16,}/g, (digits, index: number) => {
        const start = this.start + index;
        const isUnsafe = ends[start] === start + digits.length && !Number.isSafeInteger(+digits);
        return isUnsafe ? `"${digits}"` : digits;
      });
    return JSON.parse(Buffer.from(quoted, "latin1").toString());
  }

  #readMember(start: number): JsonNode {
    const end = this.document.ends[start] as number;
    const hasKey = this.document.bytes[end] === COLON;
    return new JsonNode(this.document, hasKey ? end + 1 : start, start);
  }
}

/** Builds a document from parts of `source`, and so never needs more space than that. */
export class JsonWriter {
  readonly #source: Buffer;
  readonly #output: JsonDocument;
  #length = 0;

  constructor(source: JsonNode) {
    const { byteLength, document } = source;
    this.#source = document.bytes;
    this.#output = { bytes: Buffer.alloc(byteLength), ends: new Uint32Array(byteLength) };
  }

  get root(): JsonNode {
    return new JsonNode(this.#output, 0);
  }

  /** Writes the node, with its key if it has one. */
  copy(node: JsonNode): void {
    this.#append(node, node.end);
  }

  /** Writes the container's key and opening bracket. Returns the offset for `close`. */
  open(node: JsonNode): number {
    this.#append(node, node.start + 1);
    return this.#length - 1;
  }

  close(start: number): void {
    const { bytes, ends } = this.#output;
    bytes[this.#length++] = (bytes[start] as number) + CLOSE_OFFSET;
    ends[start] = this.#length;
  }

  #append({ memberStart, document }: JsonNode, end: number): void {
    const { bytes, ends } = this.#output;
    if (this.#length > 0 && !isOpening(bytes[this.#length - 1])) bytes[this.#length++] = COMMA;
    const shift = this.#length - memberStart;
    for (let index = memberStart; index < end; index++) {
      bytes[index + shift] = this.#source[index] as number;
      const valueEnd = document.ends[index];
      if (valueEnd) ends[index + shift] = valueEnd + shift;
    }
    this.#length = end + shift;
  }
}

/** Validates, minifies and indexes `text` in one pass, with no recursion. */
export function scanJson(text: string): JsonScan {
  const bytes = Buffer.from(text);
  // One character per byte, so that a regular expression's offsets are those of `bytes`.
  const source = bytes.length === text.length ? text : bytes.toString("latin1");
  const ends = new Uint32Array(bytes.length);
  let expected: "value" | "key" | "colon" | "comma" = "value";
  let [length, depth, container, rootCount, exceedsLimits] = [0, 0, 0, 0, false];

  for (let index = 0; index < bytes.length;) {
    const code = bytes[index] as number;
    let end = index + 1;
    if (code === 0x20 || code === 0x0a || code === 0x0d || code === 0x09) {
      index = end;
      continue;
    }
    const mayClose = depth > 0 && (expected === "comma" || container === length - 1);
    if (mayClose && code === (bytes[container] as number) + CLOSE_OFFSET) {
      // Until a container closes, its entry in `ends` holds the offset of its parent.
      const parent = ends[container] as number;
      ends[container] = length + 1;
      container = parent;
      depth--;
      expected = "comma";
    } else if (expected === "colon") {
      if (code !== COLON) return { status: "invalid" };
      expected = "value";
    } else if (expected === "comma" && depth > 0) {
      if (code !== COMMA) return { status: "invalid" };
      expected = bytes[container] === OPEN_OBJECT ? "key" : "value";
    } else if (expected === "key" && code !== QUOTE) {
      return { status: "invalid" };
    } else if (isOpening(code)) {
      if (depth === 0) rootCount++;
      ends[length] = container;
      container = length;
      if (++depth > MAX_DEPTH) exceedsLimits = true;
      expected = code === OPEN_OBJECT ? "key" : "value";
    } else {
      if (depth === 0) rootCount++;
      end =
        code === QUOTE ? findStringEnd(bytes, source, index) : findScalarEnd(bytes, source, index);
      if (end < 0) return { status: "invalid" };
      if (end > bytes.length) return { status: "truncated" };
      ends[length] = length + end - index;
      if (expected === "key" && end - index > MAX_KEY_BYTES) exceedsLimits = true;
      expected = expected === "key" ? "colon" : "comma";
    }
    if (length === index) index = length = end;
    else while (index < end) bytes[length++] = bytes[index++] as number;
  }

  if (depth > 0) return { status: "truncated" };
  if (rootCount !== 1) return { status: rootCount > 1 ? "sequence" : "invalid" };
  const root = new JsonNode({ bytes: bytes.subarray(0, length), ends }, 0);
  return { status: "valid", root, exceedsLimits };
}

function isOpening(code: number | undefined): boolean {
  return code === OPEN_ARRAY || code === OPEN_OBJECT;
}

/** The offset after the closing quote: past the end if there is none, and -1 for invalid syntax. */
function findStringEnd(bytes: Buffer, source: string, start: number): number {
  let index = start + 1;
  while (index < bytes.length && bytes[index] !== QUOTE) {
    const code = bytes[index] as number;
    if (code < 0x20) return -1;
    index = code === BACKSLASH ? findMatchEnd(ESCAPE, source, index) : index + 1;
    if (index < 0) return -1;
  }
  return index + 1;
}

function findScalarEnd(bytes: Buffer, source: string, start: number): number {
  // A one-digit number is the densest token, where a regular expression would cost the most.
  const code = bytes[start] as number;
  if (code >= 0x30 && code <= 0x39 && bytes[start + 1] === COMMA) return start + 1;
  return findMatchEnd(NUMBER_OR_LITERAL, source, start);
}

function findMatchEnd(pattern: RegExp, source: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(source) ? pattern.lastIndex : -1;
}
