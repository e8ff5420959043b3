/** `%` before a sign or no operand, or spaced as in "15% 200". Only `7 % -3` is clearly a remainder. */
const PERCENTAGE = /%\s*([+*/^%),]|-\s|$)|%-|\S%\s/;

/** jsep accepts arguments that are separated by whitespace, and ignores a semicolon. */
const MISSING_OPERATOR = /[\w.]\s+[\w.]|\)\s*[\w.]|;/;

/** Matches at a comma that could be a thousands separator, as in 1,500. */
const THOUSANDS_SEPARATOR = /(?<=(?<![\w.])[1-9]\d{0,2}),\d{3}(?!\d)/y;

/** Throws for notation that the parser would read differently from how it may have been meant. */
export function assertUnambiguous(expression: string): void {
  if (PERCENTAGE.test(expression))
    throw new Error(
      "% is ambiguous here. For a percentage, divide by 100. For a remainder, write 7 % 3 or 7 % (-3).",
    );
  if (MISSING_OPERATOR.test(expression))
    throw new Error("Expected an operator or a comma between two values, as in 2 * pi.");
  if (hasAmbiguousComma(expression))
    throw new Error(
      "A comma is ambiguous here. Write numbers without commas, as in 1500.25, and put a space after each comma between arguments.",
    );
}

function hasAmbiguousComma(expression: string): boolean {
  // No argument has a leading zero, so this comma is inside a number.
  if (/\d,0\d/.test(expression)) return true;
  const calls: { name?: string; hasSpacedComma?: boolean; hasDigitComma?: boolean }[] = [];
  for (const { 0: token, 1: name, index } of expression.matchAll(/([a-z]\w*)?\s*\(|[),]/g)) {
    if (token === ")") calls.pop();
    else if (token !== ",") calls.push({ name });
    else {
      const call = calls.at(-1);
      if (!call?.name) return true;
      // The other functions have a fixed arity, which leaves one reading of pow(2,100).
      if (call.name !== "min" && call.name !== "max") continue;
      THOUSANDS_SEPARATOR.lastIndex = index;
      if (THOUSANDS_SEPARATOR.test(expression)) return true;
      // Mixed spacing suggests decimal commas, as in max(1,5, 2,5).
      call.hasDigitComma ||= /\d,\d/.test(expression.slice(index - 1, index + 2));
      call.hasSpacedComma ||= /\s/.test(expression.charAt(index + 1));
      if (call.hasDigitComma && call.hasSpacedComma) return true;
    }
  }
  return false;
}
