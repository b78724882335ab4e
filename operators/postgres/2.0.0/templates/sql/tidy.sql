-- Drops what a restore has made and not put in place, and the databases that it has replaced.
\set leftover '^kudo (new|old) [0-9]+$'
-- A database with a subscription cannot be dropped. The publisher keeps its slot, for the other copy.
SELECT format('\connect %I', datname),
    format('ALTER SUBSCRIPTION %I DISABLE; ALTER SUBSCRIPTION %1$I SET (slot_name = NONE); DROP SUBSCRIPTION %1$I;', subname)
  FROM pg_subscription JOIN pg_database ON pg_database.oid = subdbid
  WHERE datname ~ :'leftover' \g (fieldsep='\n') | psql -Xq -d template1
SELECT format('ALTER DATABASE %I IS_TEMPLATE false', datname), format('DROP DATABASE %I WITH (FORCE)', datname)
  FROM pg_database WHERE datname ~ :'leftover' \gexec
SELECT format('DROP ROLE %I', rolname) FROM pg_roles WHERE shobj_description(oid, 'pg_authid') = 'kudo new' \gexec
