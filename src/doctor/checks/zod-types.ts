import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findProjectByScript } from "../../project/build-output.ts";
import { listSourceFiles } from "../../project/source/files.ts";
import { findCalls, getName, getStart, getStringValue } from "../../project/source/parse.ts";
import { getScriptPath, type Target } from "../../protocol/target.ts";
import { getLineNumber } from "../../util/text.ts";
import { createErrorFinding, type Finding } from "../finding.ts";

/** By the first word of Zod's error: the Zod methods that cause it, and a JSON-compatible type. */
const REPLACEMENTS: NodeJS.Dict<[methods: string[], replacement: string]> = {
  Date: [["date"], "z.iso.datetime() or z.iso.date(), and create the Date in the handler"],
  BigInt: [["bigint", "int64", "uint64"], "z.int(), or z.string() for a number above 2^53"],
  Map: [["map"], "z.record()"],
  Set: [["set"], "z.array()"],
  Undefined: [["undefined"], ".optional()"],
  Transforms: [["transform"], "the input type, and convert the value in the handler"],
  Custom: [["custom", "instanceof"], "a JSON type, such as z.base64() for bytes"],
};
const MAX_LOCATIONS = 5;

/** One such type fails `tools/list` with an error that names no tool, so this searches the source. */
export function explainZodType(target: Target, message: string): Finding | undefined {
  const [, kind] =
    /(\w+)(?: \w+)? cannot be represented in JSON Schema/.exec(message.replace(/^.*: /, "")) ?? [];
  if (!kind) return undefined;
  const [methods = [], replacement = "a JSON type"] = REPLACEMENTS[kind] ?? [];
  const locations = findLocations(methods, target).slice(0, MAX_LOCATIONS);
  return createErrorFinding(
    "tool-schema",
    `A tool's schema has a type that JSON Schema cannot express (${kind}), so no tool is listed.`,
    `Use ${replacement}.`,
    { evidence: locations.join("\n") || message.slice(0, 300) },
  );
}

function findLocations(methods: string[], target: Target): string[] {
  const script = getScriptPath(target);
  if (!script || !existsSync(script)) return [];
  const directory = join(findProjectByScript(script)?.root ?? script, "src");
  const paths = existsSync(directory) ? listSourceFiles(directory, /\.m?[jt]s$/) : [script];
  return paths.flatMap((path) => {
    const source = readFileSync(path, "utf8");
    const calls = methods.flatMap((method) => findCalls(source, method));
    return calls.flatMap(({ callee }) => {
      if (callee.type !== "MemberExpression") return [];
      // Excludes such calls as `z.iso.date()` and `items.map()`.
      const isZodType = /^(z|zod|coerce)$/.test(getName(callee.object) ?? "");
      if (!isZodType && getName(callee) !== "transform") return [];
      const offset = getStart(callee.property);
      const tools = findCalls(source, "registerTool").filter((call) => getStart(call) < offset);
      const tool = getStringValue(tools.at(-1)?.arguments[0]);
      return `${tool ? `${tool}, at ` : ""}${path}:${getLineNumber(source, offset)}`;
    });
  });
}
