/** A `$` that survives one pass of `${NAME:-default}` expansion, as this variable is never set. */
export const LITERAL_DOLLAR = `\${MCP_LITERAL_DOLLAR:-$}`;

export const formatShellReference = (variable: string): string => `\${${variable}}`;

export const escapeShellLiteral = (text: string): string =>
  text.replace(/\$(?=[\w{])/g, () => LITERAL_DOLLAR);

export interface VariableReference {
  reference: string;
  variable: string;
  hasDefault: boolean;
}

/** Finds variable references in the syntax of any client or of a shell. */
export function findVariableReferences(text: string): VariableReference[] {
  const pattern =
    /\$\{(?:env:)?([A-Z_][A-Z\d_]*)(:-[^}]{0,500})?\}|\{env:(\w+)\}|(?<=^|^\w+ )\$([A-Z_][A-Z\d_]*)$/g;
  return [...text.matchAll(pattern)].map(([reference, braced, fallback, prefixed, bare]) => ({
    reference,
    variable: braced ?? prefixed ?? bare ?? "",
    hasDefault: fallback !== undefined,
  }));
}
