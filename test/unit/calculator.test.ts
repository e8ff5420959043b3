import * as fc from "fast-check";
import { expect, test } from "vitest";
import { calculate } from "../../templates/addons/calculator/src/lib/arithmetic.ts";

test.each([
  ["19.99-19.98", "0.01"],
  ["floor(4.35*100)", "435"],
  ["round(1.005*100)", "101"],
  ["round(-2.5)", "-3"],
  ["0.3%0.1", "0"],
  ["-7 % 3", "-1"],
  ["7 % -3", "1"],
  ["3^40%7", "4"],
  ["2^64", "18446744073709551616"],
  ["9007199254740993 + 0", "9007199254740993"],
  ["12345678901234.56 + 0.01", "12345678901234.57"],
  ["1e300 * 1e300", "1e+600"],
  ["1e100 + 1 - 1e100", "1"],
  ["1e20 / 3", "3.33333333333333e+19"],
  ["floor(1/3*3)", "1"],
  ["1/3*3 - 1", "0"],
  ["2/3", "0.666666666666667"],
  ["sqrt(2)^2", "2"],
  ["sqrt(2)", "1.4142135623731"],
  ["floor(sqrt(0.0625) * 4) + floor(cbrt(-27)) + floor(8^(2/3))", "2"],
  ["ceil(log2(1024)) + floor(log10(0.001)) + floor(exp(0))", "8"],
  ["ln(e)", "1"],
  ["sin(pi)", "0"],
  ["pi - pi + sin(pi + 0) + floor(cos(0))", "1"],
  ["cos(3*pi/2)", "0"],
  ["tan(-180*pi/180)", "0"],
  ["sin(pi/6)", "0.5"],
  ["sin(pi + 1e-20)", "-1e-20"],
  ["sin(1e-200)", "1e-200"],
  ["sin(1e22)", "-0.852200849767189"],
  ["acos(cos(pi))", "3.14159265358979"],
  ["atan2(0, -1)", "3.14159265358979"],
  ["exp(1e-20) - 1", "1e-20"],
  ["(1 + 0.05/365)^(365*30)", "4.48122868852452"],
  ["(-1)^(10^100 + 1)", "-1"],
  ["0^0.5", "0"],
  ["max(1, 500, 2, 0)", "500"],
  ["max(1,2,3) + min(0,100) + max(1.5,200) + max(1234,567)", "1437"],
  ["max(pow(2,100) / 2^99, 1)", "2"],
  ["7%(-3) + 7%3 + 7 %3", "3"],
])("%s is %s", (expression, answer) => {
  expect(String(calculate(expression))).toBe(answer);
});

test.each([
  ["tan(pi/2)", "zero"],
  ["1/(1/0)", "zero"],
  ["1/sin(pi)", "zero"],
  ["5 % 0", "zero"],
  ["0^-1", "zero"],
  ["floor(sqrt(2)^2)", "between 1 and 2"],
  ["sin(pi + 1e-200)", "between"],
  ["sqrt(-1)", "real"],
  ["ln(0)", "real"],
  ["asin(2)", "real"],
  ["atan2(0, 0)", "zero"],
  ["9^9^9", "1e1000"],
  ["0.5^1e15", "1e1000"],
  ["1e999999999", "1e1000"],
  ["1e-99999999999999999999", "1e1000"],
  ["exp(1e900)", "1e1000"],
  ["sin(1e900)", "angle"],
  ["7^5000 % 10", "1e1000"],
  ["200 * 10% + 5", "remainder"],
  ["max()", "argument"],
  ...["200*10%-5", "200*10% -5", "200 * 10 %-5", "200*10%+5", "15% 200", "15% (200)", "10%*5"].map(
    (expression) => [expression, "percentage"],
  ),
  ...[
    ...["max(1,500, 2,000)", "max(1,500)", "min(3,2*1,500)", "MAX (-1,250.50,7)", "max(1,00,000)"],
    ...["max(1,5, 2,5)", "max((1),1,500)", "pow(1,05)", "atan2(1,000)", ",5", "5,", "(,5)"],
  ].map((expression) => [expression, "ambiguous"]),
  ...["max(1 500)", "max(2 pi)", "pow(2 3)", "max((1)2)", "max(1\t500)", "5;"].map((expression) => [
    expression,
    "operator",
  ]),
])("%s is rejected", (expression, cause) => {
  expect(() => calculate(expression)).toThrow(cause);
});

