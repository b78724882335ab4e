"""What a backup holds, and when one is taken, refused and deleted."""

import pytest

from tests.e2e.databases.mariadb.server import AWKWARD, ODD_PASSWORD, PRIVATE
from tests.e2e.harness.stand_ins import BUSYBOX
from tests.support.manifests import resource


def bind_backups_away_from(db, node):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}}
    db.space.apply(resource("PersistentVolumeClaim", "db-backups", "v1", spec=size))
    db.space.annotate("PersistentVolumeClaim", "db-backups", "kudo.dev/adopt", "true")
    db.start_pod("binder", BUSYBOX.name, "true", claim="db-backups", avoid=node)
    db.space.wait_for("Pod", "binder", lambda pod: pod["status"]["phase"] == "Succeeded")
    db.space.kubectl("delete", "pod", "binder")


def test_an_awkward_server_is_restored_exactly_across_zones_under_any_user(db, built_in):
    user = db.use_arbitrary_user()
    db.install(settings={"max_allowed_packet": "64M", "innodb_undo_tablespaces": 5})
    assert db.shell("id -u").strip() == str(user)
    bind_backups_away_from(db, db.node_of("db-0"))
    db.start_client()
    db.sql(AWKWARD)
    db.run("backup", name="whole")
    assert "already a backup whole" in db.attempt("backup", name="whole").message

    old = db.secret()
    db.update(password=ODD_PASSWORD)
    before = db.dump()
    for part in ("nextval", "row_end", "utf8mb4_swedish_ci", "auditor", "EVENT `tidy`"):
        assert part in "\n".join(before)
    db.sql("DROP DATABASE unused; CREATE DATABASE later; DROP USER auditor; DELETE FROM app.blobs")
    since = db.shell("cat /data/mariadb/kudo.since")
    db.restore("whole")
    assert db.shell("cat /data/mariadb/kudo.since") > since
    assert db.dump() == before
    db.wait_answer("SELECT h FROM app.halves", "1", password=ODD_PASSWORD)
    assert "Access denied" in db.ask("SELECT 1", password=old)

    db.run("verify-backup")
    assert db.space.status().outputs["lastBackupName"] == "whole"
    db.tamper("db-backups", "echo >> whole/data.tar.zst")
    assert "There is no backup lost. There are: whole" in db.refusal_to_restore("lost")
    assert "whole is corrupt" in db.refusal_to_restore("whole")
    assert "whole is corrupt" in db.attempt("verify-backup").message
    db.space.wait_status(lambda status: "lastBackup" not in status.outputs)
    assert db.dump() == before
    assert PRIVATE not in db.reported()


@pytest.mark.long
def test_a_crashed_server_is_backed_up_unless_it_is_damaged(db):
    db.install(settings={"log_bin": "binlog"})
    db.sql(f"CREATE TABLE app.t AS SELECT '{PRIVATE}' v; FLUSH TABLES app.t FOR EXPORT")
    db.sql("CREATE TABLE app.last AS SELECT 'acknowledged' v")
    # It crashes, and cannot start again until its pod is replaced.
    db.shell("chmod 0 /tmp/accounts.sql")
    db.space.kubectl("exec", "db-0", "--", "bash", "-c", "kill -ABRT 1", check=False)
    db.wait_unready()
    db.run("backup", name="cold")
    assert "copy of its volume" in db.reported()

    damage = "dd if=/dev/urandom of=/data/mariadb/app/t.ibd bs=1 seek=60000 count=99 conv=notrunc"
    db.shell(damage)
    assert "damaged" in db.attempt("backup").message
    assert PRIVATE not in db.reported()
    assert db.space.status().outputs["lastBackupName"] == "cold"

    db.replace_pod()
    assert "mariadb-backup failed" in db.attempt("backup").message
    db.restore("cold")
    assert db.sql("SELECT * FROM app.t, app.last").split() == [PRIVATE, "acknowledged"]
    assert PRIVATE not in db.reported()


@pytest.mark.long
def test_old_backups_make_way_but_never_for_an_empty_one(db, built_in):
    db.install(backupStorage="200Mi", keepBackups=2, maxBackupAge="26h")
    first = db.space.status().outputs["lastBackupName"]
    db.sql("CREATE TABLE app.t AS SELECT 1 n")
    db.run("backup")
    db.run("backup")
    older, newer = db.backups()
    assert first < older < newer

    db.tamper("db-backups", f"cat /dev/zero > {older}/ballast || true")
    db.run("backup")
    kept = db.backups()
    assert kept == [newer, db.space.status().outputs["lastBackupName"]]

    db.sql("DROP TABLE app.t")
    assert "has no tables" in db.attempt("backup").message
    db.run("delete-backup", backup=newer)
    assert db.backups() == kept[1:]

    db.change(maxBackupAge="1s")
    db.wait_unready("no good backup from the last 1s")
