apiVersion: v1
kind: Secret
metadata:
  name: {{ name }}
stringData:
  username: {{ params.user }}
  password: {{ params.password }}
  database: {{ params.database }}
  rootPassword: {{ params.rootPassword }}
  # The server runs this at each start, before it lets anyone in.
  accounts.sql: |
    SET SESSION sql_mode = '', sql_log_bin = 0;
    DROP USER IF EXISTS root@'127.0.0.1', root@'::1';
    CREATE DATABASE IF NOT EXISTS `{{ params.database }}`;
    CREATE USER IF NOT EXISTS root@'%', `{{ params.user }}`@'%';
    ALTER USER `{{ params.user }}`@'%' IDENTIFIED BY {{ params.password | sql_literal("mysql") }};
    ALTER USER root@'%' IDENTIFIED BY {{ params.rootPassword | sql_literal("mysql") }};
    ALTER USER root@localhost IDENTIFIED BY {{ params.rootPassword | sql_literal("mysql") }};
    GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
    GRANT ALL ON `{{ params.database }}`.* TO `{{ params.user }}`@'%';