// The oracle: fractions as [numerator, positive denominator], with nothing from the calculator.
const size = (n) => (n < 0n ? -n : n);
const createFraction = (n, d) => (d === 0n ? undefined : d < 0n ? [-n, -d] : [n, d]);
const floor = (n, d) => (n - (((n % d) + d) % d)) / d;
const binary = {
  "+": ([a, b], [c, d]) => [a * d + c * b, b * d],
  "-": ([a, b], [c, d]) => [a * d - c * b, b * d],
  "*": ([a, b], [c, d]) => [a * c, b * d],
  "/": ([a, b], [c, d]) => createFraction(a * d, b * c),
  "%": ([a, b], [c, d]) => (c === 0n ? undefined : [(a * d) % (c * b), b * d]),
};
const unary = {
  "-": ([n, d]) => [-n, d],
  abs: ([n, d]) => [size(n), d],
  floor: ([n, d]) => [floor(n, d), 1n],
  ceil: ([n, d]) => [-floor(-n, d), 1n],
  round: ([n, d]) => [(n < 0n ? -1n : 1n) * floor(2n * size(n) + d, 2n * d), 1n],
};
const power = ([n, d], k) => (k < 0n ? createFraction(d ** -k, n ** -k) : [n ** k, d ** k]);

function parseFraction(text) {
  const [, whole, decimals = "", exponent = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(text);
  const scale = power([10n, 1n], BigInt(Number(exponent) - decimals.length));
  return binary["*"]([BigInt(whole + decimals), 1n], scale);
}

const literal = fc
  .oneof(
    fc.nat(12).map(String),
    fc.tuple(fc.nat(30), fc.nat(99)).map((parts) => parts.join(".")),
    fc.tuple(fc.bigInt(0n, 10n ** 18n), fc.integer({ min: -12, max: 4 })).map((p) => p.join("e")),
  )
  .map((text) => ({ text, value: parseFraction(text) }));

function createExpressionArbitrary(depth) {
  if (depth === 0) return literal;
  const part = createExpressionArbitrary(depth - 1);
  const pair = fc.tuple(part, fc.constantFrom(...Object.keys(binary)), part).map(([a, op, b]) => ({
    text: `(${a.text} ${op} ${b.text})`,
    value: a.value && b.value && binary[op](a.value, b.value),
  }));
  const call = fc.tuple(fc.constantFrom(...Object.keys(unary)), part).map(([name, a]) => ({
    text: `(${name}(${a.text}))`,
    value: a.value && unary[name](a.value),
  }));
  const raised = fc.tuple(part, fc.bigInt(-2n, 2n)).map(([a, k]) => ({
    text: `(${a.text} ^ ${k})`,
    value: a.value && power(a.value, k),
  }));
  return fc.oneof(literal, pair, pair, pair, call, raised);
}

/** Within half a unit of the fifteenth digit. */
function expectRounded(answer, [n, d]) {
  const [difference, scale] = binary["-"](parseFraction(answer), [n, d]);
  const [, exponent] = Number(answer).toExponential().split("e");
  const [unit, unitScale] = parseFraction(`5e${Number(exponent) - 15}`);
  expect(size(difference) * unitScale <= unit * scale, `${answer} for ${n}/${d}`).toBe(true);
  expect(parseFraction(answer)[0] === 0n).toBe(n === 0n);
}

test("agrees with exact arithmetic on generated expressions", () => {
  const agrees = ({ text, value }) => {
    if (!value) return void expect(() => calculate(text)).toThrow("zero");
    const answer = String(calculate(text));
    if (value[0] % value[1] === 0n) expect(binary["-"](parseFraction(answer), value)[0]).toBe(0n);
    else expectRounded(answer, value);
  };
  return fc.assert(fc.property(createExpressionArbitrary(4), agrees), { seed: 1, numRuns: 2000 });
});

test("an irrational intermediate value gives the exact result or an error", async () => {
  const identities = ["sqrt(X)^2", "exp(ln(X))", "cbrt(X)^3", "tan(atan(X))", "X * pi / pi"];
  const positive = literal.filter(({ value }) => value[0] > 0n);
  let answered = 0;
  const agrees = (identity, { text, value }, name) => {
    let answer: string;
    try {
      answer = String(calculate(`${name}(${identity.replace("X", text)})`));
    } catch (error) {
      return void expect(error.message).toContain("between");
    }
    answered++;
    expectRounded(answer, unary[name](value));
  };
  const names = fc.constantFrom(...Object.keys(unary));
  await fc.assert(fc.property(fc.constantFrom(...identities), positive, names, agrees), {
    seed: 1,
    numRuns: 300,
  });
  expect(answered).toBeGreaterThan(200);
});

test.each(["sin", "cos", "tan", "asin", "acos", "atan", "exp", "cbrt", "atan2"])(
  "%s is close to JavaScript's own",
  (name) => {
    const operand = fc.integer({ min: -999, max: 999 }).map((n) => (n + 0.5) / 1000);
    const agrees = (x, y) => {
      const operands = name === "atan2" ? [x, y] : [x];
      expect(Number(calculate(`${name}(${operands})`))).toBeCloseTo(Math[name](...operands), 12);
    };
    return fc.assert(fc.property(operand, operand, agrees), { seed: 1, numRuns: 30 });
  },
);
