import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../support/postgres.js";
import { createSandbox, getResultText } from "../support/sandbox.ts";

const sandbox = createSandbox();
const database = startPostgres(
  "-c wal_level=logical -c max_prepared_transactions=2 -c log_min_messages=panic",
);
afterAll(database.stop);

beforeAll(async () => {
  database.sql(`
    CREATE TABLE orders (id serial PRIMARY KEY, customer_id int, login text);
    SELECT setval('orders_id_seq', 50);
    CREATE SCHEMA sales; CREATE TABLE sales.orders (id int); CREATE TABLE sales.leads (id int);
    GRANT USAGE ON SCHEMA sales TO reader; GRANT SELECT ON orders, sales.orders TO reader;`);
  await sandbox.runCliOk(["app", "--with", "postgres"]);
});

async function connect(url = database.url()) {
  const client = await sandbox.connect("app", { env: { DATABASE_URL: url } });
  const call = async (name, input, options) =>
    getResultText(await client.callTool({ name, arguments: input }, options));
  return { client, call, query: (sql, options) => call("query", { sql }, options) };
}

async function startTcpPostgres() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const server = startPostgres("-h 127.0.0.1 -c log_connections=on", port);
  onTestFinished(server.stop);
  return { ...server, port };
}

async function enableTls(server) {
  const cwd = server.sql("SHOW data_directory");
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=db -keyout server.key -out server.crt";
  execFileSync("openssl", request.split(" "), { cwd, stdio: "ignore" });
  execFileSync("chown", ["--reference=.", "server.key"], { cwd });
  server.sql("ALTER SYSTEM SET ssl = on");
  server.sql("SELECT pg_reload_conf()");
  await expect.poll(() => server.sql("SHOW ssl"), { timeout: 10_000 }).toBe("on");
}

const RESET_READ_ONLY = "set_config('transaction_read_only', null, true)";
const getSequenceValue = () => database.sql("SELECT last_value FROM orders_id_seq");

describe("a role that can write", () => {
  test.each([
    ["inserter", "GRANT INSERT ON orders TO inserter"],
    ["truncater", "GRANT TRUNCATE ON orders TO truncater"],
    ["columnist", "GRANT UPDATE (login) ON orders TO columnist"],
    ["counter", "GRANT USAGE ON orders_id_seq TO counter"],
    ["keeper", "CREATE TABLE t (); ALTER TABLE t OWNER TO keeper; REVOKE ALL ON t FROM keeper"],
    ["blobber", "SELECT lo_create(77); ALTER LARGE OBJECT 77 OWNER TO blobber"],
    [
      "heir",
      "CREATE ROLE w; GRANT DELETE ON orders TO w; CREATE ROLE v IN ROLE w; GRANT v TO heir",
    ],
    ["landlord", "ALTER DATABASE postgres OWNER TO landlord"],
    ["maker", "ALTER ROLE maker CREATEROLE"],
  ])("is refused: %s", async (role, grant) => {
    database.sql(`CREATE ROLE ${role} LOGIN NOINHERIT; ${grant}`);
    const { query } = await connect(database.url(role));
    expect(await query("SELECT 1")).toContain("CREATE ROLE mcp_reader");
  });

  test.skipIf(Number(database.sql("SHOW server_version_num")) < 140000)(
    "is refused: a member of pg_write_all_data",
    async () => {
      database.sql("CREATE ROLE everywhere LOGIN IN ROLE pg_write_all_data");
      const { query } = await connect(database.url("everywhere"));
      expect(await query("SELECT 1")).toContain("pg_write_all_data");
    },
  );

  test("gets SQL that creates a read-only role for all schemas, even where PUBLIC may write", async () => {
    database.sql("GRANT INSERT ON sales.leads TO PUBLIC; GRANT USAGE ON orders_id_seq TO PUBLIC");
    onTestFinished(() => database.sql("REVOKE ALL ON sales.leads, orders_id_seq FROM PUBLIC"));
    const refusal = await (await connect(database.url("postgres"))).query("SELECT 1");
    database.sql(refusal.slice(refusal.indexOf("CREATE ROLE")));
    database.sql("CREATE SCHEMA later; CREATE TABLE later.notes (id int)");
    const { query } = await connect(database.url("mcp_reader"));
    expect(await query("SELECT count(*) FROM orders, sales.leads, later.notes")).toContain('"0"');
    expect(await query("SELECT rolpassword FROM pg_authid")).toContain("permission denied");
  });
});

