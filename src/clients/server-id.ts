import { stripScope } from "../util/names.ts";
import { clients } from "./index.ts";

/** Leaves 27 of a provider's 64 characters for a tool's name after `mcp__<id>__`. */
const MAX_DERIVED_ID_LENGTH = 30;

/** Longer names leave too little of those 64 characters for the tool's own name. */
export const MAX_NAME_LENGTH = 40;

/** Whether every client accepts `name` as a server name. */
export function isValidServerName(name: string): boolean {
  return /^[A-Za-z0-9][\w-]*$/.test(name) && name.length <= MAX_NAME_LENGTH && !isReserved(name);
}

/** The name under which clients list the server, and with which they prefix its tool names. */
export function toServerId(packageName: string): string {
  const id = stripScope(packageName)
    .replace(/[^\w-]/g, "-")
    .slice(0, MAX_DERIVED_ID_LENGTH)
    .replace(/[-_]+$/, "");
  return isReserved(id) ? `${id}-mcp` : id;
}

function isReserved(name: string): boolean {
  return clients.some(({ reservedNames }) => reservedNames?.includes(name));
}
