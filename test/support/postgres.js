import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Starts a throwaway cluster of Debian's PostgreSQL, with a role "reader". It listens on a Unix
 * socket only, which a client with no network can still reach. POSTGRES_BIN names another build.
 */
export function startPostgres(options = "", port = 5432) {
  const bin =
    process.env.POSTGRES_BIN ??
    join("/usr/lib/postgresql", readdirSync("/usr/lib/postgresql").at(-1), "bin");
  const directory = mkdtempSync(join(tmpdir(), "pg-"));
  chmodSync(directory, 0o777);
  const data = join(directory, "data");
  // PostgreSQL refuses to run as root.
  const asOwner = process.getuid() === 0 ? ["runuser", "-u", "postgres", "--"] : [];
  const run = (program, ...args) => {
    const [command, ...rest] = [...asOwner, join(bin, program), ...args];
    return execFileSync(command, rest, {
      cwd: directory,
      encoding: "utf8",
      env: { PATH: `${process.env.PATH}:/usr/sbin` },
    });
  };
  run("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync");
  const flags = `-k ${directory} -h '' -p ${port} -c fsync=off ${options}`;
  run("pg_ctl", "-D", data, "-l", join(directory, "log"), "-o", flags, "-w", "start");
  const sql = (text) =>
    run("psql", "-h", directory, "-p", String(port), "-U", "postgres", "-qAtc", text).trim();
  sql("CREATE ROLE reader LOGIN");
  return {
    sql,
    url: (role = "reader") => `postgres://${role}@localhost/postgres?host=${directory}`,
    stop() {
      run("pg_ctl", "-D", data, "-m", "immediate", "stop");
      rmSync(directory, { recursive: true });
    },
  };
}
