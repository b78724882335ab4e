"""The Valkey package on real servers."""

import pytest

from kudo_py.api.progress import State
from tests.e2e.databases.database import Database
from tests.e2e.harness.stand_ins import BUSYBOX, OLDER_VALKEY, VALKEY
from tests.support.cluster import eventually

PASSWORD = '--it\'s $(a) "secret"'
PRIMARY, REPLICA = "db-primary-0", "db-replicas-0"
CLAIM = f"data-{PRIMARY}"
ENV = [{"name": "REDISCLI_AUTH", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}}]


class Valkey(Database):
    def shell(self, script, pod=PRIMARY):
        return self.space.kubectl("exec", pod, "--", "sh", "-ec", script).stdout.strip()

    def ask(self, command, pod=PRIMARY):
        return self.shell(f"valkey-cli -e {command}", pod)

    def store(self, value, replicas=1):
        """Returns when the replicas have it too."""
        answers = self.shell(f"printf 'set key {value}\\nwait {replicas} 0\\n' | valkey-cli")
        assert answers.split() == ["OK", str(replicas)]

    def client(self, **options):
        write = "valkey-cli -e -t 2 -h db-primary sadd numbers $n"
        return self.writing(
            VALKEY.name, write, lambda: self.ask("smembers numbers").split(), ENV, **options
        )

    def uids(self, *pods):
        return [self.space.get("Pod", pod)["metadata"]["uid"] for pod in pods]

    def snapshots(self):
        self.start_pod("lister", BUSYBOX.name, "cd /work && ls *.rdb", claim="db-snapshots")
        self.space.wait_for("Pod", "lister", lambda pod: pod["status"]["phase"] == "Succeeded")
        names = self.space.kubectl("logs", "lister").stdout.split()
        self.space.kubectl("delete", "pod", "lister")
        return names

    def empty_the_volume(self):
        """The claim stays, as when a node's disk is replaced."""
        self.shell("rm -r /data/appendonlydir")
        self.space.kubectl("delete", "pod", PRIMARY)
        self.space.wait_for("Pod", PRIMARY, lambda pod: pod["status"]["phase"] == "Running")
        self.wait_unready("has lost its data")

    def wait_unready(self, text):
        assert self.space.wait_message(text).condition("Ready").status == "False"

    def wait_serving(self):
        self.space.wait_status(lambda status: status.condition("Ready").status == "True")


@pytest.fixture
def db(space):
    return Valkey(space, "valkey")


def test_an_upgrade_from_the_release_keeps_the_data_and_so_does_a_reinstall(db):
    password = "plain"  # With quotes in it, the release does not start.
    db.install_release(password=password)
    db.store("old")

    with db.client():
        db.upgrade(keepSnapshots=1)
    assert (db.ask("get key"), db.ask("get key", REPLICA)) == ("old", "old")
    [first] = db.snapshots()

    db.update(image=OLDER_VALKEY.name)
    [second] = db.snapshots()
    assert second > first
    created = [db.space.get("Pod", p)["metadata"]["creationTimestamp"] for p in (REPLICA, PRIMARY)]
    assert created[0] < created[1]

    change = '{"spec": {"parameters": {"storageClass": "other"}}}'
    refusal = db.space.kubectl("patch", "instance/db", "--type=merge", "-p", change, check=False)
    assert "storageClass cannot change" in refusal.stderr

    db.uninstall()
    db.install(password=password)
    assert db.ask("get key", REPLICA) == "old"


