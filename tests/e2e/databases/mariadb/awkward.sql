-- What a backup is likely to lose, or to choke on. The text "private-row" must never be reported.
SET NAMES utf8mb4;
ALTER DATABASE app COLLATE utf8mb4_swedish_ci;
USE app;

CREATE TABLE blobs (id INT PRIMARY KEY, content LONGBLOB);
INSERT INTO blobs VALUES (1, REPEAT('private-row', 9e6 DIV 11)), (2, REPEAT(UNHEX('00FF0A275C'), 8e6));

CREATE SEQUENCE s START WITH 100 NOCACHE;
CREATE TABLE numbered (id INT PRIMARY KEY DEFAULT nextval(s), v TEXT, twice INT AS (id * 2), hidden INT INVISIBLE);
INSERT INTO numbered (v, hidden) VALUES ('private-row', 1), ('åäö 🐬', 2);

CREATE TABLE prices (item INT PRIMARY KEY, price DOUBLE) WITH SYSTEM VERSIONING;
INSERT INTO prices VALUES (1, 0.1);
UPDATE prices SET price = price + 0.2;

CREATE TABLE `odd name/ä` (id INT, at TIMESTAMP(6) DEFAULT NOW(6)) PARTITION BY HASH (id) PARTITIONS 2;
INSERT INTO `odd name/ä` (id) VALUES (1), (2);
CREATE TABLE texts (id INT AUTO_INCREMENT PRIMARY KEY, body TEXT, FULLTEXT (body)) AUTO_INCREMENT = 77;
INSERT INTO texts (body) VALUES ('words to search');

CREATE DATABASE other COLLATE latin1_german2_ci;
CREATE DATABASE unused;
CREATE TABLE other.child (id INT, FOREIGN KEY (id) REFERENCES app.numbered (id));
INSERT INTO other.child VALUES (100);
CREATE TABLE other.aria ENGINE = Aria AS SELECT 1 n;
CREATE TABLE other.myisam ENGINE = MyISAM AS SELECT 1 n;

CREATE ROLE reader;
GRANT SELECT ON other.* TO reader;
CREATE USER auditor@'%' IDENTIFIED BY 'audit' WITH MAX_USER_CONNECTIONS 5;
GRANT reader TO auditor@'%';
GRANT SELECT (v) ON numbered TO auditor@'%';
SET DEFAULT ROLE reader FOR auditor@'%';

CREATE DEFINER = root@'%' VIEW totals AS SELECT COUNT(*) n FROM numbered;
CREATE DEFINER = app@'%' FUNCTION half(n INT) RETURNS INT DETERMINISTIC RETURN n DIV 2;
CREATE DEFINER = app@'%' VIEW halves AS SELECT half(n) h FROM totals;
CREATE DEFINER = app@'%' PROCEDURE count_them() SELECT * FROM totals;
CREATE DEFINER = app@'%' TRIGGER shout BEFORE INSERT ON texts FOR EACH ROW SET NEW.body = UPPER(NEW.body);
CREATE DEFINER = app@'%' EVENT tidy ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM texts;

-- A view whose table is gone stops mariadb-dump.
CREATE TABLE other.gone (n INT);
CREATE DEFINER = root@'%' VIEW other.broken AS SELECT n FROM other.gone;
DROP TABLE other.gone;
