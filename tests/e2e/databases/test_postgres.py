import base64

import pytest

from kudo_py.api.progress import State
from tests.e2e.databases.database import Database
from tests.e2e.harness.stand_ins import NEWER_POSTGRES, OTHER_MAJOR_POSTGRES, POSTGRES
from tests.e2e.installation import kill
from tests.support.cluster import eventually

INSERT = 'PGCONNECT_TIMEOUT=2 psql -h db-rw -U app shop -c "INSERT INTO numbers VALUES ($n)"'
ODD_USER = """o'brien"; DROP ROLE app; --"""
ODD_DATABASE = 'a "b" c=$(d); \\e'
LISTS = {
    "users": ["app", ODD_USER],
    "databases": [{"name": "shop", "owner": "app"}, {"name": ODD_DATABASE, "owner": ODD_USER}],
}


class Postgres(Database):
    def sql(self, query, *, host="db-rw", user="app", database="shop", password=None, check=True):
        """As a client would, through a Service."""
        settings = {"HOST": host, "USER": user, "DATABASE": database, "CONNECT_TIMEOUT": 3}
        settings["PASSWORD"] = password or self.password(user)
        env = (f"PG{name}={value}" for name, value in settings.items())
        command = ("exec", "db-0-0", "--", "env", *env, "psql", "-XAtqc", query)
        done = self.space.kubectl(*command, check=check)
        return done.stdout.strip() if check else done.returncode == 0

    def password(self, user):
        secret = self.space.get("Secret", self.space.status().outputs["credentials"][user])
        return base64.b64decode(secret["data"]["password"]).decode()

    def primary(self):
        [pod] = (
            pod["metadata"]["name"]
            for pod in self.space.list("Pod")
            if pod["metadata"].get("labels", {}).get("role") == "primary"
        )
        assert self.sql("SELECT pg_is_in_recovery()", host=f"{pod}.db-members") == "f"
        return pod

    def started(self):
        pods = (pod for pod in self.space.list("Pod") if pod["metadata"]["name"] in self.pods())
        return [
            pod["metadata"]["name"]
            for pod in sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])
        ]


@pytest.fixture
def db(restricted):
    return Postgres(restricted, "postgres")


def test_no_acknowledged_write_is_lost(controller, db):
    space = db.space
    db.install(image=POSTGRES.name, **LISTS)
    eventually(lambda: db.sql("CREATE TABLE numbers (n int)", check=False), "the Service")
    password = {"secretKeyRef": {"name": "db-user-app", "key": "password"}}
    with db.writing(
        POSTGRES.name,
        INSERT,
        lambda: db.sql("SELECT n FROM numbers").split(),
        env=[{"name": "PGPASSWORD", "valueFrom": password}],
    ) as goes_on:
        before = db.pods()
        db.update(replicas=2, settings={"work_mem": "8MB"})
        assert before.items() < db.pods().items()
        assert db.sql("SHOW work_mem", host="db-ro") == "8MB"
        assert db.sql("SELECT pg_is_in_recovery()", host="db-ro") == "t"
        # Or a call to the address of a primary that has just restarted hangs for minutes.
        receiver = "SELECT conninfo FROM pg_stat_wal_receiver"
        assert "tcp_user_timeout=10000" in db.sql(receiver, host="db-ro", user="postgres")

        switchover = db.request("switchover", to=1)
        space.wait_message('step "demote"')
        kill(space.cluster.space(), controller.leader())
        assert space.wait_plan_run(switchover).status is State.COMPLETE
        goes_on()
        assert db.primary() == "db-1-0"

        space.delete("StatefulSet", "db-1")
        db.update(replicas=1, image=NEWER_POSTGRES.name)
        space.wait_gone("Pod", "db-2-0")
        goes_on()
        assert db.started() == ["db-0-0", "db-1-0"]

        # One replica is new and the other lags, so both know only of the higher limit.
        lagging = {"host": "db-0-0.db-members", "user": "postgres"}
        db.sql("SELECT pg_wal_replay_pause()", **lagging)
        db.change(replicas=2, settings={"max_connections": 50})
        space.wait_message('step "restart": Item 2 of 3')
        db.sql("SELECT pg_wal_replay_resume()", **lagging)
        space.wait_ready()
        goes_on()
        assert db.started() == ["db-1-0", "db-0-0", "db-2-0"]
        for pod in db.started():
            assert db.sql("SHOW max_connections", host=f"{pod}.db-members") == "50"

        space.kubectl("delete", "pvc/data-db-2-0", "pod/db-2-0")
        rebuilt = {"host": "db-2-0.db-members", "check": False}
        eventually(lambda: db.sql("SELECT FROM numbers", **rebuilt), "the rebuilt replica")
        db.accept_loss("data-db-2-0")

    count, password = db.sql("SELECT count(*) FROM numbers"), db.password("app")
    db.uninstall()
    db.install(image=NEWER_POSTGRES.name, **LISTS)
    assert db.primary() == "db-1-0"
    assert (
        db.sql("SELECT count(*) FROM numbers", host="db-1-0.db-members", password=password) == count
    )


def test_accounts_backups_and_refusals(db):
    space = db.space
    db.install(image=POSTGRES.name, replicas=0, keepBackups=1, **LISTS)
    odd = {"user": ODD_USER, "database": ODD_DATABASE}
    eventually(lambda: db.sql("CREATE TABLE t AS SELECT 'kept' v", **odd, check=False), "a table")
    pods = db.pods()
    for inputs in ({"name": "good"}, {"name": "bad"}, {}, {}):
        db.run("backup", **inputs)
    db.tamper(
        "db-backups", "[ $(ls -d auto-* | wc -l) = 1 ] && for f in bad/*.dump; do echo >> $f; done"
    )

    db.sql("UPDATE t SET v = 'changed'", **odd)
    for backup, cause in (("lost", "There is no backup lost"), ("bad", "is corrupt")):
        assert cause in db.attempt("restore", ["restore"], backup=backup).message
        assert db.sql("SELECT v FROM t", **odd) == "changed"
    db.sql("DROP TABLE t", **odd)
    db.run("restore", ["restore"], backup="good")
    assert db.sql("SELECT v FROM t", **odd) == "kept"

    password = db.password(ODD_USER)
    db.update(users=["app"], databases=LISTS["databases"][:1])
    assert not db.sql("SELECT", **odd, password=password, check=False)
    assert db.sql("SELECT v FROM t", user="postgres", database=ODD_DATABASE) == "kept"
    db.update(dropDatabases=True)
    assert db.sql("SELECT count(*) FROM pg_database WHERE NOT datistemplate") == "2"

    assert "is not a replica" in db.attempt("switchover", to=1).message
    space.wait_status(lambda status: status.run.plan == "settle" and not status.active_run)
    db.change(settings={"work_mem": "lots"})
    assert 'invalid value for parameter "work_mem"' in space.wait_stalled().message
    for image in ("postgres:16.10", OTHER_MAJOR_POSTGRES.name):
        db.change(settings=None, image=image)
        assert "another major version cannot read" in space.wait_stalled().message
    assert "another major version" in db.attempt("settle").message
    assert db.pods() == pods

    db.uninstall()
    space.kubectl("delete", "pvc", "data-db-0-0")
    db.install(image=POSTGRES.name, replicas=0, startAfresh=True, users=[ODD_USER])
    db.run("restore", ["restore"], backup="good")
    assert db.sql("SELECT v FROM t", **odd) == "kept"
