-- What the lists have made carries the comment 'declared'. Nothing else is ever taken away.
{% macro literal(text) %}{{ text | sql_literal("postgresql") }}{% endmacro %}
{% macro array(names) %}ARRAY[{{ names | map("sql_literal", "postgresql") | join(", ") }}]::name[]{% endmacro %}

-- \password reads the next two lines, and sends the server only a SCRAM verifier.
{% for user in cluster.users + ["kudo_replication", "kudo_metrics"] %}
SELECT {{ literal(user) }} AS name \gset
SELECT format('CREATE ROLE %I', :'name') WHERE :'name' NOT IN (SELECT rolname FROM pg_roles) \gexec
\password :"name"
{{ cluster.password(user) }}
{{ cluster.password(user) }}
ALTER ROLE :"name" LOGIN;
{% if user in params.users %}COMMENT ON ROLE :"name" IS 'declared';{% endif %}
{% endfor %}

-- A replica can read everything in any case, so backups use its role.
ALTER ROLE kudo_replication REPLICATION BYPASSRLS;
ALTER ROLE kudo_replication SET lo_compat_privileges = on;
GRANT pg_read_all_data, pg_monitor TO kudo_replication;
GRANT pg_monitor TO kudo_metrics;
GRANT CONNECT ON DATABASE postgres TO kudo_replication, kudo_metrics;

SELECT format('ALTER ROLE %I NOLOGIN PASSWORD NULL', rolname),
    format('SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usesysid = %s', oid)
  FROM pg_roles WHERE shobj_description(oid, 'pg_authid') = 'declared' AND rolname <> ALL ({{ array(params.users) }}) \gexec

{% for database in params.databases %}
SELECT {{ literal(database.name) }} AS name, {{ literal(database.get("owner", "postgres")) }} AS owner \gset
SELECT format('CREATE DATABASE %I', :'name') WHERE :'name' NOT IN (SELECT datname FROM pg_database) \gexec
COMMENT ON DATABASE :"name" IS 'declared';
GRANT CONNECT ON DATABASE :"name" TO kudo_replication;
-- A new owner also gets what the former one had in this database, so a renamed user has its tables.
-- REASSIGN takes the former owner's other databases too, and `give_back` undoes that.
SELECT pg_get_userbyid(datdba) NOT IN (:'owner', 'postgres') AND :'owner' <> 'postgres' AS changes_hands,
    datdba::regrole AS former, 'dbname=''' || regexp_replace(datname, '[''\\]', '\\\&', 'g') || '''' AS address,
    (SELECT coalesce(string_agg(format('ALTER DATABASE %I OWNER TO %s;', datname, datdba::regrole), ''), '')
      FROM pg_database WHERE datdba = own.datdba AND oid <> own.oid) AS give_back
  FROM pg_database own WHERE datname = :'name' \gset
\if :changes_hands
  \connect -reuse-previous=on :"address"
  BEGIN;
  REASSIGN OWNED BY :former TO :"owner";
  :give_back
  COMMIT;
  \connect postgres
\endif
ALTER DATABASE :"name" OWNER TO :"owner";
{% endfor %}

{% if cluster.is_strict() %}
SELECT format('REVOKE ALL ON DATABASE %I FROM PUBLIC', datname) FROM pg_database
  WHERE datname = ANY ({{ array(["postgres", "template1"] + params.databases | map(attribute="name") | list) }}) \gexec
{% endif %}

{% if params.dropDatabases %}
SELECT format('DROP DATABASE %I WITH (FORCE)', datname) FROM pg_database
  WHERE shobj_description(oid, 'pg_database') = 'declared'
  AND datname <> ALL ({{ array(params.databases | map(attribute="name")) }}) \gexec
{% endif %}
