import { createScanner } from "jsonc-parser";

/** One property of an object, or one item of an array, as offsets into the text. */
export interface Member {
  key: string | undefined;
  start: number;
  valueStart: number;
  end: number;
  comma?: number;
}

export interface Outline {
  open: number;
  close: number;
  members: Member[];
}

const DEPTH_CHANGE: Record<string, number> = { "{": 1, "[": 1, "}": -1, "]": -1 };

/**
 * Lists the direct members of the valid object or array that opens at `open`. It builds no tree,
 * so the megabytes of history in some clients' files take one pass and constant memory.
 */
export function parseOutline(text: string, open: number): Outline {
  const scanner = createScanner(text, true);
  scanner.setPosition(open + 1);
  const scanToken = (): string => {
    scanner.scan();
    return text.charAt(scanner.getTokenOffset());
  };
  const members: Member[] = [];
  let token = scanToken();
  while (token !== "}" && token !== "]" && token !== "") {
    const start = scanner.getTokenOffset();
    const key = text[open] === "{" ? scanner.getTokenValue() : undefined;
    if (key !== undefined) {
      scanToken();
      token = scanToken();
    }
    const valueStart = scanner.getTokenOffset();
    for (let depth = DEPTH_CHANGE[token] ?? 0; depth > 0 && token !== "";) {
      token = scanToken();
      depth += DEPTH_CHANGE[token] ?? 0;
    }
    const member: Member = { key, start, valueStart, end: scanner.getPosition() };
    members.push(member);
    token = scanToken();
    if (token === ",") {
      member.comma = scanner.getTokenOffset();
      token = scanToken();
    }
  }
  return { open, close: scanner.getTokenOffset(), members };
}

/** The offset of the top-level value, or the length of `text` if it has only comments. */
export function getRootOffset(text: string): number {
  const scanner = createScanner(text, true);
  scanner.setPosition(text.startsWith("\uFEFF") ? 1 : 0);
  scanner.scan();
  return scanner.getTokenOffset();
}
