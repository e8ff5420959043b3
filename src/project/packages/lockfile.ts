import { readFileSync } from "node:fs";
import registryUrl from "registry-url";
import { getObjectAt, type JsonObject } from "../../util/json.ts";
import type { Manifest } from "../manifest.ts";
import { getTemplatePath } from "../template-path.ts";

interface Lockfile {
  packages: Record<string, JsonObject>;
}

/**
 * Creates a package-lock.json with the tested versions, so that npm resolves none.
 * templates/lock.json covers every add-on, and is reduced to what `manifest` depends on.
 */
export function createLockfile(manifest: Manifest): string {
  const shipped: Lockfile = JSON.parse(readFileSync(getTemplatePath("lock.json"), "utf8"));
  const { name, version, dependencies, devDependencies, bin, engines } = manifest;
  const runtime = listReachablePaths(shipped, Object.keys(dependencies));
  const development = listReachablePaths(shipped, Object.keys(devDependencies));
  const entries = Object.entries(shipped.packages)
    .filter(([path]) => runtime.has(path) || development.has(path))
    .map(([path, locked]) => [path, { ...locked, dev: !runtime.has(path) || undefined }]);
  const root = { name, version, dependencies, bin, devDependencies, engines };
  const packages = { "": root, ...Object.fromEntries(entries) };
  return serializeLockfile({ name, version, lockfileVersion: 3, requires: true, packages });
}

/** Adds each tarball's conventional URL in the user's registry, saving npm a request per package. */
export function addResolvedUrls(text: string): string {
  const lockfile: Lockfile = JSON.parse(text);
  for (const [path, locked] of Object.entries(lockfile.packages)) {
    const [, name, scope, bareName] = /node_modules\/((?:(@[^/]+)\/)?([^/]+))$/.exec(path) ?? [];
    if (!name) continue;
    const registry = registryUrl(scope);
    // A lockfile is committed, so it must not contain a password or a variable.
    if (!/[@$]/.test(registry))
      locked.resolved ??= `${registry}${name}/-/${bareName}-${locked.version}.tgz`;
  }
  return serializeLockfile(lockfile);
}

function listReachablePaths({ packages }: Lockfile, names: string[]): Set<string> {
  const resolvePath = (name: string, from: string): string => {
    const path = `${from}${from && "/"}node_modules/${name}`;
    return path in packages || !from
      ? path
      : resolvePath(name, from.replace(/\/?node_modules\/(@[^/]+\/)?[^/]+$/, ""));
  };
  const paths = new Set(names.map((name) => resolvePath(name, "")));
  for (const path of paths) {
    const listNames = (field: string): string[] =>
      Object.keys(getObjectAt(packages, [path, field]));
    const peers = listNames("peerDependencies").filter(
      (name) => !getObjectAt(packages, [path, "peerDependenciesMeta", name]).optional,
    );
    for (const name of [
      ...listNames("dependencies"),
      ...listNames("optionalDependencies"),
      ...peers,
    ])
      paths.add(resolvePath(name, path));
  }
  return paths;
}

function serializeLockfile(lockfile: object): string {
  return `${JSON.stringify(lockfile, null, 2)}\n`;
}