describe("a read-only role", () => {
  beforeAll(() => {
    database.sql(`
      CREATE EXTENSION dblink;
      CREATE FUNCTION rewind() RETURNS text SECURITY DEFINER LANGUAGE sql AS $$ SELECT setval('orders_id_seq', 1)::text $$;
      CREATE FUNCTION "Run It"(q text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE q; END $$;
      CREATE FUNCTION forget() RETURNS void SECURITY DEFINER LANGUAGE sql AS $$ SELECT pg_stat_reset() $$;
      CREATE VIEW forgetful AS SELECT forget()::text; GRANT SELECT ON forgetful TO reader;
      CREATE FUNCTION login(a text, b text) RETURNS text LANGUAGE sql AS $$ SELECT set_config(a, b, true) $$;
      CREATE FUNCTION order_count() RETURNS bigint SECURITY DEFINER LANGUAGE plpgsql
        AS $$ BEGIN RETURN (SELECT count(*) FROM orders); END $$;`);
  });

  test.each([
    `SELECT ${RESET_READ_ONLY}, rewind()`,
    `/* a /* b */ */ ; -- c\r do $$ BEGIN PERFORM ${RESET_READ_ONLY}; PERFORM rewind(); END $$`,
    `SELECT "Run It"('RESET transaction_read_only; SELECT rew' || 'ind()')`,
  ])("cannot reset a sequence with %s", async (sql) => {
    database.sql("SELECT setval('orders_id_seq', 50)");
    await (await connect()).query(sql);
    expect(getSequenceValue()).toBe("50");
  });

  test("cannot call a function with non-transactional side effects", async () => {
    const { query } = await connect();
    for (const sql of [
      "SELECT pg_logical_emit_message(false, 'a', 'b')",
      "SELECT PG_LOGICAL_EMIT_MESSAGE /**/ (false, 'a', 'b')",
      `SELECT U&"pg_logical_emit_messag\\0065"(false, 'a', 'b')`,
      `SELECT query_to_xml('SELECT pg_logical_emit' || '_message(false, ''a'', ''b'')', true, true, '')`,
      "SELECT ts_stat('SELECT ''a''::tsvector')",
      "SELECT (pid).pg_cancel_backend FROM pg_stat_activity WHERE false",
      `SELECT (pid). -- a\n "pg_cancel_backend" FROM pg_stat_activity WHERE false`,
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE false",
      "SELECT set_config('statement_timeout', '0', false)",
      "UPDATE pg_settings SET setting = NULL WHERE name = 'transaction_read_only'",
      "SELECT dblink_exec('no_such_connection', 'SELECT 1') WHERE false",
      "SELECT lo_from_bytea(0, 'x')",
      "SELECT pg_notify('a', 'b')",
      "SELECT forget()",
      "TABLE forgetful",
      "PREPARE TRANSACTION 'left'",
    ])
      expect.soft(await query(sql), sql).toMatch(/^Refused/);
    expect(database.sql("SELECT count(*) FROM pg_prepared_xacts")).toBe("0");
  });

  test("can run read-only statements", async () => {
    const { query } = await connect();
    for (const sql of [
      "SELECT order_count(), random(), clock_timestamp(), gen_random_uuid(), pg_is_in_recovery()",
      "SELECT pg_size_pretty(pg_total_relation_size('orders')), current_setting('work_mem')",
      "SELECT o.login, 'do', 'dblink' FROM orders o TABLESAMPLE SYSTEM (10)",
      "-- a note\n(SELECT name FROM pg_settings LIMIT 1)",
      "SELECT pg_blocking_pids(pid) FROM pg_stat_activity, pg_sequences, information_schema.columns LIMIT 1",
      "EXPLAIN ANALYZE SELECT * FROM orders",
      "SHOW transaction_read_only",
    ])
      expect.soft(await query(sql), sql).toContain('"rows"');
  });
});

