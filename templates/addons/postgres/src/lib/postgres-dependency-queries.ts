/** Objects with a lower OID are built in. */
export const FIRST_USER_OID = 16384;

/** Resolves the references in $1. If $2 is true, an unqualified name matches in every schema. */
export const RESOLVE_NAMES = `
  SELECT found.kind, found.oid
  FROM json_to_recordset($1) AS reference (kind text, schema name, name name), LATERAL (
    SELECT 'relation', oid, relnamespace, pg_table_is_visible(oid) FROM pg_class
    WHERE reference.kind = 'relation' AND relname = name
    UNION ALL
    SELECT 'type', oid, typnamespace, pg_type_is_visible(oid) FROM pg_type
    WHERE reference.kind IN ('type', 'field') AND typname = name
    UNION ALL
    SELECT 'function', p.oid, pronamespace, nspname = ANY (current_schemas(true))
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
    WHERE proname = name AND (reference.kind = 'function'
      OR pronargs > 0 AND pronargs - pronargdefaults <= 1 AND (reference.kind = 'field'
        OR reference.kind = 'row field'
          AND (SELECT typtype IN ('c', 'd', 'p') FROM pg_type WHERE oid = proargtypes[0])))
  ) found (kind, oid, namespace, is_visible)
  WHERE CASE WHEN schema IS NULL THEN $2 OR is_visible
    ELSE namespace = to_regnamespace(quote_ident(schema)) END`;

/** Each query below gets the objects' OIDs as $1, and the roles that access them as $2. */
const OBJECTS = "unnest($1::oid[], $2::oid[]) WITH ORDINALITY AS object (id, role, number)";

const getQualifiedName = (namespace: string, name: string): string =>
  `format('%s.%I', ${namespace}::regnamespace, ${name})`;

/**
 * A function with an `internal` argument is a callback, whose volatility is often left unset.
 * prosqlbody is read through JSON because the column is new in PostgreSQL 14.
 */
const FUNCTIONS = `
  SELECT number::int, ${getQualifiedName("pronamespace", "proname")} AS name,
    json_build_object('name', proname, 'language', lanname, 'settings', coalesce(proconfig, '{}'),
      'isVolatile', provolatile = 'v' AND NOT 'internal'::regtype = ANY (proargtypes),
      'source', CASE WHEN lanname IN ('sql', 'plpgsql') THEN prosrc END) AS routine,
    CASE WHEN prosecdef THEN proowner END AS definer,
    concat(proargdefaults, ' ', CASE WHEN lanname = 'sql' THEN to_jsonb(p) ->> 'prosqlbody' END)
      AS tree,
    ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn, aggmtransfn,
      aggminvtransfn, aggmfinalfn]::oid[] AS functions,
    ARRAY[aggsortop] AS operators,
    coalesce(proallargtypes, proargtypes::oid[]) || prorettype || aggtranstype AS types
  FROM ${OBJECTS} JOIN pg_proc p ON p.oid = id JOIN pg_language l ON l.oid = prolang
  LEFT JOIN pg_aggregate ON aggfnoid::oid = id`;

/** Only the policies of the table that a query names apply, not its parent's or its children's. */
const RELATIONS = `
  SELECT number::int, ${getQualifiedName("relnamespace", "relname")} AS name,
    is_secured AS "hasRowSecurity", ARRAY[reltype] AS "columnTypes",
    CASE WHEN relkind = 'v' AND NOT EXISTS (
      SELECT FROM pg_options_to_table(reloptions)
      WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::boolean END
    ) THEN relowner WHEN relkind <> 'v' THEN role END AS "accessRole",
    CASE WHEN relkind = 'v' THEN
      (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = id AND ev_type = '1')
    WHEN is_secured THEN
      (SELECT string_agg(polqual::text, ' ') FROM pg_policy
        WHERE polrelid = id AND polcmd IN ('r', '*') AND EXISTS (
          SELECT FROM unnest(polroles) grantee
          WHERE CASE WHEN grantee = 0 THEN true ELSE pg_has_role(role, grantee, 'USAGE') END))
    END AS tree
  FROM ${OBJECTS} JOIN pg_class c ON c.oid = id JOIN pg_roles r ON r.oid = role,
  LATERAL (SELECT relrowsecurity AND NOT rolsuper AND NOT rolbypassrls
    AND (relforcerowsecurity OR NOT pg_has_role(role, relowner, 'USAGE'))) security (is_secured)`;

