import { startPostgres } from "../../test/support/postgres.js";
import { createStartTimer, measureMedians, serve } from "../measure.js";

export default async function addons({ project }, report) {
  const [full, plain] = [project("--with", "calculator,files,github,postgres"), project()].map(
    (path) => `${path}/dist/index.js`,
  );
  const [ours, theirs] = await measureMedians(41, [
    createStartTimer(full),
    createStartTimer(plain),
  ]);
  report({
    job: "Start with four add-ons",
    ours,
    against: "our plain server",
    theirs,
    atMost: 1.25,
  });

  const database = startPostgres();
  try {
    database.sql(
      "CREATE TABLE big AS SELECT n, md5(n::text) FROM generate_series(1, 1000000) n; GRANT SELECT ON big TO reader",
    );
    const call = { name: "query", arguments: { sql: "SELECT * FROM big" } };
    const { peak } = await serve(full, { env: { DATABASE_URL: database.url() }, call });
    report({ job: "query on a million rows", ours: peak, theirs: 100, unit: "MB" });
  } finally {
    database.stop();
  }
}
