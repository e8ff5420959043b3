import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

/** Only what npm needs to reach its registry. Nothing here leads to a real client's config. */
const INHERITED = /^(npm_config_registry|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(https?|no)_proxy)$/i;

export const checkout = join(import.meta.dirname, "..");

/** A scratch directory and home, with our packed CLI installed in it. */
export async function prepare() {
  const root = mkdtempSync(join(tmpdir(), "cms-bench-"));
  const createDirectory = () => mkdtempSync(join(root, "run-"));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    PATH: process.env.PATH.split(delimiter)
      .filter((path) => !path.endsWith(".bin"))
      .join(delimiter),
    HOME: createDirectory(),
    npm_config_cache: join(root, "cache"),
    npm_config_audit: "false",
    npm_config_fund: "false",
    npm_config_update_notifier: "false",
    DO_NOT_TRACK: "1",
    XMCP_TELEMETRY_DISABLED: "true",
  };

  /** `argv` is a list, or a string to split at its spaces. Throws if the command fails. */
  function run(argv, cwd, extraEnv = {}) {
    const [command, ...args] = typeof argv === "string" ? argv.split(" ") : argv;
    // Extra certificates add about 40 ms to each start of Node, so only downloads get them.
    const certificates =
      /^np[mx]$/.test(command) || args.includes("--yes") ? {} : { NODE_EXTRA_CA_CERTS: undefined };
    const options = {
      cwd,
      env: { ...env, ...certificates, ...extraEnv },
      encoding: "utf8",
      stdio: ["ignore", "pipe", "pipe"],
      maxBuffer: 1e9,
    };
    const { status, stdout, stderr } = spawnSync(command, args, options);
    if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${stdout}${stderr}`);
    return stdout;
  }

  /** Installs a package on its own, and returns the path of one of its commands. */
  function install(specifier, command) {
    const prefix = createDirectory();
    run(["npm", "install", "--prefix", prefix, specifier], prefix);
    return join(prefix, "node_modules/.bin", command);
  }

  /** The workbench for the CLI that is built in `source`. */
  function createWorkbench(source) {
    const destination = createDirectory();
    const packed = run(
      ["npm", "pack", "--ignore-scripts", "--pack-destination", destination],
      source,
    );
    const tarball = join(destination, packed.trim().split("\n").at(-1));
    const cli = install(tarball, "create-mcp-server");

    /** A built project of ours. */
    function project(...flags) {
      const path = join(createDirectory(), "app");
      mkdirSync(path);
      run([cli, ".", "--yes", ...flags], path);
      return path;
    }

    const cleanUp = () => rmSync(root, { recursive: true, force: true });
    return { env, createDirectory, run, install, tarball, cli, project, createWorkbench, cleanUp };
  }

  return createWorkbench(checkout);
}