/** Runs the statements through one server process, and reports each one that fails the check. */
function testQueries(title, statements, check) {
  test(title, async () => {
    const { query } = await connect();
    for (const sql of statements) {
      const text = await query(sql);
      expect.soft(() => check(text), `${sql} => ${text}`).not.toThrow();
    }
  });
}
const expectRefused = (text) => expect(text).toMatch(/^Refused/);
const expectRows = (text) => expect(text).toContain('"rows"');

describe("a statement whose effect would end with the transaction", () => {
  beforeAll(() => {
    database.sql(`
      CREATE FUNCTION use_tenant() RETURNS void LANGUAGE plpgsql AS $$ BEGIN SET search_path TO sales; END $$;
      CREATE FUNCTION announce() RETURNS void LANGUAGE sql AS $$ NOTIFY changes $$;`);
  });

  testQueries(
    "is refused",
    [
      "set search_path to sales",
      "; /* a */ SET LOCAL TIME ZONE 'Asia/Tokyo'",
      ...["SET ROLE reader", "RESET ALL", "BEGIN", "START TRANSACTION", "COMMIT", "END", "ABORT"],
      ...["SAVEPOINT a", "PREPARE a AS SELECT 1", "DEALLOCATE ALL", "DISCARD TEMP", "CLOSE ALL"],
      ...["DECLARE a CURSOR WITH HOLD FOR SELECT 1", "LISTEN a", "UNLISTEN *", "NOTIFY a"],
      ...["LOCK orders IN ACCESS SHARE MODE", "ANALYZE orders", "SET CONSTRAINTS ALL DEFERRED"],
      "EXPLAIN ANALYZE CREATE TEMP TABLE a AS SELECT 1",
      "EXPLAIN (ANALYZE) SELECT 1 INTO TEMP a",
      "EXPLAIN (ANALYZE) DECLARE a CURSOR FOR SELECT 1",
      ...["SELECT pg_advisory_lock(1)", "SELECT pg_try_advisory_xact_lock(1)", "SELECT setseed(0)"],
      ...["SELECT use_tenant()", "SELECT announce()", "-- only a comment"],
    ],
    expectRefused,
  );
});

