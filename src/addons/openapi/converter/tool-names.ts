import { createHash } from "node:crypto";
import type { DeclaredOperation } from "./model.ts";

/**
 * Returns a valid, unique name for each operation. A truncated or duplicate name ends in a hash of
 * the method and path, so it is stable when other operations are added or removed.
 */
export function assignToolNames(
  operations: DeclaredOperation[],
  maxLength: number,
  reservedNames: readonly string[],
): string[] {
  const names = operations.map(({ method, path, operation }) => {
    const id = String(operation.operationId ?? "");
    const fallback = `${method.toLowerCase()} ${path.replace(/\{([^}]+)\}/g, "by $1")}`;
    return /^[A-Za-z_][\w-]*$/.test(id) ? id : sanitizeName(id) || sanitizeName(fallback);
  });
  const groups = Map.groupBy([...names, ...reservedNames], (name) => name);
  return operations.map(({ method, path }, index) => {
    const name = names[index] ?? "";
    const isUnique = groups.get(name)?.length === 1 && !(name in Object.prototype);
    if (isUnique && name.length <= maxLength) return name;
    const hash = createHash("sha256").update(`${method} ${path}`).digest("hex").slice(0, 6);
    return `${name.slice(0, maxLength - hash.length - 1)}_${hash}`;
  });
}

function sanitizeName(text: string): string {
  const unaccented = text.normalize("NFKD").replace(/\p{M}/gu, "");
  return unaccented.replace(/[^\w-]+/g, "_").replace(/^[\d_-]+|_+$/g, "");
}
