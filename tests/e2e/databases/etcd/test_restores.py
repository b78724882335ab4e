from tests.e2e.databases.etcd.members import WITH_TLS
from tests.e2e.installation import kill
from tests.support.cluster import eventually


def test_a_restore_is_all_or_nothing(controller, db):
    space = db.space
    db.install(spread="nodes")
    db.put("kept")
    for name in ("good", "bad"):
        db.run("snapshot", name=name)
    db.tamper("db-snapshots", "echo junk | dd of=bad bs=1 seek=9000 conv=notrunc", user=1000)
    assert "sha256" in db.attempt("verify-snapshot").message
    space.wait_status(lambda status: "lastSnapshot" not in status.outputs)

    db.etcdctl("del", "kept")
    db.put("later")
    pods, members, seen = db.pods(), db.members(), db.status()["header"]["revision"]
    for snapshot, cause in (("lost", "There is no snapshot lost"), ("bad", "sha256")):
        assert cause in db.attempt("restore", ["stop"], snapshot=snapshot).message
    db.wait_settled()
    assert (db.keys(), db.pods(), db.members()) == (["later"], pods, members)

    # The worst moment: the old cluster has ended, and the new one is a single member.
    client = db.start_client()
    run = db.request("restore", ["stop"], snapshot="good")
    seed = space.wait_status(lambda status: status.outputs["seedRun"]).outputs["seed"]
    space.wait_status(lambda status: has_completed(status, "switch"))
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.patch("PlanRun", run, {"spec": {"cancel": True}})
    space.delete("Pod", f"db-{seed}-0")
    kill(space.cluster.space(), controller.leader())
    get = f"etcdctl {WITH_TLS} --command-timeout=2s get '' --prefix --keys-only"
    assert eventually(lambda: client(get).stdout.split(), "an answer") == ["kept"]
    for other in {0, 1, 2} - {seed}:
        assert db.etcdctl(
            "--command-timeout=1s", "put", "a", "b", member=other, check=False
        ).returncode

    space.patch("Instance", "db", {"spec": {"suspend": False}})
    db.wait_settled()
    assert db.everyones_keys() == [["kept"]] * 3
    assert set(db.claims()) == {"db-snapshots", "data-db-0-0", "data-db-1-0", "data-db-2-0"}
    watch = f"timeout 10 etcdctl {WITH_TLS} watch '' --prefix --rev={seen + 1}"
    assert "required revision has been compacted" in eventually(
        lambda: client(watch).stderr, "the watch's end"
    )

    # Members that were sent a snapshot, as these were, must still know who answers.
    db.run("defragment")
    space.kubectl("exec", "db-2-0", "--", "/tools/killall", "-STOP", "etcd")
    ask = ("exec", "db-1-0", "--", "/scripts/connected")
    eventually(lambda: "m2 does not" in space.kubectl(*ask, check=False).stderr, "a refusal")
    space.kubectl("exec", "db-2-0", "--", "/tools/killall", "-CONT", "etcd")
    db.wait_settled()

    db.run("reset", ["approve"])
    db.wait_settled()
    assert db.everyones_keys() == [[]] * 3
    assert db.status()["header"]["revision"] == 1
    db.run("verify-snapshot", snapshot="good")


def has_completed(status, step):
    steps = (each for phase in status.plan_status["restore"].phases for each in phase.steps)
    return any(each.name == step and each.status == "COMPLETE" for each in steps)
