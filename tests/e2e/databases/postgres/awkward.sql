-- What a careless backup loses or changes.
CREATE ROLE readers;
CREATE ROLE barred LOGIN PASSWORD 'barred';
CREATE ROLE "Odd ' ""one""" CREATEDB CONNECTION LIMIT 3;
GRANT readers TO app WITH ADMIN OPTION;
GRANT readers TO barred GRANTED BY app;
GRANT pg_read_all_settings TO readers;
ALTER ROLE barred SET work_mem = '5MB';

CREATE DATABASE awkward OWNER "Odd ' ""one""" TEMPLATE template0 CONNECTION LIMIT 9
  LOCALE_PROVIDER icu ICU_LOCALE 'sv-SE' LOCALE 'en_US.UTF-8';
COMMENT ON DATABASE awkward IS E'two lines\n\\connect postgres\nCREATE ROLE readers;';
REVOKE ALL ON DATABASE awkward FROM PUBLIC;
GRANT CONNECT ON DATABASE awkward TO app WITH GRANT OPTION;
SET ROLE app;
GRANT CONNECT ON DATABASE awkward TO kudo_metrics;
RESET ROLE;
ALTER DATABASE awkward SET search_path = "$user", "My Schema", public;
ALTER DATABASE awkward SET timezone = 'Asia/Kathmandu';
ALTER ROLE app IN DATABASE awkward SET datestyle = 'German, DMY';
CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C' IS_TEMPLATE true;
REVOKE ALL ON DATABASE latin FROM PUBLIC;

\connect latin
CREATE SUBSCRIPTION "Odd 'feed" CONNECTION 'host=/nowhere password=it''s' PUBLICATION "A b", c
  WITH (connect = false, slot_name = feed, binary, streaming = parallel, two_phase, origin = none);
COMMENT ON SUBSCRIPTION "Odd 'feed" IS 'from afar';
ALTER SUBSCRIPTION "Odd 'feed" OWNER TO app;

\connect awkward
CREATE SCHEMA "My Schema";
CREATE TABLE words (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, word text, blob bytea);
INSERT INTO words (word) VALUES ('zebra'), ('äpple'), ('apa');
UPDATE words SET blob = convert_to(repeat('x', 9000000), 'UTF8') WHERE word = 'apa';
GRANT USAGE ON SCHEMA "My Schema" TO PUBLIC;
GRANT SELECT ON words TO PUBLIC;
CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM words;
CREATE UNLOGGED TABLE unlogged AS SELECT 1 AS n;
CREATE TABLE hidden AS SELECT 1 AS n;
ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT lo_from_bytea(4242, 'a large object');
CREATE EXTENSION postgres_fdw;
CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw;
CREATE USER MAPPING FOR app SERVER far OPTIONS (user 'there', password 'it''s');
CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (user 'guest');
ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT SELECT ON TABLES TO readers;
ALTER DATABASE awkward SET default_transaction_read_only = on;
