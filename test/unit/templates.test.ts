import { globSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Handlebars from "handlebars";
import { expect, test } from "vitest";
import { getTemplatePath } from "../../src/project/template-path.ts";

/** Values that the CLI builds itself, from checked names. */
const TRUSTED = /^code\b/;

const codeTemplates = readdirSync(getTemplatePath(), { recursive: true }).filter((path) =>
  /\.(ts|json)\.hbs$/.test(path),
);

test.each(codeTemplates)("%s takes a user's text only as a whole string literal", (path) => {
  const source = readFileSync(getTemplatePath(path), "utf8");
  const visitor = new Handlebars.Visitor();
  const faults = [];
  visitor.MustacheStatement = ({ path: { original }, loc }) => {
    const before = source.split("\n")[loc.start.line - 1].slice(0, loc.start.column);
    const isInsideText = /\/\/|\/\*|`/.test(before) || before.split('"').length % 2 === 0;
    if (!TRUSTED.test(original) && (original !== "literal" || isInsideText)) faults.push(original);
  };
  visitor.accept(Handlebars.parse(source));
  expect(faults).toEqual([]);
});

test("the lock data names no registry, and no package that needs an install script", () => {
  const { packages } = JSON.parse(readFileSync(getTemplatePath("lock.json"), "utf8"));
  const faulty = Object.entries(packages).filter(
    ([, { resolved, hasInstallScript, optional }]) => resolved || (hasInstallScript && !optional),
  );
  expect(faulty).toEqual([]);
});

test("no template runs the CLI through a command that downloads it", () => {
  const paths = globSync("{base,starters,primitives,shared,addons}/**/*.*", {
    cwd: getTemplatePath(),
  });
  const downloads = /\b(npx|bunx|dlx|exec)( -\S+)* create-mcp-server/;
  expect(paths).toContain(join("base", "README.md.hbs"));
  expect(
    paths.filter((path) => downloads.test(readFileSync(getTemplatePath(path), "utf8"))),
  ).toEqual([]);
});