@pytest.mark.usefixtures("restricted", "built_in")
@pytest.mark.long
def test_an_arbitrary_user_runs_it_and_ready_tells_the_truth(db):
    user = db.use_arbitrary_user()
    db.install(password=PASSWORD, storage="4Mi", metrics=True, spread="zones")
    assert db.shell("id -u") == db.shell("id -u", REPLICA) == str(user)
    assert db.node_of(PRIMARY) != db.node_of(REPLICA)
    assert db.ask("dbsize") == "0", "The probe has left a key."
    [exporter] = [pod for pod in db.space.names("Pod") if "exporter" in pod]
    metrics = f"/api/v1/namespaces/{db.space.name}/pods/{exporter}:9121/proxy/metrics"
    eventually(
        lambda: "\nredis_up 1" in db.space.kubectl("get", "--raw", metrics, check=False).stdout,
        "the primary's metrics",
    )
    servers = db.uids(PRIMARY, REPLICA)

    # The primary stays ready in both cases.
    db.ask("config set maxmemory 1")
    db.wait_unready("takes no writes: OOM")
    db.ask("config set maxmemory 100mb")
    db.ask("replicaof no one", REPLICA)
    db.wait_unready("Not all of the replicas follow")
    db.ask("replicaof db-primary 6379", REPLICA)
    db.wait_serving()

    db.shell("head -c 5000000 /dev/zero | valkey-cli -x set big")
    db.wait_unready("No space left on device")
    db.change(storage="32Mi")
    db.wait_serving()
    with db.client():
        db.update(storage="64Mi")
    assert db.ask("strlen big") == "5000000"

    db.change(image=BUSYBOX.name, memory="300Mi")
    assert "valkey-server: not found" in db.space.wait_stalled().message
    assert db.uids(PRIMARY, REPLICA) == servers


@pytest.mark.usefixtures("restricted")
@pytest.mark.long
def test_a_primary_that_has_lost_its_volume_waits_for_a_replicas_data(db):
    db.install(password=PASSWORD, replicas=2, image=OLDER_VALKEY.name, keepSnapshots=1)
    db.store("precious", replicas=2)
    db.update(image=VALKEY.name)
    [precious] = db.snapshots()
    assert "nothing to recover" in db.attempt("recover").message

    db.shell("for file in /data/*/*.incr.aof; do echo damaged 1<> $file; done")
    db.space.kubectl("delete", "pod", PRIMARY)
    db.wait_unready("container valkey exited with code 1")
    db.space.delete("PersistentVolumeClaim", CLAIM)
    db.space.delete("Pod", PRIMARY)
    db.wait_unready("has lost its data")
    assert db.ask("get key", "db-replicas-1") == "precious"
    db.space.kubectl("delete", "pod", REPLICA)  # It comes back empty, and must not be chosen.
    db.space.annotate("Instance", "db", "kudo.dev/accept-loss", CLAIM)
    db.change(replicas=1)  # That would remove the only copy, so it waits.
    db.space.wait_message("primary-serves")
    unapproved = db.request("start-empty")  # It must not hold up the better choice.
    db.space.wait_reason("AwaitingApproval", unapproved)
    db.run("recover")
    db.space.delete("PlanRun", unapproved)
    db.space.wait_ready()
    db.space.wait_gone("Pod", "db-replicas-1")
    assert {db.ask("get key", pod) for pod in (PRIMARY, REPLICA)} == {"precious"}

    db.ask("--rdb /data/snapshot")
    db.store("later")
    db.empty_the_volume()
    db.shell("mv /data/snapshot /data/appendonly.aof")
    db.wait_serving()
    assert db.ask("get key") == "precious"

    db.empty_the_volume()
    db.change(image=BUSYBOX.name, memory="300Mi")
    db.space.wait_message("valkey-server: not found")
    db.change(image=VALKEY.name)  # The way back takes no snapshot, and must spare the replica too.
    db.space.wait_message('Plan "upgrade" is at step "server"')
    assert db.ask("get key", REPLICA) == "precious"
    assert db.attempt("start-empty", approved=["lose-the-data"]).status is State.COMPLETE
    db.space.wait_ready()
    assert db.ask("dbsize", REPLICA) == "0"

    db.update(image=OLDER_VALKEY.name)
    assert db.snapshots()[1:] == [f"earlier-{precious}"]


@pytest.mark.long
def test_no_acknowledged_write_is_lost_to_a_drain_of_the_primarys_node(db, nodes):
    db.install(password=PASSWORD)
    node = db.node_of(PRIMARY)
    with db.client(avoid=node):
        with nodes.drained(node):
            db.wait_unready("does not answer")
        db.wait_serving()
