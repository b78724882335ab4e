{%# The server runs this at each start, before it lets anyone in. So no backup brings back an old password. #%}
{% set user = params.user | sql_name("mysql") ~ "@'%'" %}
{% set strict = db.access() == "strict" %}
{% macro identified(password) %}IDENTIFIED BY {{ password | sql_literal("mysql") | replace("\n", "\\n") | replace("\r", "\\r") }}{% endmacro %}
{% macro account(who, how) %}
CREATE USER IF NOT EXISTS {{ who }} {{ how }};
ALTER USER {{ who }} {{ how }};
{% endmacro %}

{%# The passwords stay out of the general, slow and binary logs. #%}
SET SESSION sql_log_off = 1, slow_query_log = 0, sql_log_bin = 0, sql_mode = '';
SET NAMES utf8mb4;

{%# mariadb-install-db makes these with no password. #%}
DROP USER IF EXISTS root@'127.0.0.1', root@'::1', root@'{{ db.pod }}';

{%# Nobody can log in by unix_socket over the network. The account stays, since views may name it as their definer. #%}
{{ account("root@'%'", "IDENTIFIED VIA unix_socket" if strict else identified(params.rootPassword)) }}
GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
{{ account("root@localhost", identified(params.rootPassword)) }}

CREATE DATABASE IF NOT EXISTS `{{ params.database }}`;
{% if params.user != "root" %}
{{ account(user, identified(params.password)) }}
{%# In a GRANT, _ matches any character. Version 1 left it so. #%}
{% if strict and "_" in params.database %}
DELETE FROM mysql.db WHERE User = '{{ params.user }}' AND Host = '%' AND Db = '{{ params.database }}';
FLUSH LOCAL PRIVILEGES;
{% endif %}
GRANT ALL ON `{{ params.database | replace("_", "\\_" if strict else "_") }}`.* TO {{ user }};
{% endif %}

{%# It has no privilege, and `localhost` is only the pod's own socket. #%}
{% if params.metrics %}
CREATE USER IF NOT EXISTS _exporter@localhost WITH MAX_USER_CONNECTIONS 3;
{% else %}
DROP USER IF EXISTS _exporter@localhost;
{% endif %}