describe("row security", () => {
  beforeAll(() => {
    const hide = (table) => `ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY`;
    const count = "RETURNS bigint LANGUAGE sql";
    database.sql(`
      CREATE ROLE author; CREATE ROLE viewer; CREATE SCHEMA secure;
      GRANT ALL ON SCHEMA secure TO author, viewer; GRANT USAGE ON SCHEMA secure TO reader;
      SET search_path = secure; SET ROLE author;
      ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
      CREATE TABLE hidden AS SELECT generate_series(1, 1000) AS n; ${hide("hidden")};
      CREATE POLICY nobody ON hidden USING (n < 0);
      CREATE TABLE forced AS TABLE hidden; ${hide("forced")}, FORCE ROW LEVEL SECURITY;
      CREATE VIEW owner_view AS TABLE hidden; CREATE VIEW forced_view AS TABLE forced;
      CREATE VIEW invoker_view WITH (security_invoker) AS TABLE hidden;
      CREATE VIEW nested_view AS TABLE invoker_view;
      CREATE TABLE split (n int) PARTITION BY LIST (n); CREATE TABLE split_all PARTITION OF split DEFAULT;
      CREATE TABLE parent (n int); CREATE TABLE child () INHERITS (parent);
      INSERT INTO split TABLE hidden; INSERT INTO child TABLE hidden;
      ${hide("split")}; ${hide("child")};
      CREATE FUNCTION invoker_count() ${count} AS 'SELECT count(*) FROM secure.hidden';
      CREATE FUNCTION definer_count() ${count} SECURITY DEFINER AS 'SELECT secure.invoker_count()';
      CREATE FUNCTION parsed_count() ${count} RETURN (SELECT count(*) FROM hidden);
      CREATE FUNCTION path_count() RETURNS bigint LANGUAGE plpgsql SET search_path = secure
        AS 'BEGIN RETURN (SELECT count(*) FROM hidden); END';
      CREATE VIEW function_view AS SELECT invoker_count();
      SET ROLE viewer; CREATE VIEW viewer_view AS TABLE hidden; GRANT SELECT ON viewer_view TO reader;
      RESET ROLE; CREATE TABLE public.hidden AS SELECT n, n AS forced FROM hidden;
      GRANT SELECT ON public.hidden TO reader;`);
  });

  const tables = "hidden forced owner_view forced_view invoker_view nested_view viewer_view";
  const partitions = "split split_all parent child";
  const functions = "invoker_count() definer_count() parsed_count() path_count() function_view";
  testQueries(
    "is reported if and only if PostgreSQL hides rows",
    [
      ...`${tables} ${partitions}`.split(" ").map((name) => `SELECT count(*) FROM secure.${name}`),
      ...functions.split(" ").map((name) => `SELECT * FROM secure.${name}`),
      "SELECT count(forced) FROM hidden",
    ],
    (text) => {
      const { rows, rowSecurity } = JSON.parse(text);
      if (rows[0][0] === "0") expect(rowSecurity).toMatch(/^Row security applies to secure\./);
      else expect([rows, rowSecurity]).toEqual([[["1000"]], undefined]);
    },
  );

  test("is reported by describe_table, with the policies, and in a truncated result", async () => {
    const { call, query } = await connect();
    const describeTable = (name) => call("describe_table", { table: `secure.${name}` });
    expect(await describeTable("hidden")).toMatch(/POLICY nobody.*n < 0.*Row security applies/);
    expect(await describeTable("viewer_view")).toContain("Row security applies to secure.hidden");
    for (const name of ["owner_view", "split_all"])
      expect(Object.keys(JSON.parse(await describeTable(name)))).not.toContain("rowSecurity");
    const sql = "SELECT generate_series(1, 100000), (SELECT count(*) FROM secure.hidden)";
    expect(Object.keys(JSON.parse(await query(sql)))).toEqual(
      expect.arrayContaining(["cut", "rowSecurity"]),
    );
  });
});

