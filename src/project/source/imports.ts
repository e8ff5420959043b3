import { basename, dirname, resolve, sep } from "node:path";
import type { Node } from "@babel/types";
import type { Plan } from "../../fs/plan.ts";
import { isCodeFile, listCodeFiles } from "./files.ts";
import { getName, getStringValue, listNodes } from "./parse.ts";

/** Reads the project's code as of the staged plan, including tests and config files. */
export function readProjectCode({ root, plan }: { root: string; plan: Plan }): Map<string, string> {
  const code = new Map(listCodeFiles(root).map((path) => [path, plan.scan(path)]));
  for (const { path, action } of plan.changes) {
    if (action === "delete") code.delete(path);
    else if (isCodeFile(path)) code.set(path, plan.read(path) ?? "");
  }
  return code;
}

export interface Import {
  specifier: string;
  /** The string literal of `specifier`. */
  literal: Node;
  node: Node;
}

/** Lists each import, re-export, `require()` and `mock()`, or none if the text lacks `keyword`. */
export function listImports(source: string, keyword: string | RegExp = ""): Import[] {
  return listNodes(source, keyword).flatMap((node) => {
    const literal = getSpecifierNode(node);
    const specifier = getStringValue(literal);
    return literal && specifier ? { specifier, literal, node } : [];
  });
}

function getSpecifierNode(node: Node): Node | null | undefined {
  if (node.type === "TSExternalModuleReference") return node.expression;
  if (node.type !== "CallExpression") return "source" in node ? node.source : undefined;
  return ["require", "mock"].includes(getName(node.callee) ?? "") ? node.arguments[0] : undefined;
}

/** Lists the names of the module's named exports. */
export function listExports(source: string): string[] {
  return listNodes(source, "export").flatMap((node) => {
    if (node.type !== "ExportNamedDeclaration") return [];
    const { declaration, specifiers } = node;
    const declared = declaration?.type === "VariableDeclaration" ? declaration.declarations : [];
    return [
      declaration && "id" in declaration ? declaration.id : undefined,
      ...declared.map(({ id }) => id),
      ...specifiers.map(({ exported }) => exported),
    ].flatMap((id) => getName(id) ?? []);
  });
}

/** Strips the extension and `/index`, so that every specifier of a module gives the same id. */
export function toModuleId(path: string): string {
  return path.replace(/\.[cm]?[jt]s$/, "").replace(/[\\/]index$/, "");
}

export function resolveModule(importer: string, specifier: string): string | undefined {
  return specifier.startsWith(".") ? toModuleId(resolve(dirname(importer), specifier)) : undefined;
}

/** Lists the module ids of a file's relative imports. */
export function listImportedModules(path: string, source: string): string[] {
  return listImports(source).flatMap(({ specifier }) => resolveModule(path, specifier) ?? []);
}

export function findImporters(code: Map<string, string>, path: string): string[] {
  const id = toModuleId(path);
  return [...code].flatMap(([file, source]) => {
    // A file inside a directory imports its index module without the directory's name.
    const isCandidate = source.includes(basename(id)) || file.startsWith(id + sep);
    return isCandidate && listImportedModules(file, source).includes(id) ? file : [];
  });
}

export function importsPackage(sources: Iterable<string>, name: string): boolean {
  const packageName = name.replace(/^@types\//, "");
  const isMatch = ({ specifier }: Import): boolean => `${specifier}/`.startsWith(`${packageName}/`);
  return [...sources].some((source) => listImports(source, packageName).some(isMatch));
}
