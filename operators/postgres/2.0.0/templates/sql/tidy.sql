-- Drops what a restore has made and not put in place, and the databases that it has replaced.
SELECT format('ALTER DATABASE %I IS_TEMPLATE false', datname), format('DROP DATABASE %I WITH (FORCE)', datname)
  FROM pg_database WHERE datname ~ '^kudo (new|old) ' \gexec
SELECT format('DROP ROLE %I', rolname) FROM pg_roles WHERE shobj_description(oid, 'pg_authid') = 'kudo new' \gexec