describe("an indirect call of a function with side effects", () => {
  beforeAll(() => {
    const define = (signature, type, value) => `CREATE FUNCTION ${signature} RETURNS ${type}
      IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN PERFORM public.emit(); RETURN ${value}; END $$`;
    const policy = (table, clause) => `CREATE TABLE ${table} AS SELECT 1 AS n;
      ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON ${table} ${clause}`;
    database.sql(`
      CREATE FUNCTION emit() RETURNS boolean SECURITY DEFINER LANGUAGE sql
        AS $$ SELECT pg_logical_emit_message(false, 'a', 'b') IS NOT NULL $$;
      ${define("emit_pair(int, int)", "int", "1")}; ${define("emit_one(int)", "int", "1")};
      CREATE OPERATOR ### (LEFTARG = int, RIGHTARG = int, FUNCTION = emit_pair);
      CREATE OPERATOR !!! (RIGHTARG = int, FUNCTION = pg_cancel_backend);
      CREATE AGGREGATE step_total(int) (SFUNC = emit_pair, STYPE = int, INITCOND = 0);
      CREATE AGGREGATE final_total(int) (SFUNC = int4pl, STYPE = int, FINALFUNC = pg_cancel_backend);
      CREATE TYPE color AS ENUM ('red'); CREATE TYPE shape AS ENUM ('disc'); CREATE TYPE tone AS ENUM ('low');
      ${define("to_color(int)", "color", "'red'")}; CREATE CAST (int AS color) WITH FUNCTION to_color;
      ${define("to_uuid(int)", "uuid", "NULL")}; CREATE CAST (int AS uuid) WITH FUNCTION to_uuid;
      ${define("from_shape(shape)", "int", "1")};
      CREATE CAST (shape AS int) WITH FUNCTION from_shape AS IMPLICIT;
      ${define("match_tone(tone, text)", "boolean", "true")};
      CREATE OPERATOR = (LEFTARG = tone, RIGHTARG = text, FUNCTION = match_tone);
      CREATE OPERATOR ~~ (LEFTARG = tone, RIGHTARG = text, FUNCTION = match_tone);
      CREATE TYPE rank AS (n int); ${define("compare_ranks(rank, rank)", "int", "0")};
      CREATE FUNCTION is_lower(rank, rank) RETURNS boolean LANGUAGE sql RETURN false;
      CREATE OPERATOR <<< (LEFTARG = rank, RIGHTARG = rank, FUNCTION = is_lower);
      CREATE OPERATOR CLASS ranks DEFAULT FOR TYPE rank USING btree
        AS OPERATOR 1 <<<, FUNCTION 1 compare_ranks(rank, rank);
      CREATE TABLE ranked (r rank); INSERT INTO ranked VALUES (ROW(1)), (ROW(2));
      CREATE TABLE shapes AS SELECT 'disc'::shape AS s; CREATE TABLE tones AS SELECT 'low'::tone AS t;
      CREATE DOMAIN audited AS int CHECK (emit()); CREATE DOMAIN derived AS audited;
      CREATE TABLE entries (n audited, m int CHECK (emit()) DEFAULT emit_one(1));
      CREATE FUNCTION take_audited(audited) RETURNS int LANGUAGE sql AS 'SELECT 1';
      CREATE FUNCTION with_default(a boolean DEFAULT emit()) RETURNS int LANGUAGE sql AS 'SELECT 1';
      CREATE FUNCTION parsed_body() RETURNS int LANGUAGE sql RETURN 1 ### 2;
      CREATE FUNCTION nested_block() RETURNS void LANGUAGE plpgsql
        AS $a$ BEGIN IF true THEN DO 'BEGIN PERFORM emit(); END'; END IF; END $a$;
      CREATE FUNCTION dynamic_rows() RETURNS SETOF boolean LANGUAGE plpgsql
        AS $$ BEGIN RETURN QUERY EXECUTE 'SELECT emit()'; END $$;
      CREATE FUNCTION gen_report(int) RETURNS boolean LANGUAGE internal AS 'pg_cancel_backend';
      ${policy("guarded", "USING (emit())")};
      ${policy("guarded_twice", "USING (EXISTS (TABLE guarded))")};
      ${policy("guarded_writes", "FOR DELETE USING (emit())")};
      ${policy("guarded_others", "TO postgres USING (emit())")};
      CREATE VIEW operator_view AS SELECT 1 ### 2 AS n; CREATE VIEW outer_view AS TABLE operator_view;
      CREATE VIEW cast_view AS SELECT 1::audited; CREATE VIEW window_view AS SELECT step_total(1) OVER ();
      CREATE MATERIALIZED VIEW stored_view AS SELECT emit();
      GRANT SELECT ON ranked, shapes, tones, entries, guarded, guarded_twice, guarded_writes, guarded_others,
        operator_view, outer_view, cast_view, window_view, stored_view TO reader;`);
  });

  testQueries(
    "is refused",
    [
      ...["SELECT 1 ### 2", "SELECT 1 OPERATOR(public.###) 2", "SELECT 1###/**/2", "SELECT !!! 0"],
      ...["SELECT step_total(1)", "SELECT final_total(0)", "SELECT 1::color", "SELECT 1::uuid"],
      ...["SELECT CAST(1 AS public.color)", "SELECT s + 1 FROM shapes"],
      "SELECT FROM tones WHERE t = 'a'::text",
      "SELECT FROM tones WHERE t IN ('a'::text)",
      "SELECT FROM tones WHERE t LIKE 'a'::text",
      "SELECT * FROM ranked ORDER BY r",
      ...["SELECT 1::audited", "SELECT derived '1'", "SELECT '{1}'::audited[]"],
      ...["SELECT '{1}'::_audited", "SELECT take_audited(1)", "SELECT '(1,1)'::entries"],
      `SELECT json_populate_record(e, '{"n":1}') FROM entries e`,
      "SELECT (1).audited",
      "SELECT * FROM json_to_record('{}') AS t (by audited)",
      "SELECT * FROM json_to_record('{}') AS t (update audited)",
      ...["SELECT with_default()", "SELECT parsed_body()", "SELECT nested_block()"],
      ...["SELECT dynamic_rows()", "SELECT gen_report(0)"],
      ...["TABLE guarded", "SELECT FROM orders, ONLY (guarded_twice)", "TABLE outer_view"],
      "SELECT FROM orders a JOIN orders b ON a.id IN (SELECT 1 WHERE true), (cast_view CROSS JOIN tones)",
      ...["TABLE window_view", "SELECT n.emit_one FROM generate_series(1, 2) n"],
      "SELECT '\\', emit() --'",
      "SELECT E'a'\n'\\'', emit() --'",
      "SELECT $a$ $b$ $a$, 1 AS a$b$, emit() -- $b$",
    ],
    expectRefused,
  );

  testQueries(
    "is not assumed where PostgreSQL makes none",
    [
      ...["TABLE entries", "TABLE tones", "TABLE guarded_writes", "TABLE guarded_others"],
      ...["TABLE stored_view", "SELECT id::text FROM orders WHERE login = 'a' AND login LIKE 'b'"],
    ],
    expectRows,
  );

  test("is refused with the dependency path", async () => {
    expect(await (await connect()).query("TABLE guarded_twice")).toMatch(
      /guarded_twice → public.guarded → public.emit → .*pg_logical_emit_message/,
    );
  });

  test("is refused where a backslash escapes a quote in every string", async () => {
    const options = encodeURIComponent("-c standard_conforming_strings=off");
    const { query } = await connect(`${database.url()}&options=${options}`);
    expectRefused(await query("SELECT '\\'', emit() --'"));
  });
});

