import { migration as migration020 } from "./0.2.0.ts";
import { migration as migration030 } from "./0.3.0/index.ts";
import type { Migration } from "./migration.ts";

/** Oldest first. */
export const migrations: readonly Migration[] = [migration020, migration030];
