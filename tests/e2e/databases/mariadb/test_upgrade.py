"""From version 1.0.0, with its data, passwords, clients and backups."""

import pytest

from tests.e2e.databases.mariadb.server import AWKWARD, PLAIN, PRIVATE
from tests.e2e.harness.stand_ins import MARIADB, OLDER_MARIADB

# With no authority: since 11.4, a client can verify the server's own certificate by its password.
BY_PASSWORD = ("--ssl-verify-server-cert",)
CIPHER = "SHOW STATUS LIKE 'Ssl_cipher'"


def as_root(db, statements):
    """As one did in version 1's pod."""
    client = ("mariadb", "--no-defaults", "--socket=/tmp/mariadb.sock", "--user=root")
    password = f"--password={db.secret('rootPassword')}"
    db.space.kubectl("exec", "-i", "db-0", "--", *client, password, text=statements)


def test_an_upgrade_crosses_a_series_and_the_old_backup_restores(db):
    db.install_release(image=OLDER_MARIADB.name, settings={"max_allowed_packet": "64M"})
    db.start_client("old", OLDER_MARIADB)
    as_root(db, AWKWARD.replace("REPEAT(UNHEX('00FF0A275C'), 8e6)", "''"))
    password = db.secret()
    how = {"pod": "old", "options": PLAIN}
    db.wait_answer("SELECT h FROM app.halves", "1", **how)
    db.run("backup", name="old")
    as_root(db, "DELETE FROM app.blobs; INSERT INTO other.aria VALUES (2)")

    status = db.upgrade(image=MARIADB.name)
    assert (status.outputs["access"], status.outputs["series"]) == ("open", "11.8")
    assert db.shell("cat /data/mariadb/mariadb_upgrade_info").startswith("11.8.")
    db.wait_answer("SELECT price FROM app.prices FOR SYSTEM_TIME ALL", "0.1\n", **how)
    assert db.secret() == password
    assert db.ask("SELECT CURRENT_USER()", user="root", **how) == "root@%"
    as_root(db, "DO 1")

    db.run("verify-backup", backup="old")
    db.restore("old")
    assert db.sql("SELECT LENGTH(content) FROM app.blobs WHERE id = 1") == "8999991"
    assert db.sql("INSERT INTO app.numbered (v) VALUES ('') RETURNING id") == "102"
    assert db.sql("USE app; SELECT @@collation_database") == "utf8mb4_swedish_ci"
    db.wait_answer("SELECT SUM(n) FROM other.aria", "3", user="auditor", password="audit", **how)
    assert PRIVATE not in db.reported()


@pytest.mark.long
def test_a_reinstall_over_old_volumes_stays_open_until_it_is_made_strict(db):
    db.install_release(image=MARIADB.name, database="my_shop")
    as_root(
        db, "CREATE DATABASE myXshop; CREATE DEFINER = root@'%' VIEW my_shop.v AS SELECT 'kept'"
    )
    db.start_client()
    db.wait_answer(CIPHER, "TLS_", options=BY_PASSWORD)
    db.uninstall()

    db.install(database="my_shop")
    db.wait_answer(CIPHER, "TLS_", options=BY_PASSWORD)
    assert db.ask("USE myXshop; SELECT 1", options=PLAIN) == "1"
    assert db.ask("SELECT 1", user="root", options=BY_PASSWORD) == "1"
    assert not db.space.names("networking.k8s.io/v1/NetworkPolicy")

    # As the README has it: first the certificate, so that clients can move over, and then the rest.
    db.update(tlsSecret="db-tls")
    db.space.kubectl("delete", "pod", "client")
    db.start_client()
    db.wait_answer(CIPHER, "TLS_")
    assert db.ask("SELECT 1", options=PLAIN) == "1"
    db.update(access="strict")
    db.wait_answer("SELECT * FROM my_shop.v", "kept")
    assert "Access denied" in db.ask("USE myXshop")
    assert "Access denied" in db.ask("SELECT 1", user="root")
    assert "ERROR" in db.ask("SELECT 1", options=PLAIN)
    assert db.space.names("networking.k8s.io/v1/NetworkPolicy") == {"db"}