/** The planner may substitute an operator's commutator, negator or support functions. */
const OPERATORS = `
  SELECT number::int, 'operator ' || oprname AS name,
    oprcode::oid || ARRAY(SELECT amproc::oid FROM pg_amop JOIN pg_amproc ON amprocfamily = amopfamily
      WHERE amopopr = id) AS functions,
    ARRAY[oprcom, oprnegate] AS operators, ARRAY[oprleft, oprright, oprresult] AS types
  FROM ${OBJECTS} JOIN pg_operator o ON o.oid = id`;

const listTypeDependencies = (catalog: string): string => `ARRAY(SELECT refobjid FROM pg_depend
  WHERE classid = 'pg_type'::regclass AND objid = id AND refclassid = '${catalog}'::regclass)`;

/** Sorting, grouping and hashing call the operators and functions of an operator class. */
const TYPES = `
  SELECT number::int, 'type ' || format_type(id, NULL) AS name,
    (SELECT string_agg(conbin::text, ' ') FROM pg_constraint WHERE contypid = id) AS constraints,
    ${listTypeDependencies("pg_proc")}
      || ARRAY(SELECT amproc::oid FROM pg_amproc WHERE amprocfamily = ANY (families)) AS functions,
    ARRAY(SELECT amopopr FROM pg_amop WHERE amopfamily = ANY (families)) AS operators,
    ${listTypeDependencies("pg_type")}
      || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0)
      AS "componentTypes"
  FROM ${OBJECTS} JOIN pg_type t ON t.oid = id, LATERAL (SELECT ARRAY(
    SELECT opcfamily FROM pg_opclass c JOIN pg_am m ON m.oid = opcmethod
    WHERE amname IN ('btree', 'hash')
      AND (opcdefault AND opcintype = id OR c.oid = ANY (${listTypeDependencies("pg_opclass")}))
  )) class (families)`;

export const DEPENDENCY_QUERIES = {
  function: FUNCTIONS,
  relation: RELATIONS,
  operator: OPERATORS,
  /** A type that a value may be coerced to, which evaluates a domain's constraints. */
  type: TYPES,
  /** A type whose values are only read. */
  columnType: TYPES,
};

/**
 * The user-defined casts and operators that type resolution may select, given all reachable types
 * ($1), those that a value may be coerced to ($2), and the operator names ($3). An operator is
 * excluded if its operand types are unreachable and a built-in one would take an untyped literal.
 */
export const RESOLVE_OVERLOADS = `
  WITH reachable (id) AS (
    SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE oid = ANY ($1::oid[]))
  SELECT 'function' AS kind, castfunc AS oid,
    format('cast from %s to %s', castsource::regtype, casttarget::regtype) AS name
  FROM pg_cast
  WHERE oid >= ${FIRST_USER_OID}
    AND (castsource < ${FIRST_USER_OID} OR castsource IN (TABLE reachable))
    AND (casttarget = ANY ($2::oid[]) OR casttarget = 'json'::regtype AND castsource IN (TABLE reachable)
      OR castcontext <> 'e' AND (casttarget < ${FIRST_USER_OID} OR casttarget IN (TABLE reachable)))
  UNION ALL
  SELECT 'operator', oid, NULL FROM pg_operator o
  WHERE oid >= ${FIRST_USER_OID} AND oprname = ANY ($3::name[]) AND (
    greatest(oprleft, oprright) < ${FIRST_USER_OID}
    OR EXISTS (SELECT FROM pg_type t WHERE t.oid IN (oprleft, oprright) AND t.oid >= ${FIRST_USER_OID}
      AND (t.oid IN (TABLE reachable) OR typtype = 'd'
        OR t.oid IN (SELECT casttarget FROM pg_cast WHERE castcontext = 'i')))
    OR NOT EXISTS (SELECT FROM pg_operator b WHERE b.oid < ${FIRST_USER_OID} AND b.oprname = o.oprname
      AND (least(nullif(o.oprleft, 0), o.oprright) >= ${FIRST_USER_OID}
        OR b.oprleft = b.oprright AND b.oprleft IN (o.oprleft, o.oprright))))`;
