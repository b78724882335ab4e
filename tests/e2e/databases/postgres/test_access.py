import base64

import pytest

from tests.e2e.databases.postgres.server import SMALL
from tests.e2e.harness.stand_ins import BUSYBOX, POSTGRES, POSTGRES_EXPORTER
from tests.support.cluster import eventually

ODD_USER = """o'brien"; DROP ROLE app; --"""
ODD_DATABASE = """a "b" c='$(d)'; \\e"""
ODD = {"user": ODD_USER, "database": ODD_DATABASE}
DATABASES = [{"name": "shop", "owner": "app"}, {"name": ODD_DATABASE, "owner": ODD_USER}]
WATCHFUL = {"log_statement": "all", "shared_preload_libraries": "pg_stat_statements"}


@pytest.mark.long
def test_a_new_install_is_closed_to_all_but_its_users(built_in, db):
    space = db.space
    user_id = db.use_arbitrary_user()
    db.install(
        image=POSTGRES.name,
        users=["app", ODD_USER],
        databases=DATABASES,
        settings=WATCHFUL,
        metrics=True,
        exporterImage=POSTGRES_EXPORTER.name,
        **SMALL,
    )
    assert db.shell("id -u").stdout.strip() == str(user_id)
    db.wait_answer("SELECT 1", "1", sslmode="verify-full", sslrootcert="/tls/ca.crt")
    assert "no encryption" in db.ask("SELECT", sslmode="disable")
    assert "rejects connection" in db.ask("SELECT", "postgres")
    for other in (ODD_DATABASE, "postgres", "template1"):
        assert "permission denied for database" in db.ask("SELECT", database=other)
    senders = "SELECT usename, ssl FROM pg_stat_replication JOIN pg_stat_ssl USING (pid)"
    assert db.admin(senders) == "kudo_replication|t"

    # From another namespace, only the metrics can be reached.
    address = space.get("Pod", "db-0-0")["status"]["podIP"]
    outside = type(db)(space.cluster.space())
    outside.start_pod("outsider", BUSYBOX.name, "sleep inf")
    outside.space.wait_for("Pod", "outsider", lambda pod: pod["status"]["phase"] == "Running")

    def from_outside(*command):
        return outside.space.kubectl("exec", "outsider", "--", *command, check=False)

    scrape = ("wget", "-qO-", "-T5", f"http://{address}:9187/metrics")
    eventually(lambda: "\npg_up 1\n" in from_outside(*scrape).stdout, "the metrics")
    connect = ("nc", "-w2", address, "5432", "-e", "true")
    assert from_outside(*connect).returncode

    with db.written_to() as goes_on:
        pods, started = db.pods(), db.started(0)
        renewed = base64.b64decode(db.renew_certificate()["data"]["tls.crt"]).decode()
        for member in (0, 1):
            eventually(lambda m=member: db.certificate(m) == renewed, "the certificate")
        goes_on()
        db.update(clients=[{"namespaceSelector": {}}])
        eventually(lambda: not from_outside(*connect).returncode, "the policy to admit it")
        assert (db.pods(), db.started(0)) == (pods, started)

    assert db.ask("CREATE TABLE t AS SELECT 'kept' v", **ODD) == ""
    first, others = db.password(ODD_USER), db.password("app")
    assert "not in `users`" in db.attempt("rotate-password", user="ap").message
    db.rotate(ODD_USER)
    second = db.password(ODD_USER)
    assert "authentication failed" in db.ask("SELECT", **ODD, password=first)
    assert (db.ask("TABLE t", **ODD), db.password("app")) == ("kept", others)

    db.admin("""CREATE DATABASE by_hand OWNER "o'brien""; DROP ROLE app; --" """)
    renamed = [DATABASES[0], {"name": ODD_DATABASE, "owner": "renamed"}]
    db.update(users=["app", "renamed"], databases=renamed)
    assert db.ask("TABLE t", "renamed", ODD_DATABASE) == "kept"
    owner = "SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = 'by_hand'"
    assert db.admin(owner) == ODD_USER
    assert "authentication failed" in db.ask("SELECT", **ODD, password=second)

    db.update(users=["app", ODD_USER], databases=DATABASES[:1])
    assert db.password(ODD_USER) not in (first, second)
    assert db.admin("TABLE t", ODD_DATABASE) == "kept"
    db.admin("UPDATE pg_database SET datistemplate = true WHERE datname LIKE 'a %'")
    db.change(dropDatabases=True)
    refusal = space.wait_stalled().message
    assert "cannot drop a template database" in refusal and "password" not in refusal
    db.admin("UPDATE pg_database SET datistemplate = false WHERE datname LIKE 'a %'")
    db.update(users=[ODD_USER, "app"])
    assert db.admin("SELECT datname FROM pg_database WHERE oid > 5 ORDER BY 1") == "by_hand\nshop"

    seen = db.admin("CREATE EXTENSION pg_stat_statements; SELECT query FROM pg_stat_statements")
    seen += space.kubectl("logs", "db-0-0").stdout + str(space.get("Instance"))
    assert "CREATE TABLE t" in seen
    assert not [each for each in (first, second, others) if each in seen]
