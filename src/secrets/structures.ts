/**
 * Finds secrets whose name is data rather than a key: name/value objects, tuples and the like. It
 * reads JSON, `console.log` output, YAML and XML attributes alike, even if truncated or amid prose.
 */
import { isSecretName, isSecretSpan } from "./names.ts";
import { getGroupSpan, type Span, shiftSpans } from "./spans.ts";

interface Entry {
  key?: string;
  /** Set for a string, a number or a word. */
  scalar?: Span & { text: string; isQuoted: boolean };
  /** Set for an object or a list. */
  children?: Entry[];
  isList?: boolean;
}

type Container = Entry & { children: Entry[] };

const TOKEN_PATTERNS = [
  /(?<!\w)"(?<double>[^"\\\n]*(?:\\.[^"\\\n]*)*)"?/,
  /(?<!\w)b?'(?<single>[^'\\\n]*(?:\\.[^'\\\n]*)*)'?/,
  // The content of a string whose opening quote is missing.
  /(?<escaped>[{[]{0,8}\\"[^"\\\n]*(?:\\.[^"\\\n]*)*)/,
  /(?<word>\w[\w.-]*)/,
  /=>|[:=,{}[\]()]/,
];
const TOKEN = new RegExp(TOKEN_PATTERNS.map(({ source }) => source).join("|"), "g");
const KEY_SEPARATOR = /[ \t]{0,3}(?:=>|[:=])/y;
/** The rest of a YAML line, or of an unquoted attribute. */
const UNQUOTED_VALUE = /[ \t]*([^\s"'[{][^\r\n,}\]]{0,8000})/dy;

const NAME_KEY = /(?:name|key|header|field|variable|param|parameter|label)$|^(?:k|n|id|type)$/i;
const VALUE_KEY = /values?$|^(?:v|val|content|data|text)$/i;
const SECRET_FLAG_KEY = /^(?:is_?)?(?:secret|sensitive|masked)$/i;
/** In an object under a secret's name, the fields that describe the secret. */
const METADATA_KEY =
  /(?:name|type|mode|method|scheme|description|title|format|pattern|domain|path|file|url|uri|user|id|in|\$ref)$/i;
/** Lists of names, in which "password" does not name the next element. */
const NAME_LIST_KEY = /^(?:required|enum|columns|fields|path|select|scopes?)$/i;

/** `findInString` searches the content of a string literal, which may be a structure of its own. */
export function findSecretsInStructures(
  text: string,
  findInString: (content: string) => Span[],
): Span[] {
  if (!/["':=]/.test(text)) return [];
  const spans: Span[] = [];
  const root = parseEntries(text, (content, offset) => {
    for (const span of shiftSpans(findInString(content), offset)) spans.push(span);
  });
  // A queue rather than recursion, as the nesting depth is unbounded.
  const queue = [{ entry: root, isSecret: false }];
  for (const { entry, isSecret } of queue) {
    const { scalar, children = [] } = entry;
    if (scalar && isSecret && isSecretSpan(text, scalar)) spans.push(scalar);
    if (children.length === 0) continue;
    const namedSecrets = entry.isList
      ? findTupleValues(entry)
      : findPairValues(children, entry === root);
    for (const child of children) {
      const { key = "", scalar } = child;
      const isContent = isSecret && !METADATA_KEY.test(key) && !NAME_LIST_KEY.test(key);
      // An unquoted value after a secret's name may be prose, which `findSecretsInText` decides.
      const isSecretValue = (scalar?.isQuoted ?? true) && (isContent || isSecretName(key));
      queue.push({ entry: child, isSecret: isSecretValue || namedSecrets.has(child) });
    }
  }
  return spans;
}

/** `["Authorization", value]`, and flat lists of such pairs. */
function findTupleValues({ key = "", children = [] }: Entry): Set<Entry> {
  if (NAME_LIST_KEY.test(key)) return new Set();
  const isSecretValue = (entry: Entry, index: number): boolean => {
    const name = children[index - 1]?.scalar;
    const isLiteral = !entry.scalar || entry.scalar.isQuoted || /^\d+$/.test(entry.scalar.text);
    return index % 2 === 1 && isLiteral && name?.isQuoted === true && isSecretName(name.text);
  };
  return new Set(children.filter(isSecretValue));
}

/** `{ name: "Authorization", value }`. Outside braces, a name applies until the next name. */
function findPairValues(entries: Entry[], isSequence: boolean): Set<Entry> {
  const isName = ({ key = "" }: Entry): boolean => NAME_KEY.test(key);
  const marksSecret = (entry: Entry): boolean =>
    (isName(entry) && isSecretName(entry.scalar?.text ?? "")) ||
    (SECRET_FLAG_KEY.test(entry.key ?? "") && entry.scalar?.text === "true");
  const values = new Set<Entry>();
  let isSecret = !isSequence && entries.some(marksSecret);
  for (const entry of entries) {
    if (isSequence && isName(entry) && entry.key !== "type") isSecret = marksSecret(entry);
    if (isSecret && VALUE_KEY.test(entry.key ?? "")) values.add(entry);
  }
  return values;
}

function parseEntries(text: string, onString: (content: string, offset: number) => void): Entry {
  const root: Container = { children: [] };
  const openContainers: Container[] = [];
  const tokenPattern = new RegExp(TOKEN);
  let key: string | undefined;
  for (let match = tokenPattern.exec(text); match; match = tokenPattern.exec(text)) {
    const { 0: token, index, groups: { double, single, escaped, word } = {} } = match;
    const { children: siblings, isList }: Container = openContainers.at(-1) ?? root;
    const content = double ?? single ?? word;
    if (escaped) onString(escaped, index);
    if (content === undefined) {
      if ("{[(".includes(token)) {
        const container = { key, children: [], isList: token !== "{" };
        siblings.push(container);
        openContainers.push(container);
      } else if ("}])".includes(token)) openContainers.pop();
      key = undefined;
      continue;
    }
    const start = word ? index : index + token.search(/["']/) + 1;
    if (!word) onString(content, start);
    KEY_SEPARATOR.lastIndex = tokenPattern.lastIndex;
    if (!KEY_SEPARATOR.test(text)) {
      const scalar = { start, end: start + content.length, text: content, isQuoted: !word };
      if (key !== undefined || isList) siblings.push({ key, scalar });
      key = undefined;
      continue;
    }
    key = content;
    tokenPattern.lastIndex = UNQUOTED_VALUE.lastIndex = KEY_SEPARATOR.lastIndex;
    const unquoted = word && VALUE_KEY.test(key) && UNQUOTED_VALUE.exec(text);
    if (!unquoted) continue;
    const scalar = { ...getGroupSpan(unquoted), text: unquoted[1] ?? "", isQuoted: false };
    siblings.push({ key, scalar });
    key = undefined;
  }
  return root;
}
