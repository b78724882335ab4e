-- Prints SQL that creates the roles which the target lacks. Until the swap they cannot log in.
SELECT format($$SELECT %L, %L WHERE to_regrole(%L) IS NULL \gexec$$,
    format('CREATE ROLE %I', rolname), format('COMMENT ON ROLE %I IS ''kudo new''', rolname), quote_ident(rolname))
  FROM pg_roles WHERE oid >= 16384;
\o /tmp/evict.sql
SELECT 'CREATE TEMP TABLE replaced (oid oid);';
\o /tmp/swap.sql
SELECT $$CREATE TEMP TABLE logins AS SELECT format('ALTER ROLE %I %sLOGIN PASSWORD %L', rolname, CASE WHEN NOT rolcanlogin THEN 'NO' END, rolpassword) statement
  FROM pg_authid WHERE rolname !~ '^pg_' AND shobj_description(oid, 'pg_authid') IS DISTINCT FROM 'kudo new';
SELECT format('COMMENT ON ROLE %I IS NULL', rolname) FROM pg_roles WHERE shobj_description(oid, 'pg_authid') = 'kudo new' \gexec$$;
