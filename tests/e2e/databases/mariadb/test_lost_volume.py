"""Lost data is never replaced by an empty database in silence."""

import pytest

LOST = "The data volume is empty"


def assert_serves_nothing(db):
    assert LOST in db.attempt("backup").message
    assert "Can't connect" in db.ask("SELECT 1")
    assert db.space.status().condition("Ready").status == "False"


@pytest.mark.long
def test_the_server_stays_down_until_it_is_restored_or_told_to_start_afresh(db):
    db.install(keepBackups=1)
    db.start_client()
    db.sql("CREATE TABLE app.t AS SELECT 'kept' v")
    db.run("backup")
    good = db.space.status().outputs["lastBackupName"]

    db.space.kubectl("delete", "pvc/data-db-0", "pod/db-0")
    db.space.wait_message("data-db-0 is gone")
    assert_serves_nothing(db)
    db.restore(good)
    db.accept_loss("data-db-0")
    db.wait_answer("SELECT v FROM app.t", "kept")

    db.uninstall()
    db.space.kubectl("delete", "pvc/data-db-0")
    db.begin_install()
    db.wait_unready(LOST)
    assert_serves_nothing(db)
    db.restore(good)
    db.wait_recovered()
    db.wait_answer("SELECT v FROM app.t", "kept")

    db.uninstall()
    db.space.kubectl("delete", "pvc/data-db-0")
    db.install(startAfresh=True, keepBackups=1)
    assert db.sql("SHOW TABLES IN app") == ""
    db.sql("CREATE TABLE app.t (v TEXT)")
    db.run("backup")
    db.run("backup")
    assert db.backups() == [db.space.status().outputs["lastBackupName"], f"earlier-{good}"]
