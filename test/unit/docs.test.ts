import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { stageAddons } from "../../src/addons/engine.ts";
import { addons } from "../../src/addons/index.ts";
import { buildProgram } from "../../src/cli/program.ts";
import { clients } from "../../src/clients/index.ts";
import { rootCommand as grammar } from "../../src/commands/index.ts";
import { addonIds } from "../../src/commands/shared/addon-options.ts";
import { findingCodes } from "../../src/doctor/finding.ts";
import { Plan } from "../../src/fs/plan.ts";
import { scaffoldProject } from "../../src/generator/scaffold.ts";
import { capabilities } from "../../src/project/primitive.ts";
import { StagedProject } from "../../src/project/staged-project.ts";
import { errorCodes } from "../../src/util/errors.ts";
import { createTempDirectory } from "../support/host.ts";

const root = join(import.meta.dirname, "../..");
const read = (path) => readFileSync(join(root, path), "utf8");
const pages = readdirSync(join(root, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const program = buildProgram(grammar, { output: {} });

/** The `code` words in the first column of the table whose header starts with `header`. */
function firstColumn(path, header) {
  const [, ...rows] = read(path).split(`\n| ${header} |`)[1].split("\n\n")[0].split("\n");
  return rows
    .flatMap((row) => [...(row.split("|")[1] ?? "").matchAll(/`([^`]+)`/g)].map(([, word]) => word))
    .sort();
}

test.each([
  ["README.md", "Add-on", addonIds],
  ["docs/add-ons.md", "Add-on", addonIds],
  ["README.md", "`--client`", clients.map(({ id }) => id)],
  ["docs/clients.md", "`--client`", clients.map(({ id }) => id)],
  ["docs/commands.md", "Code", errorCodes],
  ["docs/troubleshooting.md", "Finding", findingCodes],
])("the table in %s under %s is the code's own list", (path, header, list) => {
  expect(firstColumn(path, header)).toEqual([...list].sort());
});

test("the README lists every command", () => {
  const listed = new Set(firstColumn("README.md", "Command").map((words) => words.split(" ")[0]));
  expect(listed).toEqual(
    new Set([program.name(), ...program.commands.map((command) => command.name())]),
  );
});

test("every flag, add-on tool and variable is documented", () => {
  const flagsOf = (command) => [
    ...command.options.map(({ long }) => long),
    ...command.commands.flatMap(flagsOf),
  ];
  const manual = pages.map(read).join("\n");
  const project = new StagedProject(new Plan(), createTempDirectory(), addons);
  const conditions = { packageManager: "npm", isWorkspaceMember: false };
  scaffoldProject(project, { name: "app", description: "", capabilities, ...conditions });
  const chosen = addons.filter(({ ask }) => !ask).map((addon) => ({ addon }));
  const { addedPrimitives, settings } = stageAddons(project, chosen, conditions);
  const names = [...addedPrimitives.filter(({ kind }) => kind === "tool"), ...settings].map(
    ({ name }) => name,
  );
  expect(
    [...flagsOf(program), ...names].filter(
      (word) => word !== "--version" && !manual.includes(`\`${word}`),
    ),
  ).toEqual([]);
});

test("every link leads somewhere, and the README links every page", () => {
  for (const page of ["README.md", ...pages]) {
    const links = [...read(page).matchAll(/\]\((?!https:)([^)#]+)/g)].map(([, link]) =>
      join(dirname(page), link),
    );
    expect(links.filter((link) => !existsSync(join(root, link)))).toEqual([]);
    if (page === "README.md")
      expect(links).toEqual(expect.arrayContaining(pages.map((path) => join(path))));
  }
});
