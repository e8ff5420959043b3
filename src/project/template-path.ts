import { join } from "node:path";
import { dir as findDirectory } from "empathic/find";

export function getTemplatePath(...parts: string[]): string {
  return join(findDirectory("templates", { cwd: import.meta.dirname }) ?? "", ...parts);
}
