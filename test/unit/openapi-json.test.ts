import { execFileSync } from "node:child_process";
import { join } from "node:path";
import * as fc from "fast-check";
import fs from "fs-extra";
import { expect, test } from "vitest";
import { scanJson } from "../../templates/addons/openapi/src/openapi/runtime/json-index.ts";
import { copyTemplateSources } from "../support/template-sources.ts";

function parseOrUndefined(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function rebuildValue(node) {
  if (!node.isContainer) return JSON.parse(node.json);
  const children = [...node.children()];
  if (node.isArray) return children.map(rebuildValue);
  return Object.fromEntries(children.map((child) => [child.key, rebuildValue(child)]));
}

test("the index agrees with JSON.parse, also where a character is inserted or deleted", () => {
  const property = fc.property(
    fc.jsonValue({ stringUnit: "binary" }),
    fc.nat(2),
    fc.nat(),
    fc.nat(1),
    fc.constantFrom("", "", ...'[]{},:"\\ 0-.eu\n'),
    (value, indent, position, deleteCount, inserted) => {
      const characters = [...JSON.stringify(value, null, indent)];
      const text = characters
        .toSpliced(position % characters.length, deleteCount, inserted)
        .join("");
      const { root } = scanJson(text);
      expect(root && rebuildValue(root)).toEqual(parseOrUndefined(text));
    },
  );
  return fc.assert(property, { seed: 23, numRuns: 1500 });
});

test.each(["0", "{}"])(
  "a 10 MB array of %s takes under 20 times its size in memory",
  (item) => {
    const { root } = copyTemplateSources("addons/openapi", "shared/limits", "shared/settings");
    fs.writeJsonSync(join(root, "package.json"), { type: "module" });
    fs.writeJsonSync(join(root, "src/openapi/settings.json"), {
      variablePrefix: "",
      variables: [],
    });
    const script = join(import.meta.dirname, "../support/response-memory.js");
    const args = [script, join(root, "src/openapi/runtime"), item, "10000000"];
    const { ratio, range } = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
    expect(range).toMatch(/of \d{7}$/);
    expect(ratio).toBeLessThan(20);
  },
  120_000,
);
