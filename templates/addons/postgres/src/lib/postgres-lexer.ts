export interface Token {
  /** A `word` is unquoted, and may be a keyword. An `identifier` cannot be one. */
  type: "word" | "identifier" | "string" | "parameter" | "number" | "operator" | "punctuation";
  /** Case-folded or unquoted, as PostgreSQL would look it up. */
  value: string;
}

const LETTER = String.raw`A-Za-z_\u0080-\uffff`;
const DIGITS = String.raw`\d(?:_?\d)*`;
const STANDARD_STRING = "'[^']*(?:''[^']*)*'";
const ESCAPE_SEGMENT = String.raw`'[^'\\]*(?:(?:\\[^]|'')[^'\\]*)*'`;
/** A string continues after a line break, with the same escape rules. */
const ESCAPE_STRING = String.raw`${ESCAPE_SEGMENT}(?:[ \t\f\v]*(?:--[^\r\n]*)?[\r\n](?:[ \t\f\v\r\n]|--[^\r\n]*[\r\n])*${ESCAPE_SEGMENT})*`;

function createPattern(plainString: string): RegExp {
  const alternatives = [
    String.raw`[ \t\f\v\r\n]+|--[^\r\n]*|(?<comment>/\*)`,
    `(?<string>[Ee]${ESCAPE_STRING}|(?:[BbXx]|[Uu]&)${STANDARD_STRING}|${plainString})`,
    String.raw`(?<dollarQuote>\$(?:[${LETTER}][${LETTER}\d]*)?\$)`,
    '(?<identifier>(?:[Uu]&)?"[^"]*(?:""[^"]*)*")',
    String.raw`(?<word>[${LETTER}][${LETTER}\d$]*)`,
    String.raw`(?<parameter>\$\d+)`,
    String.raw`(?<number>0[XxOoBb][\dA-Fa-f_]+|(?:${DIGITS}(?:\.(?!\.)(?:${DIGITS})?)?|\.${DIGITS})(?:[Ee][+-]?${DIGITS})?)(?<suffix>[${LETTER}$])?`,
    String.raw`(?<operator>(?:(?!--|/\*)[-+*/<>=~!@#%^&|\x60?]){1,63})`,
    "(?<punctuation>::|:=|[^])",
  ];
  return new RegExp(alternatives.join("|"), "y");
}

/** Splits SQL by PostgreSQL's lexical rules. `hasStandardStrings` is standard_conforming_strings. */
export function tokenize(sql: string, hasStandardStrings: boolean): Token[] {
  const pattern = createPattern(hasStandardStrings ? STANDARD_STRING : ESCAPE_STRING);
  const tokens: Token[] = [];
  for (let match = pattern.exec(sql); match; match = pattern.exec(sql)) {
    const { comment, string, dollarQuote, identifier, word, ...rest } = match.groups ?? {};
    const { parameter, number, suffix, operator, punctuation } = rest;
    if (comment) pattern.lastIndex = findCommentEnd(sql, pattern.lastIndex);
    else if (string) tokens.push({ type: "string", value: "" });
    else if (dollarQuote) {
      const end = sql.indexOf(dollarQuote, pattern.lastIndex);
      pattern.lastIndex = end === -1 ? sql.length : end + dollarQuote.length;
      tokens.push({ type: "string", value: "" });
    } else if (identifier) {
      if (!identifier.startsWith('"'))
        throw new Error('Refused: U&"…" identifiers are not supported. Write the name unescaped.');
      tokens.push({ type: "identifier", value: identifier.slice(1, -1).replaceAll('""', '"') });
    } else if (word) {
      const previous = tokens.at(-1);
      // After AS or a dot, even a reserved word is a name.
      const isName = isSyntax(previous, "as", ".");
      const value = word.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
      tokens.push({ type: isName ? "identifier" : "word", value });
    } else if (parameter) tokens.push({ type: "parameter", value: parameter });
    else if (number) {
      // PostgreSQL versions disagree on where such a number ends.
      if (suffix) throw new Error(`Refused: expected a space after the number ${number}.`);
      tokens.push({ type: "number", value: number });
    } else if (operator) {
      // In a=-1 the sign is a token of its own, unless the operator has a non-standard character.
      const value = /[~!@#%^&|`?]/.test(operator) ? operator : operator.replace(/(?<=.)[+-]+$/, "");
      pattern.lastIndex = match.index + value.length;
      tokens.push({ type: "operator", value: value === "!=" ? "<>" : value });
    } else if (punctuation) tokens.push({ type: "punctuation", value: punctuation });
  }
  return tokens;
}

/** Whether `token` is one of these keywords or symbols, and not a name that is spelled the same. */
export function isSyntax(token: Token | undefined, ...values: string[]): boolean {
  return token !== undefined && token.type !== "identifier" && values.includes(token.value);
}

/** Block comments nest. */
function findCommentEnd(sql: string, startIndex: number): number {
  const delimiter = /\/\*|\*\//g;
  delimiter.lastIndex = startIndex;
  for (let depth = 1; depth > 0;) {
    const match = delimiter.exec(sql);
    if (!match) return sql.length;
    depth += match[0] === "/*" ? 1 : -1;
  }
  return delimiter.lastIndex;
}