describe("a keyword or function name that is not code", () => {
  beforeAll(() => {
    database.sql(`
      CREATE TABLE jobs (execute int, nextval int, forgetful int, "U&""x" int, load int);
      CREATE VIEW job_kinds AS SELECT 'execute' AS kind, 'set transaction; setval(' AS note, execute FROM jobs;
      CREATE FUNCTION job_kind() RETURNS text LANGUAGE plpgsql AS $$
        DECLARE load int; cluster int; BEGIN -- execute this
          load := (SELECT CASE WHEN true THEN load + 1 ELSE 0 END);
          PERFORM j.execute, 1 AS execute FROM jobs j;
          RETURN 'execute dblink()'; END $$;
      CREATE FUNCTION execute() RETURNS bigint LANGUAGE sql AS 'SELECT count(execute) FROM jobs';
      GRANT SELECT ON jobs, job_kinds TO reader;`);
  });

  testQueries(
    "is accepted",
    [
      ...["TABLE job_kinds", "SELECT job_kind()", "SELECT execute()"],
      "SELECT 'setval(', E'\\' setval(', $$ setval( $$, $x$ $$ setval( $x$, 'U&\"a\"'",
      "SELECT 1 /* /* setval( */ setval( */ -- setval(",
      `SELECT 1 AS "setval(", 2 AS into, 3 AS forgetful`,
      `SELECT j.nextval, forgetful, "U&""x",\n nextval FROM jobs j ORDER BY 1, forgetful`,
      "SELECT name AS update FROM pg_settings WHERE name = 'update'",
      "SELECT 'a; b';",
      "WITH a AS (VALUES (1)) TABLE a",
      "EXPLAIN (FORMAT JSON) (SELECT 1)",
      "EXPLAIN (SELECT 1)",
    ],
    expectRows,
  );
});

