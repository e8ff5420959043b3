import { builtinModules } from "node:module";

/** Names that npm forbids, or that would shadow one of the project's dependencies. */
const RESERVED_NAMES = [
  ...builtinModules,
  ...["node_modules", "favicon.ico", "node", "npm", "zod", "typescript", "rolldown"],
  ...["vite", "vitest"],
];

function slugify(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9._]+/g, "-")
    .slice(0, 100)
    .replace(/^[-._]+|[-._]+$/g, "");
}

/** A name that npm accepts, from any text: "My Café" gives "my-cafe". */
export function toPackageName(text: string): string {
  const [, scope = "", rest = text] = /^@([^/]+)\/(.+)$/.exec(text.trim()) ?? [];
  const name = slugify(rest) || "mcp-server";
  if (slugify(scope)) return `@${slugify(scope)}/${name}`;
  return RESERVED_NAMES.includes(name) ? `${name}-mcp` : name;
}

export function stripScope(packageName: string): string {
  return packageName.replace(/^@[^/]+\//, "");
}

export const MAX_TOOL_NAME_LENGTH = 64;

/** The longest of the names that clients derive for a tool when they show it to a model. */
export function getPrefixedToolName(serverId: string, tool: string): string {
  return `mcp__${serverId}__${tool}`;
}
