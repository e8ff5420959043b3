import { unescape as decodePercent } from "node:querystring";

/** Variables with these names, which include those of every add-on, need no declaration. */
const SECRET_NAME =
  /(TOKEN|SECRET|PASSWORD|DATABASE_URL)$|(^|_)API_(KEY(_|$)|HEADERS$|USERNAME$|CLIENT_ID$)/;
/** A shorter secret is masked only as a whole word, as it also occurs inside unrelated text. */
const MIN_SUBSTRING_LENGTH = 6;

const declaredNames = new Set<string>();
const knownValues = new Set<string>();
/** `literal` is in every match of `pattern`, and is much cheaper to search for. */
const matchers: { length: number; literal: string; pattern: RegExp }[] = [];

/** Masks the value of the variable `name` in errors and in the log. */
export function declareSecret(name: string): void {
  declaredNames.add(name);
  addSecret(process.env[name]);
}

/** Adds the current value of every secret variable. Earlier values stay masked. */
export function collectSecrets(): void {
  for (const name of Object.keys(process.env))
    if (declaredNames.has(name) || SECRET_NAME.test(name)) addSecret(process.env[name]);
}

export function maskSecrets(text: string): string {
  return matchers
    .filter(({ literal }) => text.includes(literal))
    .reduce((masked, { pattern }) => masked.replace(pattern, "***"), text);
}

/** Returns a copy of JSON data, with every string and key masked. */
export function maskData<Data>(data: Data): Data {
  if (data === undefined) return data;
  return JSON.parse(JSON.stringify(data), (_, value) => {
    if (typeof value === "string") return maskSecrets(value);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [maskSecrets(key), item]));
  });
}

function addSecret(value = ""): void {
  if (knownValues.has(value)) return;
  knownValues.add(value);
  const parts = listParts(value.trim()).filter((part) => !/^(.{0,2}|true|false)$/.test(part));
  // RegExp has a size limit, so a long value is matched in pieces.
  const pieces = parts
    .flatMap(listEncodings)
    .flatMap((text) => text.match(/.{1,500}(?=.{500})|.+/gsu) ?? []);
  for (const text of new Set(pieces)) {
    const [literal = ""] = text.split(/[^a-z\d]/i).sort((a, b) => b.length - a.length);
    matchers.push({ length: text.length, literal, pattern: toPattern(text) });
  }
  // Longest first, so that masking a part does not leave the rest of its value visible.
  matchers.sort((a, b) => b.length - a.length);
}

/** The value, and each credential inside it that an error may quote separately. */
function listParts(value: string): string[] {
  const [, scheme, user, password = ""] = /^(\w+):\/\/([^:/]*):(.+)@/.exec(value) ?? [];
  const matches = [
    /^(.{8,})$/gm, // a line of a private key
    /":\s*"([^"]{8,})"/g, // a string in JSON
    /\b(?:Bearer|Basic|Token) ([^\s"]+)/gi,
    /\b(?:password|pwd)=([^\s&;]+)/gi,
  ].flatMap((pattern) => Array.from(value.matchAll(pattern), ([, part = ""]) => part));
  // The password in postgres://postgres:postgres@host is a word that errors need.
  if (password !== user && password !== scheme) matches.push(password);
  return [value, ...matches, ...matches.map((part) => decodePercent(part))];
}

export function listEncodings(text: string): string[] {
  const bytes = Buffer.from(text);
  if (bytes.length < MIN_SUBSTRING_LENGTH) return [text, bytes.toString("base64")];
  const base64 = (["base64", "base64url"] as const).flatMap((encoding) => [
    bytes.toString(encoding),
    // Inside longer data, such as Basic credentials, the encoding depends on the byte offset.
    ...[0, 1, 2].map((offset) =>
      Buffer.concat([Buffer.alloc(offset), bytes])
        .toString(encoding)
        .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
    ),
  ]);
  return [text, bytes.toString("hex"), ...base64];
}

/** Matches `text` with any of its symbols escaped for a URL, JSON or HTML. */
function toPattern(text: string): RegExp {
  const source = text.replace(/[^a-z\d]/giu, (symbol) => {
    const unicode = symbol.replace(/./gs, (unit) => `\\u${toHex(unit.charCodeAt(0), 4)}`);
    const percent = Array.from(Buffer.from(symbol), (byte) => `%(?:25)?${toHex(byte, 2)}`);
    const json = JSON.stringify(symbol).slice(1, -1).replace(/\W/g, "");
    return `(?:${[
      `&#?\\w{2,7};`,
      percent.join(""),
      unicode.replace(/\\u/g, "\\\\{1,4}u"),
      `\\\\{0,3}${unicode}`,
      ...(json ? [`\\\\{1,4}${json}`] : []),
      ...(symbol === " " ? ["\\+"] : []),
    ].join("|")})`;
  });
  const isShort = text.length < MIN_SUBSTRING_LENGTH;
  return new RegExp(isShort ? `(?<![a-z\\d])${source}(?![a-z\\d])` : source, "gi");
}

function toHex(code: number, digitCount: number): string {
  return code.toString(16).padStart(digitCount, "0");
}
