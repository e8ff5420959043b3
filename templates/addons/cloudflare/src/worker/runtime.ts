// The worker's build replaces env.ts and lib/runtime.ts with this module.
export { waitUntil as trackPendingWork } from "cloudflare:workers";

export const isWorker: boolean = true;

/** The location of settings, for error messages. */
export const settingsLocation: string =
  "the worker's bindings (with `npx wrangler secret put <NAME>`, or in .env for dev:worker)";

/** A worker has no file system. */
export const envFile: string = "";
export const dotEnvStatus: Map<string, never> = new Map<string, never>();

/** Cloudflare has put the variables and secrets into process.env already. */
export function loadEnv(): void {}
