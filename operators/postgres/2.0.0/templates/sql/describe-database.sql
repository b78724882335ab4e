-- Adds to three files the SQL that gives the target a database like :name. Until the swap it is
-- called "kudo new :number", and only a superuser can connect to it.
SELECT 'kudo new ' || :number AS new, 'kudo old ' || :number AS old \gset
CREATE TEMP TABLE own AS
  SELECT oid AS id, datdba::regrole AS owner, datacl AS acl, pg_encoding_to_char(encoding) AS encoding, to_jsonb(each) AS fields
  FROM pg_database each WHERE datname = :'name';

\o | cat >> /tmp/create.sql
SELECT format('CREATE DATABASE %I TEMPLATE template0 CONNECTION LIMIT 0 OWNER %s ENCODING %L LC_COLLATE %L LC_CTYPE %L %s;',
    :'new', owner, encoding, fields ->> 'datcollate', fields ->> 'datctype',
    CASE fields ->> 'datlocprovider'
      WHEN 'c' THEN 'LOCALE_PROVIDER libc'
      WHEN 'b' THEN format('LOCALE_PROVIDER builtin BUILTIN_LOCALE %L', fields ->> 'datlocale')
      WHEN 'i' THEN format('LOCALE_PROVIDER icu ICU_LOCALE %L', coalesce(fields ->> 'datlocale', fields ->> 'daticulocale'))
        || coalesce(' ICU_RULES ' || quote_literal(fields ->> 'daticurules'), '')
    END)
  FROM own;

\o | cat >> /tmp/evict.sql
SELECT format('INSERT INTO replaced SELECT oid FROM pg_database WHERE datname = %L;', :'name');

\o | cat >> /tmp/swap.sql
SELECT format('REVOKE ALL ON DATABASE %I FROM PUBLIC, %s;', :'new', owner) FROM own WHERE acl IS NOT NULL;
SELECT format('SET ROLE %s; GRANT %s ON DATABASE %I TO %s %s; RESET ROLE;',
    grantor::regrole, privilege_type, :'new', coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
  FROM own, aclexplode(acl);
-- A list such as search_path cannot be quoted back into an ALTER DATABASE, so the row is copied.
SELECT format('INSERT INTO pg_db_role_setting SELECT oid, %L::regrole, %L FROM pg_database WHERE datname = %L;',
    setrole::regrole, setconfig, :'new')
  FROM own JOIN pg_db_role_setting ON setdatabase = id;
-- Without the comment 'declared', `dropDatabases` spares a restored database that is not in the list.
SELECT format('COMMENT ON DATABASE %I IS %L;', :'new', nullif(shobj_description(id, 'pg_database'), 'declared')),
    format('ALTER DATABASE %I CONNECTION LIMIT %s IS_TEMPLATE %s;', :'new', fields ->> 'datconnlimit', fields ->> 'datistemplate'),
    format($$SELECT %L FROM pg_database WHERE datname = %L \gexec$$, format('ALTER DATABASE %I RENAME TO %I', :'name', :'old'), :'name'),
    format('ALTER DATABASE %I RENAME TO %I;', :'new', :'name')
  FROM own \g (fieldsep='\n')
