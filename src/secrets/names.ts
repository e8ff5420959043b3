import type { Span } from "./spans.ts";

const SECRET_ANYWHERE =
  /(?:pass(?:word|wd|phrase|code)|secret|token|(?:api|access|private)-?key)(?:-|$)/;
const SECRET_AT_END =
  /(?:^|-)(?:(?:db|pg)?pass|pwd?|pin|(?:account|app|auth|license|master|subscription)?key|keys|secrets|auth|authorization|bearer|jwt|credentials?|creds|cookies?|pat|sig|signature|session-?id)$/;
/** Such as --token-file, --no-auth and --sort-key. */
const SECRET_METADATA =
  /^(?:no|skip|disable|enable|require|ask|max)-|-(?:file|path|dir|env|var|name|id|url|uri|endpoint|header|type|mode|limit|count|budget|length|ttl|stdin|command|store)$|(?:^|-)(?:sort|primary|foreign|partition|cache|public|project|issue|space)-key$|(?:^|-)(?:page|next)-token$/;

export function isSecretName(name: string): boolean {
  if (name.length > 100 || /^(?:OLD)?PWD$/.test(name)) return false;
  // The prefix of an API variable is a server id, which may start with "ask" or "no".
  if (/_API_(?:TOKEN|KEY|PASSWORD|CLIENT_SECRET)$/.test(name)) return true;
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1-$2")
    .toLowerCase()
    .replace(/[^a-z]+/g, "-")
    .replace(/^-|-$/g, "");
  if (/session-id$/.test(words)) return true;
  return (SECRET_ANYWHERE.test(words) || SECRET_AT_END.test(words)) && !SECRET_METADATA.test(words);
}

const SETTING = /^(?:true|false|null|none|undefined|on|off|oauth2?|basic|bearer|\*\*\*)?$/i;
const REFERENCE =
  /^(?:\w+ )?(?:\$\{(?:env:|input:)?[\w-]+\}|\{env:\w+\}|\$[A-Z][A-Z_]{2,}|%[A-Z_]+%|<[a-z -]+>)$/;
const KEY_FILE = /^(?:\.{1,2}\/|~\/)[\w./-]+$|\.(?:pem|key|json|p12|pfx)$/;

/** A boolean or mode, a reference to a variable, or the path of a key file. */
export function isNonSecretValue(value: string): boolean {
  const unquoted = stripQuotes(value);
  return SETTING.test(unquoted) || REFERENCE.test(unquoted) || KEY_FILE.test(unquoted);
}

export function isSecretSpan(text: string, { start, end }: Span): boolean {
  return !isNonSecretValue(text.slice(start, end));
}

export function stripQuotes(text: string): string {
  return /^(["']).*\1$/s.test(text) ? text.slice(1, -1) : text;
}
