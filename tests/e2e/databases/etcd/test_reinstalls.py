import pytest

from tests.e2e.databases.etcd.members import SMALL
from tests.support.cluster import eventually


@pytest.mark.long
def test_a_reinstall_never_starts_afresh_by_itself(db):
    """The volumes and the snapshot are those of version 1."""
    space = db.space
    db.install_release(**SMALL)
    db.put("saved")
    db.run("snapshot", name="old")
    db.put("unsaved")
    members = db.members()
    db.reinstall()
    assert space.wait_ready().outputs["access"] == "open"
    assert (db.keys(), db.members()) == (["saved", "unsaved"], members)

    # However late the survivor is, the two others start no server.
    db.reinstall(without=[0, 1])
    assert space.wait_message("The quorum is lost").condition("Ready").status == "False"
    wait_troubles(db, "empty", "empty", "no-quorum")
    assert "The quorum is lost" in db.attempt("recovery").message
    assert "run the plan rebuild first" in db.attempt("snapshot").message
    # The update restarts all three, and then waits for a quorum.
    db.change(flags={"snapshot-count": 5000})
    space.wait_message("this member is not in it")
    db.kudo("plan", "cancel")
    db.run("rebuild", ["approve"])
    space.wait_status(lambda status: not (status.active_run or status.outputs["seedRun"]))
    db.run("update")
    db.wait_settled()
    assert db.everyones_keys() == [["saved", "unsaved"]] * 3
    rebuilt = db.status()["header"]["revision"]

    db.reinstall(without=[0, 1, 2])
    wait_troubles(db, "empty", "empty", "empty")
    space.wait_message("the plan reset to start with no keys")
    assert "has data that can be trusted" in db.attempt("snapshot").message
    db.run("restore", ["stop"], snapshot="old")
    db.wait_settled()
    assert db.everyones_keys() == [["saved"]] * 3
    assert db.status()["header"]["revision"] > rebuilt


def wait_troubles(db, *troubles):
    def report(member):
        command = ("exec", f"db-{member}-0", "--", "/scripts/report")
        return db.space.kubectl(*command, check=False).stdout

    eventually(lambda: all(each in report(n) for n, each in enumerate(troubles)), troubles)