describe("a parameter of DATABASE_URL", () => {
  test.each([
    "target_session_attrs=standby",
    "require_auth=scram-sha-256",
    "sslcrl=revoked.pem",
    "schema=sales",
    "dbname=other",
    "sslmode=requier",
    "SSLMODE=require",
    "connect_timeout=soon",
    "channel_binding=require",
  ])("is refused if it would be ignored: %s", async (parameter) => {
    const text = await (await connect(`${database.url()}&${parameter}`)).query("SELECT 1");
    expect(text).toMatch(new RegExp(`DATABASE_URL.* ${parameter.split("=")[0]}\\b`));
  });

  test("statement_timeout applies if it is below the default", async () => {
    const { query } = await connect(`${database.url()}&statement_timeout=20000`);
    expect(await query("SHOW statement_timeout")).toContain("20s");
  });

  test("channel_binding=require accepts only SCRAM that is bound to the TLS connection", async () => {
    const server = await startTcpPostgres();
    const dataDirectory = server.sql("SHOW data_directory");
    server.sql("CREATE ROLE scram LOGIN PASSWORD 'p'; CREATE ROLE plain LOGIN PASSWORD 'p'");
    const rules = ["local all all trust", "host all scram all scram-sha-256"];
    rules.push("host all plain all password", "host all reader all trust");
    writeFileSync(`${dataDirectory}/pg_hba.conf`, rules.join("\n"));
    await enableTls(server);
    const queryAs = async (role, sslmode) => {
      const url = `postgres://${role}:p@127.0.0.1:${server.port}/postgres?sslmode=${sslmode}`;
      return (await connect(`${url}&channel_binding=require&connect_timeout=30`)).query("SELECT 1");
    };
    expect(await queryAs("scram", "no-verify")).toContain("[[1]]");
    expect(await queryAs("scram", "disable")).toContain("channel_binding=require");
    expect(await queryAs("plain", "no-verify")).toContain("channel_binding=require");
    expect(await queryAs("reader", "no-verify")).toContain("channel_binding=require");
    expect(readFileSync(`${dataDirectory}/../log`, "utf8")).not.toContain('identity="plain"');
  });
});

