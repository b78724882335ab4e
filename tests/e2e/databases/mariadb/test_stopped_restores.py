"""A restore is all or nothing, wherever it stops."""

import pytest

from tests.e2e.databases.mariadb.server import PRIVATE
from tests.support.cluster import eventually

ROWS = "SELECT v FROM app.t"
INSERT = f"INSERT INTO t VALUES ('[ERROR] Error: {PRIVATE}');"
HALF = f"CREATE TABLE t (v CHAR(40) PRIMARY KEY); {INSERT}"
# As version 1 wrote them.
DUMPS = {"endless": f"{HALF} DO SLEEP(3600);", "wrong": f"{HALF} {INSERT}"}


def start_restore(db, backup, until):
    """Returns the PlanRun and the Job's pod, once that has printed this."""
    earlier = db.space.names("Pod")
    run = db.request("restore", ["restore"], backup=backup)
    [pod] = eventually(lambda: db.space.names("Pod") - earlier - {"db-0"}, "the Job's pod")
    eventually(lambda: until in db.space.kubectl("logs", pod, check=False).stdout, until)
    return run, pod


def assert_untouched(db):
    eventually(lambda: "new" not in db.shell("ls /data", check=False).split(), "the tidying")
    db.wait_serving()
    assert db.sql(ROWS) == "live"


@pytest.mark.long
def test_the_live_data_outlasts_a_restore_that_is_cancelled_evicted_killed_or_fails(db):
    db.install()
    db.sql("CREATE TABLE app.t AS SELECT 'backed up' v")
    db.run("backup", name="copy")
    db.sql("UPDATE app.t SET v = 'live'")
    for name, dump in DUMPS.items():
        write = f'echo "{dump}" > dump.sql && sha256sum dump.sql > sum'
        db.tamper("db-backups", f"mkdir {name} && cd {name} && {write}")

    # Without its login the agent cannot stop the server, and stays a step short of the swap.
    db.shell("mv /tmp/admin.cnf /tmp/hidden")
    run, _ = start_restore(db, "copy", until="Stopping the server.")
    db.space.patch("PlanRun", run, {"spec": {"cancel": True}})
    assert db.space.wait_plan_run(run).reason == "Cancelled"
    eventually(lambda: "new" not in db.shell("ls /data").split(), "the agent to give up")
    db.shell("mv /tmp/hidden /tmp/admin.cnf")
    assert_untouched(db)

    run, pod = start_restore(db, "endless", until="Loading the dump.")
    db.space.kubectl("delete", "pod", pod, "--grace-period=1")
    assert db.space.wait_plan_run(run).status == "FATAL_ERROR"
    assert_untouched(db)

    run, _ = start_restore(db, "endless", until="Loading the dump.")
    db.space.kubectl("delete", "pod", "db-0", "--grace-period=1")
    assert db.space.wait_plan_run(run).status == "FATAL_ERROR"
    assert_untouched(db)

    assert "does not load. ERROR 1062 (23000) at line 1" in db.refusal_to_restore("wrong")
    assert_untouched(db)
    assert PRIVATE not in db.reported()

    # What a power cut leaves between the swap's renames.
    db.shell(
        "source /scripts/lib.sh; stop_server; mv /data/mariadb /data/old;"
        " cp -r /data/old /data/next; rm -r /data/old/app"
    )
    db.replace_pod()
    assert db.sql(ROWS) == "live"
    assert "old" not in db.shell("ls /data").split()
