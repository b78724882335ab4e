import re
from itertools import groupby

import pytest

from kudo_py.api.runs import Cause
from tests.e2e.databases.database import Database
from tests.e2e.harness.stand_ins import BUSYBOX, ETCD, NEWER_ETCD
from tests.e2e.installation import kill

PUT = (
    'key=$(printf $n | base64); timeout 3 wget -qO- --post-data "{\\"key\\": \\"$key\\"}" '
    "http://db:2379/v3/kv/put"
)


class Etcd(Database):
    def etcdctl(self, *arguments, member=0):
        return self.space.kubectl("exec", f"db-{member}-0", "--", "etcdctl", *arguments).stdout

    def keys(self, member=0):
        return self.etcdctl("get", "", "--prefix", "--keys-only", member=member).split()

    def members(self):
        rows = (line.split(", ") for line in self.etcdctl("member", "list").splitlines())
        return {name: id_ for id_, _, name, _, _, is_learner in rows if is_learner == "false"}

    def memberships(self):
        """The numbers of voters and learners that Raft has gone through, by a member's log."""
        log = self.space.kubectl("logs", "db-0-0").stdout
        changes = re.findall(r"configuration voters=\((.*?)\)(?: learners=\((.*?)\))?", log)
        return [(len(voters.split()), len(learners.split())) for voters, learners in changes]


@pytest.fixture
def db(restricted):
    return Etcd(restricted, "etcd")


def test_no_acknowledged_write_is_lost(controller, db):
    space = db.space
    db.install(image=ETCD.name)
    with db.writing(BUSYBOX.name, PUT, lambda: db.keys(member=1)) as goes_on:
        pods, members = db.pods(), db.members()
        db.change(size=5)
        space.wait_for("StatefulSet", "db-3")
        kill(space.cluster.space(), controller.leader())
        space.wait_ready()
        assert sorted(db.members()) == ["m0", "m1", "m2", "m3", "m4"]
        goes_on()
        db.update(size=3)
        for removed in ("db-3-0", "db-4-0"):
            space.wait_gone("Pod", removed)
        assert (db.pods(), db.members()) == (pods, members)
        # A learner counts for no quorum, and etcd lets none vote before it has caught up.
        steps = [counts for counts, _ in groupby(db.memberships())]
        assert steps[-7:] == [(3, 0), (3, 1), (4, 0), (4, 1), (5, 0), (4, 0), (3, 0)]

        db.update(image=NEWER_ETCD.name)
        assert not db.pods().items() & pods.items()
        goes_on()
        db.run("defragment")

        version = space.status().completed.operator_version
        space.patch("OperatorVersion", version, {"spec": {"recovery": {"after": "10s"}}})
        space.wait_status(lambda status: status.run.cause is Cause.UPGRADE)
        space.wait_ready()
        space.delete("PersistentVolumeClaim", "data-db-1-0")
        space.delete("Pod", "db-1-0")
        space.wait_status(lambda status: status.run.cause is Cause.RECOVERY)
        space.wait_status(lambda status: not status.active_run)
        assert not space.wait_ready().run.reason
        assert {name for name, id_ in db.members().items() if members[name] != id_} == {"m1"}


def test_a_snapshot_comes_back_and_a_reinstall_finds_it(db):
    db.install(image=ETCD.name)
    db.etcdctl("put", "kept", "yes")
    for name in ("good", "bad"):
        db.run("snapshot", name=name)
    db.tamper("db-snapshots", "echo junk | dd of=bad bs=1 seek=9000 conv=notrunc", user=1000)

    db.etcdctl("del", "kept")
    db.etcdctl("put", "later", "yes")
    pods = db.pods()
    for snapshot, cause in (("lost", "There is no snapshot lost"), ("bad", "sha256")):
        assert cause in db.attempt("restore", ["stop"], snapshot=snapshot).message
        assert (db.keys(), db.pods()) == (["later"], pods)
    db.run("restore", ["stop"], snapshot="good")
    assert [db.keys(member) for member in range(3)] == [["kept"]] * 3

    members = db.members()
    db.uninstall()
    db.install(image=ETCD.name)
    assert (db.keys(), db.members()) == (["kept"], members)

    db.uninstall()
    db.space.kubectl("delete", "pvc", *(f"data-db-{member}-0" for member in range(3)))
    db.install(image=ETCD.name)
    assert db.keys() == []
    db.run("restore", ["stop"], snapshot="good")
    assert db.keys() == ["kept"]
