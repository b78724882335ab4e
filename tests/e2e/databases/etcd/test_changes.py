import base64
import socket
import ssl

from tests.e2e.databases.etcd.members import WITH_TLS
from tests.e2e.harness.stand_ins import BUSYBOX, NEWER_ETCD
from tests.e2e.installation import kill
from tests.support.cluster import eventually


def test_no_acknowledged_write_is_lost_in_scaling_or_updates(controller, db):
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


def test_a_strict_cluster_renews_grows_and_gets_over_a_full_quota(built_in, db):
    space, user = db.space, db.use_arbitrary_user()
    db.install(flags={"quota-backend-bytes": 4_000_000})
    assert space.kubectl("exec", "db-0-0", "--", "/tools/id", "-u").stdout.split() == [str(user)]
    assert all(url.startswith("https:") for _, url in db.members().values())
    leader = space.wait_status(lambda status: status.outputs["leader"]).outputs["leader"]
    status = db.status(member=leader.split("-")[1])
    assert status["leader"] == status["header"]["member_id"]

    client = db.start_client()
    get = "etcdctl --command-timeout=2s get key"
    eventually(lambda: client(f"{get} {WITH_TLS}").returncode == 0, "the client's admission")
    assert client(f"{get} --endpoints=http://db:2379").returncode
    assert client(f"{get} --endpoints=https://db:2379 --cacert=/tls/ca.crt").returncode
    for port in (2380, 2381, 2382):
        assert client(f"nc -w 1 {address(db)} {port} < /dev/null").returncode

    with db.writing_keys() as goes_on:
        pods, first = db.pods(), last_acknowledged(db)
        for secret in ("db-client-tls", "db-peer-tls"):
            db.renew_certificate(secret)
        renewed = base64.b64decode(db.renew_certificate()["data"]["tls.crt"]).decode()
        certificate = ssl.PEM_cert_to_DER_cert(renewed)
        for member in range(3):
            eventually(lambda m=member: served(db, m) == certificate, "the new certificate")
        db.update(storage="700Mi")
        goes_on()
        assert db.pods() == pods
        assert {str(n) for n in range(first, last_acknowledged(db))} <= set(db.keys())
    claim = space.get("PersistentVolumeClaim", "data-db-2-0")
    assert claim["status"]["capacity"] == {"storage": "700Mi"}

    def is_refused():
        return "space exceeded" in db.etcdctl("put", "big", text="x" * 10**6, check=False).stderr

    eventually(is_refused, "a full quota")
    assert space.wait_message("The quota is full").condition("Ready").status == "False"
    db.update(flags={"quota-backend-bytes": 50_000_000}, metrics=True)
    assert not is_refused()
    metrics = "wget -T 2 -qO- http://db-0:2381/metrics"
    eventually(lambda: "etcd_server_has_leader 1" in client(metrics).stdout, "the metrics")


def last_acknowledged(db):
    return int(db.space.kubectl("logs", "writer").stdout.split()[-1])


def address(db, member=0):
    return db.space.get("Pod", f"db-{member}-0")["status"]["podIP"]


def served(db, member):
    """With TLS 1.3, a server shows its certificate before it misses the client's."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with context.wrap_socket(socket.create_connection((address(db, member), 2379), 10)) as tls:
        return tls.getpeercert(binary_form=True)