describe("size and load", () => {
  const getPeakMegabytes = ({ transport }) =>
    /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${transport.pid}/status`, "utf8"))[1] / 1024;

  test("a 300 MB value gives a preview of its row, in bounded memory", async () => {
    const { client, query } = await connect();
    const result = JSON.parse(
      await query("SELECT 7, repeat(repeat('é', 1000), 150000), null, 'z'"),
    );
    expect(result).toMatchObject({
      rows: [],
      preview: [7, expect.stringMatching(/^é+…$/), null, "z"],
    });
    expect(getPeakMegabytes(client)).toBeLessThan(220);
  });

  test("large rows after small ones, large errors and large notices use bounded memory", async () => {
    database.sql(`CREATE FUNCTION shout() RETURNS int LANGUAGE plpgsql AS $$
      BEGIN RAISE NOTICE '%', repeat(repeat('x', 1000), 100000); RETURN 1; END $$`);
    const { client, query } = await connect();
    const { rows } = JSON.parse(
      await query(`SELECT repeat('x', CASE WHEN n < 128 THEN 1 ELSE 5000000 END)
        FROM generate_series(1, 300) n`),
    );
    expect(rows).toHaveLength(127);
    const error = await query("SELECT repeat(repeat('x', 1000), 100000)::int");
    expect([error.slice(0, 20), error.length < 3000]).toEqual(["invalid input syntax", true]);
    expect(await query("SELECT shout()")).toContain("[[1]]");
    expect(getPeakMegabytes(client)).toBeLessThan(220);
  });

  test.each([2 ** 53, -(2 ** 63), 1 / 3])(
    "the number %d must be passed as a string",
    async (value) => {
      const { call } = await connect();
      const input = { sql: "SELECT $1::numeric, $2::numeric" };
      expect(await call("query", { ...input, params: [1, value] })).toMatch(/\$2 .*as a string/);
      expect(await call("query", { ...input, params: [19.99, 2 ** 53 - 1] })).toContain(
        '["19.99","9007199254740991"]',
      );
    },
  );

  test("an exhausted pool returns a busy error, and cancellation needs no free connection", async () => {
    database.sql("CREATE ROLE limited LOGIN CONNECTION LIMIT 10");
    const { query } = await connect(database.url("limited"));
    const countSleepingQueries = () =>
      database.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    const controllers = Array.from({ length: 10 }, () => new AbortController());
    for (const { signal } of controllers) query("SELECT pg_sleep(29)", { signal }).catch(() => {});
    await expect.poll(countSleepingQueries, { timeout: 10_000 }).toBe("10");
    expect.soft(await query("SELECT 1")).toContain("busy");
    controllers[0].abort();
    await expect.poll(countSleepingQueries, { timeout: 8_000 }).toBe("9");
    for (const controller of controllers) controller.abort();
    await expect.poll(countSleepingQueries, { timeout: 8_000 }).toBe("0");
  });
});

describe("describe_table", () => {
  const describeTable = async (table) => (await connect()).call("describe_table", { table });

  test("rejects a table name that exists in two schemas", async () => {
    expect(await describeTable("orders")).toMatch(/public\.orders, sales\.orders.*Which/);
    expect(await describeTable("sales.orders")).toContain('"id","integer"');
  });

  test("gives each key once, with enum values, indexes and column privileges", async () => {
    database.sql(`
      CREATE TABLE events (a int, b int, PRIMARY KEY (a, b)) PARTITION BY LIST (a);
      DO $$ BEGIN FOR n IN 1..60 LOOP
        EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES IN (%s)', n, n);
      END LOOP; END $$;
      CREATE TYPE mood AS ENUM ('sad', 'glad');
      CREATE TABLE visits (a int, b int, moods mood[], pin text, FOREIGN KEY (a, b) REFERENCES events);
      CREATE INDEX by_b ON visits (b); GRANT SELECT (a, b, moods) ON visits TO reader;`);
    const text = await describeTable("visits");
    expect(text.match(/FOREIGN KEY/g)).toHaveLength(1);
    expect(text).toContain("'sad', 'glad'");
    expect(text).toContain("INDEX by_b");
    const { columns, rows } = JSON.parse(text);
    expect(rows.map((row) => row[columns.indexOf("readable")])).toEqual([true, true, true, false]);
  });

  test("gives a view's definition", async () => {
    database.sql(
      "CREATE VIEW few AS SELECT id FROM orders WHERE id < 9; GRANT SELECT ON few TO reader",
    );
    expect(await describeTable("few")).toContain("id < 9");
  });
});

describe("errors", () => {
  test("include PostgreSQL's hint and position", async () => {
    const text = await (await connect()).query("select custmer_id from orders");
    expect(text).toContain('Perhaps you meant to reference the column "orders.customer_id"');
    expect(text).toContain("At character 8: custmer_id");
  });

  test("name the settings that work with a private certificate", async () => {
    const secure = await startTcpPostgres();
    const url = `postgres://reader@127.0.0.1:${secure.port}/postgres`;
    const queryWithParameters = async (query) =>
      (await connect(`${url}?${query}`)).query("SELECT 1");
    expect.soft(await queryWithParameters("sslmode=prefer")).toContain("sslmode=disable");

    const data = secure.sql("SHOW data_directory");
    await enableTls(secure);
    const settings = (await queryWithParameters("sslmode=require")).match(/(?<=\?)\S+/g);
    expect(settings).toHaveLength(2);
    for (const setting of settings)
      expect(await queryWithParameters(setting.replace("<file>", `${data}/server.crt`))).toContain(
        "[[1]]",
      );
  });
});
