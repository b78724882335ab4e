import pytest

from tests.e2e.harness.stand_ins import BUSYBOX, NEWER_ETCD
from tests.e2e.installation import kill


@pytest.mark.long
def test_no_acknowledged_write_is_lost_in_scaling_updates_or_the_loss_of_a_volume(controller, db):
    space = db.space
    db.install()
    with db.writing_keys() as goes_on:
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
        assert db.memberships()[-7:] == [(3, 0), (3, 1), (4, 0), (4, 1), (5, 0), (4, 0), (3, 0)]

        for mistake, cause in (
            ({"flags": {"snapshot-cuont": 5}}, "flag provided but not defined: -snapshot-cuont"),
            ({"flags": None, "image": BUSYBOX.name}, "The image has no etcd"),
        ):
            db.change(**mistake)
            assert cause in space.wait_stalled().message
            assert db.pods() == pods

        db.update(image=NEWER_ETCD.name, flags={"snapshot-count": 5000})
        assert not db.pods().items() & pods.items()
        arguments = space.get("Pod", "db-0-0")["spec"]["containers"][0]["args"]
        assert {"--snapshot-count=5000", "--auto-compaction-retention=1h"} <= set(arguments)
        goes_on()
        db.run("defragment")

        space.delete("PersistentVolumeClaim", "data-db-1-0")
        space.delete("Pod", "db-1-0")
        space.wait_status(lambda status: status.run.plan == "settle")
        db.wait_settled()
        assert {name for name, now in db.members().items() if now != members[name]} == {"m1"}
