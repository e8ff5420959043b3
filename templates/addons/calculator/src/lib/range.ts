import { Decimal } from "decimal.js";
import { Fraction } from "fraction.js";

/** The lower and upper bounds of a number. For an exact number they are equal. */
export interface Range {
  low: Fraction;
  high: Fraction;
  /** Set where the number is exactly this many times pi, so that sin(pi) can be exactly 0. */
  timesPi?: Fraction;
}

/** Limits a number's size, and the digits of an exact fraction, so that every call is quick. */
export const MAX_DIGITS = 1000;
export const OUT_OF_RANGE = `A number is larger than 1e${MAX_DIGITS}, or smaller than 1e-${MAX_DIGITS}.`;
const LIMIT = 10n ** BigInt(MAX_DIGITS);

/** Irrational numbers are computed to 60 digits, of which 50 are assumed correct. */
export const HighPrecision = Decimal.clone({ precision: 60 });
export const MARGIN = new Fraction(1n, 10n ** 50n);
const Down = HighPrecision.clone({ rounding: Decimal.ROUND_FLOOR });
const Up = HighPrecision.clone({ rounding: Decimal.ROUND_CEIL });
const Display = Decimal.clone({ precision: 15 });

export const toFraction = (value: Decimal): Fraction => new Fraction(value.toFixed());
export const toDecimal = ({ s, n, d }: Fraction, Kind = HighPrecision): Decimal =>
  Kind.div(s * n, d);

export const isExact = ({ low, high }: Range): boolean => low.equals(high);
export const containsZero = ({ low, high }: Range): boolean => low.lte(0) && high.gte(0);
export const getBounds = (range: Range): Fraction[] =>
  isExact(range) ? [range.low] : [range.low, range.high];

export const getMinimum = (all: Fraction[]): Fraction => all.reduce((a, b) => (a.lt(b) ? a : b));
export const getMaximum = (all: Fraction[]): Fraction => all.reduce((a, b) => (a.gt(b) ? a : b));

/** The smallest range that contains all `points`. */
export function span(...points: Fraction[]): Range {
  return {
    low: limitPrecision(getMinimum(points), Down),
    high: limitPrecision(getMaximum(points), Up),
  };
}

function limitPrecision(point: Fraction, Outward: typeof Decimal): Fraction {
  const { n, d } = point;
  if (n <= LIMIT && d <= LIMIT) return point;
  if (n > d * LIMIT || d > n * LIMIT) throw new Error(OUT_OF_RANGE);
  return toFraction(toDecimal(point, Outward));
}

export function widenByMargin(value: Decimal): Range {
  const point = toFraction(value);
  return span(point.sub(point.mul(MARGIN)), point.add(point.mul(MARGIN)));
}

/** Applies a monotonic function of decimal.js. */
export function approximate(range: Range, apply: (x: Decimal) => Decimal): Range {
  const results = [toDecimal(range.low, Down), toDecimal(range.high, Up)].map(apply);
  if (results.every((y) => y.isFinite()))
    return span(...results.map(widenByMargin).flatMap(getBounds));
  throw new Error(
    "A function has no real value for its argument, or the argument is too close to the boundary of its domain.",
  );
}

export function parseNumber(text: string): Range {
  const exponent = Number(text.split("e")[1] ?? 0);
  if (Math.abs(exponent) > MAX_DIGITS) throw new Error(OUT_OF_RANGE);
  return span(toFraction(new Decimal(text)));
}

/** Formats an integer or a short decimal exactly, and any other number to 15 correct digits. */
export function formatRange(range: Range): string {
  if (isExact(range)) {
    const value = range.low.d === 1n ? new Decimal(range.low.toFraction()) : toDecimal(range.low);
    if (toFraction(value).equals(range.low))
      return value.isInteger() && value.e < 100 ? value.toFixed() : value.toString();
  }
  const [low, high] = [range.low, range.high].map((end) => {
    const value = toDecimal(end, Display);
    // Padding with zeros would look like an exact integer.
    return value.e < 15 ? value.toString() : value.toExponential();
  });
  if (low !== undefined && low === high) return low;
  throw new Error(
    `The result is between ${low} and ${high}, and rounding error prevents a more precise result. Simplify the expression.`,
  );
}
