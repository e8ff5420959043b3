/** Masks known secrets, in each encoding that a program may print them in. */
import { listEncodings } from "../../templates/shared/settings/src/lib/secrets.ts";
import { isJsonObject } from "../util/json.ts";
import { stripControlCharacters } from "../util/text.ts";
import type { Secret } from "./mask.ts";
import { ESCAPINGS, findInDecoded, MASK, maskSpans, type Span } from "./spans.ts";
import { findSecretsInText } from "./text.ts";

export type Redact = (text: string) => string;

interface Needle {
  text: string;
  /** Must match the two adjacent characters. Set for a value that also occurs in ordinary text. */
  neighbors?: RegExp;
}

const WORD_BOUNDARIES = /^\W*$/;
const URL_PASSWORD = /^:@$/;
/** Such as a URL inside JSON, or JSON inside JSON. */
const MAX_ESCAPING_DEPTH = 2;

/** For a server's log and errors: plain text, without anything that is or looks like a secret. */
export function createLogRedactor(secrets: readonly Secret[]): Redact {
  const needles = secrets.flatMap(({ value, isGuess }) =>
    listVariants(value).flatMap((text): Needle[] => {
      if (text.length >= 5) return [{ text }];
      return text.length >= 3 && !isGuess ? [{ text, neighbors: WORD_BOUNDARIES }] : [];
    }),
  );
  return (raw) => {
    const text = stripControlCharacters(raw);
    return maskSpans(text, [...findNeedles(text, needles), ...findSecretsInText(text)]);
  };
}

/** For names, paths and the CLI's messages, where a password such as "postgres" is also a word. */
export function createOutputRedactor(secrets: readonly Secret[]): Redact {
  const needles = secrets
    .flatMap(({ value, isGuess }) => (isGuess && !looksRandom(value) ? [] : listVariants(value)))
    .map((text) => {
      const isOrdinary = text.length < 6 || /^[A-Z]?[a-z_-]{0,15}$/.test(text);
      return { text, neighbors: isOrdinary ? URL_PASSWORD : undefined };
    });
  return (text) => maskSpans(text, findNeedles(text, needles));
}

/** Returns a copy with each string and key redacted, and each scalar in `secrets` masked. */
export function redactData(value: unknown, redact: Redact, secrets?: Set<string>): unknown {
  const redactItem = (item: unknown): unknown => redactData(item, redact, secrets);
  if (Array.isArray(value)) return value.map(redactItem);
  if (isJsonObject(value) && !JSON.isRawJSON(value)) {
    if (typeof value.toJSON === "function") return redactItem(value.toJSON());
    const entries = Object.entries(value).map(([key, item]) => [redact(key), redactItem(item)]);
    return Object.fromEntries(entries);
  }
  const text = JSON.isRawJSON(value) ? value.rawJSON : String(value);
  if (secrets?.has(JSON.stringify(text).slice(1, -1))) return MASK;
  return typeof value === "string" ? redact(value) : value;
}

/** As `redactData`, and also masks each value that a key or a sibling names as a secret. */
export function redactErrorData(data: unknown, redact: Redact): unknown {
  const json = JSON.stringify(data);
  const secrets = findSecretsInText(json).map(({ start, end }) => json.slice(start, end));
  return redactData(data, redact, new Set(secrets));
}

/** Redacts log lines as one text, since a value's name may be on another line. */
export function redactLines(lines: readonly string[], redact: Redact): string[] {
  return lines.length > 0 ? redact(lines.join("\n")).split("\n") : [];
}

function looksRandom(value: string): boolean {
  return /^[\w+=-]{16,}$/.test(value) && [/\d/, /[a-z]/, /[A-Z]/].every((kind) => kind.test(value));
}

/** Returns each form in which a program may print `value`, or the credential inside it. */
function listVariants(value: string): string[] {
  const [, scheme = "", credential = value] =
    /^(Bearer|Basic|Token|Bot|ApiKey) +(.+)/i.exec(value) ?? [];
  const login = /^basic$/i.test(scheme) ? Buffer.from(credential, "base64").toString() : "";
  const parts = new Set([
    value,
    credential,
    login.slice(login.indexOf(":") + 1),
    ...Array.from(value.matchAll(/(?:^|; )[\w-]+=([^;]{8,})/g), ([, cookie = ""]) => cookie),
    // A connection string quotes with braces.
    value.replace(/^\{(.*)\}$/, "$1"),
    ...Object.values(ESCAPINGS).map(({ pattern, decode }) => value.replace(pattern, decode)),
  ]);
  const variants = [...parts].flatMap((part) => [
    ...(Buffer.byteLength(part) < 6 ? [part] : listEncodings(part)),
    // A log arrives line by line.
    ...part.split(/[\r\n]/).map((line) => line.trim()),
    part.replaceAll(" ", "+"),
  ]);
  return [...new Set(variants.map(stripControlCharacters))].filter(Boolean);
}

function findNeedles(text: string, needles: Needle[], depth = 0): Span[] {
  const spans: Span[] = [];
  for (const { text: needle, neighbors } of needles) {
    for (let end = 0, start = text.indexOf(needle); start >= 0; start = text.indexOf(needle, end)) {
      end = start + needle.length;
      const adjacent = text.charAt(start - 1) + text.charAt(end);
      if (!neighbors || neighbors.test(adjacent)) spans.push({ start, end });
    }
  }
  if (needles.length === 0 || depth === MAX_ESCAPING_DEPTH) return spans;
  const findNested = (decoded: string): Span[] =>
    decoded === text ? [] : findNeedles(decoded, needles, depth + 1);
  const escaped = Object.values(ESCAPINGS).flatMap((item) => findInDecoded(text, item, findNested));
  return [...spans, ...escaped];
}
