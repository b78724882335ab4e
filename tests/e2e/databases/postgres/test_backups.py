from pathlib import Path

import pytest

from kudo_py.api.progress import State
from tests.e2e.databases.postgres.server import SHOP, SMALL
from tests.e2e.harness.stand_ins import OTHER_MAJOR_POSTGRES, POSTGRES
from tests.support.cluster import eventually

AWKWARD = Path(__file__).with_name("awkward.sql").read_text()
ODD_DATABASE = 'a "b" c=$(d); \\e'
DAMAGE = """
    DROP DATABASE awkward;
    CREATE DATABASE awkward;
    REVOKE readers FROM barred GRANTED BY app;
    GRANT pg_monitor TO barred;
    ALTER ROLE barred SET statement_timeout = '1min';
    DROP ROLE "Odd ' ""one""\";
"""
SEVEN_MEGABYTES = "CREATE TABLE filler AS SELECT gen_random_uuid() FROM generate_series(1, 340000)"


def everything(db):
    """Passwords are left out, since each plan that sets one salts it anew."""
    dump = db.shell("pg_dumpall --no-role-passwords --restrict-key=same").stdout
    return [line[:200] for line in dump.splitlines()]


def restore(db, backup):
    """Returns when what follows the restore has ended too."""
    status = db.attempt("restore", ["restore"], backup=backup)
    wait_tidied(db)
    return status


def wait_tidied(db):
    db.space.wait_status(lambda got: got.run.plan == "finish-restore" and not got.active_run)


def listed(db):
    return restore(db, "none").message.rpartition("There are: ")[2].split()


def test_a_restore_gives_back_all_that_there_was_or_changes_nothing(db):
    space = db.space
    databases = [*SHOP["databases"], {"name": ODD_DATABASE, "owner": "app"}]
    db.install(image=POSTGRES.name, replicas=0, users=["app"], databases=databases, **SMALL)
    db.admin(AWKWARD)
    db.admin("CREATE TABLE t AS SELECT 'kept' v", ODD_DATABASE)
    for name in ("bad", "good"):
        db.run("backup", name=name)
    before = everything(db)
    assert "already a backup good" in db.attempt("backup", name="good").message
    db.run("verify-backup")
    eventually(lambda: len(space.names("PersistentVolumeClaim")) == 2, "the scratch volume to go")

    db.admin(DAMAGE)
    db.admin("DROP TABLE t", ODD_DATABASE)
    damaged = everything(db)
    db.tamper("db-backups", "for f in bad/*.dump; do echo >> $f; done")
    assert listed(db) == ["bad", "good"]
    assert "is corrupt" in restore(db, "bad").message

    # This lock stops it in the middle of the swap.
    hold = "BEGIN; COMMENT ON DATABASE shop IS 'held'; SELECT pg_sleep(600)"
    db.shell('PGAPPNAME=holder psql -d template1 -c "$SQL" > /dev/null 2>&1 &', env=[f"SQL={hold}"])
    stopped = db.request("restore", ["restore"], backup="good")
    waiting = "SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    assert "RENAME" in eventually(lambda: db.admin(waiting, "template1"), "the swap")
    space.patch("PlanRun", stopped, {"spec": {"cancel": True}})
    assert space.wait_plan_run(stopped).status is State.FATAL_ERROR
    holder = "FROM pg_stat_activity WHERE application_name = 'holder'"
    db.admin(f"SELECT pg_terminate_backend(pid) {holder}", "template1")
    wait_tidied(db)
    assert everything(db) == damaged
    assert "rejects connection" in db.ask("SELECT", "postgres")

    old_password = db.password("app")
    db.rotate("app")
    db.shell("psql shop -c 'SELECT pg_sleep(600)' > /dev/null 2>&1 &")
    assert restore(db, "good").status is State.COMPLETE
    assert everything(db) == before
    assert db.ask("SELECT string_agg(word, ' ' ORDER BY word) FROM words", database="awkward") == (
        "apa zebra äpple"
    )
    assert "permission denied" in db.ask("TABLE words", "barred", "awkward", password="barred")
    assert "authentication failed" in db.ask("SELECT", password=old_password)
    assert "rejects connection" in db.ask("SELECT", "postgres")


@pytest.mark.long
def test_backups_go_on_when_things_go_wrong(built_in, db):
    space = db.space
    image = OTHER_MAJOR_POSTGRES.name
    db.install(image=image, backupStorage="20Mi", maxBackupAge="1h", **SHOP, **SMALL)
    assert space.status().outputs["lastBackupName"].startswith("auto-")
    db.admin(SEVEN_MEGABYTES, "shop")

    # The volume has room for two, and neither they nor a restore may use the refused image.
    db.change(image=POSTGRES.name)
    assert "another major version cannot read" in space.wait_stalled().message
    for inputs in ({"name": "by-hand"}, {}):
        db.run("backup", **inputs)
    assert "The backup volume is full. Enlarge it" in db.attempt("backup").message
    assert restore(db, "by-hand").status is State.COMPLETE
    db.run("delete-backup", backup="by-hand")
    for _ in range(2):
        db.run("backup")
    latest = space.status().outputs["lastBackupName"]
    assert listed(db)[1:] == [latest]

    db.change(image=image, maxBackupAge="1s", backupStorage="100Mi")
    space.wait_message("There is no good backup from the last 1s")
    db.update(maxBackupAge=None, backupTimeout="1s")
    assert db.attempt("backup").reason == "DeadlineExceeded"
    db.update(backupTimeout=None)
    db.tamper("db-backups", f"echo >> {latest}/roles.sql")
    assert "is corrupt" in db.attempt("verify-backup").message
    space.wait_status(lambda status: not status.outputs["lastBackup"])

    db.shell("fallocate -l $(($(df --output=avail -m /data | tail -n 1) - 72))M /data/filler")
    db.run("backup", name="large")
    assert "no room for the backup" in restore(db, "large").message
    db.shell("rm /data/filler")

    # The primary does not come back empty, and its replica has what the next major version needs.
    db.admin("CREATE TABLE last AS SELECT 'words' v; GRANT SELECT ON last TO app", "shop")
    db.wait_answer("TABLE last", "words", host="db-ro")
    space.kubectl("delete", "pvc/data-db-0-0", "pod/db-0-0", "--grace-period=1")
    eventually(
        lambda: "volume is empty" in space.kubectl("logs", "db-0-0", check=False).stdout,
        "the primary to refuse to start",
    )
    assert db.readers() == {"db-1-0"}
    db.shell("touch /data/stale", 1)  # As if it had fallen behind before.
    assert "Only a backup with a name" in db.attempt("backup").message
    db.run("backup", name="rescued")
    db.uninstall()
    space.kubectl("delete", "pvc", "data-db-0-0", "data-db-1-0")
    afresh = {"startAfresh": True, "keepBackups": 1, "backupStorage": "100Mi"}
    db.install(image=POSTGRES.name, replicas=0, **afresh, **SHOP, **SMALL)
    db.run("backup")
    assert f"earlier-{latest}" in listed(db)
    assert restore(db, "rescued").status is State.COMPLETE
    db.wait_answer("TABLE last", "words")
