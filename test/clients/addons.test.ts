import { afterAll, beforeAll, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.js";
import { createSandbox, getResultText } from "../support/sandbox.ts";
import { isolateClients } from "./isolation.ts";

const sandbox = createSandbox();
const database = startPostgres();
afterAll(database.stop);

beforeAll(async () => {
  database.sql(`
    CREATE TABLE orders (id bigint PRIMARY KEY, total numeric, at timestamp, raw bytea, doc jsonb);
    INSERT INTO orders VALUES (9007199254740993, 0.10000000000000000001, '2024-02-29 01:02:03.456789', '\\x00ff', '{"n": 12345678901234567890}');
    CREATE SCHEMA "Other"; CREATE TABLE "Other"."My Table" (note text); CREATE SEQUENCE counter;
    GRANT SELECT ON orders, counter, "Other"."My Table" TO reader; GRANT USAGE ON SCHEMA "Other" TO reader;
    CREATE ROLE climber LOGIN NOINHERIT IN ROLE postgres;
    CREATE ROLE filer LOGIN IN ROLE pg_read_server_files;`);
  await sandbox.runCliOk(["app", "--with", "postgres,github", "--client", "opencode,cline"]);
});

async function connect(role) {
  const client = await sandbox.connect("app", { env: { DATABASE_URL: database.url(role) } });
  const call = async (name, input, options) =>
    getResultText(await client.callTool({ name, arguments: input }, options));
  return { client, call, query: (sql, options) => call("query", { sql }, options) };
}

test("OpenCode queries PostgreSQL", async () => {
  sandbox.write("app/.env", `DATABASE_URL=${database.url()}`);
  const { runTurn } = await isolateClients(sandbox);
  expect(await runTurn("opencode", "query", { sql: "SELECT id FROM orders" })).toContain(
    "9007199254740993",
  );
});

test("Cline searches a mock GitHub", async () => {
  const { startScript, runTurn } = await isolateClients(sandbox);
  const script = `const server = require("http").createServer((request, response) => {
    response.end(JSON.stringify({ total_count: 1, items: [{ full_name: request.url }] }));
  }).listen(0, "127.0.0.1", () => console.log(server.address().port))`;
  sandbox.write(
    "app/.env",
    `GITHUB_API_URL=http://127.0.0.1:${(await startScript(["-e", script])).firstLine}`,
  );
  expect(await runTurn("cline", "search_repositories", { query: "mcp", size: 3 })).toContain(
    "/search/repositories?q=mcp&page=1&per_page=3",
  );
});

test("values come back exact", async () => {
  const { query } = await connect();
  expect(JSON.parse(await query("SELECT *, 1 AS id FROM orders"))).toEqual({
    columns: ["id", "total", "at", "raw", "doc", "id"],
    rows: [
      [
        "9007199254740993",
        "0.10000000000000000001",
        "2024-02-29 01:02:03.456789",
        "\\x00ff",
        '{"n": 12345678901234567890}',
        1,
      ],
    ],
  });
  expect(JSON.parse(await query("SELECT id FROM orders WHERE false;"))).toEqual({
    columns: ["id"],
    rows: [],
  });
  expect(await query("EXPLAIN SELECT 1")).toContain("QUERY PLAN");
});

test("nothing writes", async () => {
  const { query } = await connect();
  for (const sql of [
    "DELETE FROM orders",
    "COMMIT; DELETE FROM orders",
    "WITH gone AS (DELETE FROM orders RETURNING 1) SELECT * FROM gone",
    "DO $$ BEGIN COMMIT; DELETE FROM orders; END $$",
    "SET TRANSACTION READ WRITE",
    "SELECT set_config('transaction_read_only', 'off', true), nextval('counter')",
    "EXPLAIN ANALYZE DELETE FROM orders",
  ]) {
    expect(await query(sql), sql).not.toContain('"rows"');
  }
  expect(database.sql("SELECT count(*), (SELECT is_called FROM counter) FROM orders")).toBe("1|f");
});

test("no session state reaches the next call", async () => {
  const { query } = await connect();
  for (const sql of [
    "SELECT pg_advisory_lock(1)",
    "PREPARE mine AS SELECT 1",
    "SET search_path = nowhere",
    "COMMIT",
  ])
    await query(sql);
  expect(database.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")).toBe("0");
  expect(await query("SELECT count(*) FROM pg_prepared_statements")).toContain('[["0"]]');
  expect(await query("SELECT count(*) FROM orders")).toContain('[["1"]]');
  expect(await query("SHOW statement_timeout")).toContain("30s");
});

test.each(["postgres", "climber", "filer"])(
  "the role %s is refused, with the SQL for a safe one",
  async (role) => {
    expect(await (await connect(role)).query("SELECT 1")).toContain("CREATE ROLE mcp_reader");
  },
);

test("the server outlives a dropped connection, a COPY and a huge value", async () => {
  const { query } = await connect();
  const sleeping = query("SELECT pg_sleep(25)");
  const drop =
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
  await expect.poll(() => database.sql(drop), { timeout: 10_000 }).toBe("t");
  expect(await sleeping).toMatch(/terminat|was lost/);
  expect(await query("COPY orders TO STDOUT")).toContain("not COPY");
  expect(
    JSON.parse(await query("SELECT repeat('x', 5000000) FROM generate_series(1, 1000)")).cut,
  ).toContain("left(");
  expect(await query("SELECT 1")).toContain("[[1]]");
});

test("cancelling the call stops the database's work", async () => {
  const { query } = await connect();
  const countRunningQueries = () =>
    database.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
  const controller = new AbortController();
  const call = query("SELECT pg_sleep(25)", controller).catch(() => "cancelled");
  await expect.poll(countRunningQueries, { timeout: 10_000 }).toBe("1");
  controller.abort();
  expect(await call).toBe("cancelled");
  await expect.poll(countRunningQueries, { timeout: 10_000 }).toBe("0");
  expect(await query("SELECT 1")).toContain("[[1]]");
});

test("tables are found by any of their names, and are resources", async () => {
  const { client, call } = await connect();
  for (const table of ["My Table", '"Other"."My Table"', "Other.My Table"])
    expect(await call("describe_table", { table })).toContain('"note","text"');
  expect(await call("describe_table", { table: "ORDERS" })).toContain("PRIMARY KEY");
  const { resources } = await client.listResources();
  expect(resources.map(({ name }) => name)).toEqual([
    "app-config",
    '"Other"."My Table"',
    "public.orders",
  ]);
});
