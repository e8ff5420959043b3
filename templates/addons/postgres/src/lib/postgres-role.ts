import type { PoolClient } from "pg";

/** Membership counts, not only inheritance, as a query can switch roles. */
const ROLES = "SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')";

/** The role's write privileges, except those that PostgreSQL or an extension grants to PUBLIC. */
const GRANTS = `
  SELECT relation::regclass::text, privilege_type, grantee FROM (
    SELECT oid AS relation, (aclexplode(relacl)).* FROM pg_class
    UNION ALL
    SELECT attrelid, (aclexplode(attacl)).* FROM pg_attribute
    WHERE attacl IS NOT NULL AND NOT attisdropped
  ) grants
  WHERE privilege_type NOT IN ('SELECT', 'REFERENCES') AND (
    grantee IN (SELECT oid FROM (${ROLES}) roles) OR grantee = 0 AND NOT EXISTS (
      SELECT FROM pg_init_privs WHERE objoid = relation AND classoid = 'pg_class'::regclass))`;

/** TEMP and CREATE do not count: everyone may have them by default, and a rollback undoes them. */
const WRITE_CAPABILITY = `
  SELECT format('act as %I', rolname) AS capability FROM (${ROLES}) roles
  WHERE rolsuper OR rolreplication OR rolcreaterole OR rolcreatedb OR rolname ~ '^pg_'
    AND rolname !~ '^pg_(read_all_|monitor$|stat_scan_tables$|use_reserved_connections$)'
  UNION ALL
  SELECT 'alter the database' FROM pg_database
  WHERE datname = current_database() AND pg_has_role(session_user, datdba, 'MEMBER')
  UNION ALL
  SELECT 'alter ' || pg_describe_object(classid, objid, 0) FROM pg_shdepend
  WHERE deptype = 'o' AND refobjid = ANY (ARRAY(SELECT oid FROM (${ROLES}) roles))
    AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND classid NOT IN ('pg_default_acl'::regclass, 'pg_user_mapping'::regclass)
  UNION ALL
  SELECT format('use %s on %s', privilege_type, relation) FROM (${GRANTS}) grants
  LIMIT 1`;

/** Write privileges of PUBLIC, which a new role would have too. */
const REVOKES = `
  SELECT format('REVOKE %s ON %s FROM PUBLIC; -- Grant it to the roles that need it.',
    string_agg(DISTINCT privilege_type, ', '), relation) AS statement
  FROM (${GRANTS}) grants WHERE grantee = 0 GROUP BY relation LIMIT 200`;

/** pg_read_all_data would be shorter, but it also reads every role's password hash. */
const CREATE_READER_ROLE = `CREATE ROLE mcp_reader LOGIN PASSWORD '<a new password>';
DO $$ DECLARE item text; BEGIN
  EXECUTE format('GRANT CONNECT ON DATABASE %I TO mcp_reader', current_database());
  FOR item IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)' LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO mcp_reader', item);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA %I TO mcp_reader', item);
  END LOOP;
  FOR item IN SELECT DISTINCT tableowner FROM pg_tables WHERE pg_has_role(tableowner, 'USAGE') LOOP
    EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %I GRANT USAGE ON SCHEMAS TO mcp_reader', item);
    EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %I GRANT SELECT ON TABLES TO mcp_reader', item);
  END LOOP;
END $$;`;

/** Before PostgreSQL 16 a query can undo READ ONLY, and no rollback restores a sequence. */
export async function assertReadOnlyRole(client: PoolClient): Promise<void> {
  const [found] = (await client.query(WRITE_CAPABILITY)).rows;
  if (!found) return;
  const revokes = (await client.query(REVOKES)).rows.map(({ statement }) => statement);
  throw new Error(
    [
      `The role in DATABASE_URL can ${found.capability}, but these tools require a read-only role.`,
      "Ask the user to run this in that database as its administrator, put mcp_reader in DATABASE_URL and restart the server:",
      CREATE_READER_ROLE,
      ...revokes,
    ].join("\n"),
  );
}
