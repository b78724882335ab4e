import base64
import http.client
import ssl
from datetime import UTC, datetime, timedelta

import pytest

from kudo_py import pki
from tests.e2e.databases.etcd.members import WITH_TLS
from tests.support.cluster import eventually
from tests.support.manifests import resource


@pytest.mark.long
def test_a_new_cluster_is_closed_and_outlasts_renewals_and_full_storage(built_in, db, tmp_path):
    """One install serves all of these, since it takes as long as any of them."""
    user = db.use_arbitrary_user()
    db.install(flags={"quota-backend-bytes": 12_000_000})
    assert db.space.kubectl("exec", "db-0-0", "--", "/tools/id", "-u").stdout.strip() == str(user)
    leader = db.space.wait_status(lambda status: status.outputs["leader"]).outputs["leader"]
    status = db.status(member=leader.split("-")[1])
    assert status["leader"] == status["header"]["member_id"]

    only_a_certificate_lets_in(db, tmp_path)
    renewal_and_growth_drop_no_write(db, tmp_path)
    a_full_quota_is_not_ready(db)
    a_full_snapshot_volume_makes_room(db)
    an_update_raises_the_quota_and_changes_certificate_user_and_metrics(db)


def only_a_certificate_lets_in(db, folder):
    client = db.start_client()
    get = "etcdctl --command-timeout=2s get key"
    eventually(lambda: client(f"{get} {WITH_TLS}").returncode == 0, "the client's admission")
    assert client(f"{get} --endpoints=http://db:2379").returncode
    assert client(f"{get} --endpoints=https://db:2379 --cacert=/tls/ca.crt").returncode
    assert client("nc -w 1 db-0 2382 < /dev/null").returncode  # By the NetworkPolicy.

    assert all(url.startswith("https:") for _, url in db.members().values())
    assert ask(db, 0, 2382, "db-peer-tls", folder)[0] == 200
    with pytest.raises(OSError):
        ask(db, 0, 2382, "db-client-tls", folder)
    for closed in (2380, 2381):
        with pytest.raises(ConnectionRefusedError):
            ask(db, 0, closed, "db-peer-tls", folder)


def renewal_and_growth_drop_no_write(db, folder):
    def acknowledged():
        return [int(each) for each in db.space.kubectl("logs", "writer").stdout.split()]

    def is_served(port, secret):
        new = ssl.PEM_cert_to_DER_cert(files(db, secret)["tls.crt"].decode())
        return all(ask(db, member, port, secret, folder)[1] == new for member in range(3))

    with db.writing_keys() as goes_on:
        pods = db.pods()
        for secret in ("db-client-tls", "db-peer-tls", "db-tls"):
            db.renew_certificate(secret)
        eventually(lambda: is_served(2379, "db-tls"), "the new server certificate")
        eventually(lambda: is_served(2382, "db-peer-tls"), "the new peer certificate")
        db.update(storage="700Mi")
        goes_on()
        numbers = acknowledged()
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert db.pods() == pods
    claim = db.space.get("PersistentVolumeClaim", "data-db-2-0")
    assert claim["status"]["capacity"] == {"storage": "700Mi"}


def a_full_quota_is_not_ready(db):
    eventually(lambda: is_full(db), "a full quota")
    assert db.space.wait_message("The quota is full").condition("Ready").status == "False"


def a_full_snapshot_volume_makes_room(db):
    db.run("snapshot", name="named")
    db.run("snapshot")
    db.tamper("db-snapshots", "! cat /dev/zero > .filler")
    assert "The snapshot volume is full" in db.attempt("snapshot").message
    db.run("delete-snapshot", snapshot="named")
    names = []
    for _ in range(2):
        db.run("snapshot")
        names.append(db.space.status().outputs["lastSnapshotName"])
    listing = db.attempt("delete-snapshot", snapshot="absent").message
    assert listing.endswith(f"There are: {' '.join(names)}")


def an_update_raises_the_quota_and_changes_certificate_user_and_metrics(db):
    hosts = [f"db{suffix}.{db.space.name}.svc" for suffix in ("", "-0", "-1", "-2")]
    pods = db.pods()
    create_certificate(db, "partial", ["127.0.0.1", *hosts[:-1]])
    db.change(tlsSecret="partial")
    assert f"no write at {hosts[-1]}" in db.space.wait_stalled().message
    assert db.pods() == pods

    create_certificate(db, "own", ["127.0.0.1", "db", *hosts])
    flags = {"quota-backend-bytes": 50_000_000}
    db.update(flags=flags, tlsSecret="own", runAsUser=4242, metrics=True)
    assert not is_full(db)
    client = db.start_client("own-client", secret="own")
    eventually(lambda: client(f"etcdctl {WITH_TLS} put own yes").returncode == 0, "a write")
    assert "etcd_server_has_leader 1" in client("wget -T 5 -qO- http://db-0:2381/metrics").stdout


def is_full(db):
    put = db.etcdctl("put", "big", text="x" * 1_000_000, check=False)
    assert put.returncode == 0 or "space exceeded" in put.stderr
    return put.returncode != 0


def files(db, secret):
    data = db.space.get("Secret", secret)["data"]
    return {name: base64.b64decode(content) for name, content in data.items()}


def ask(db, member, port, secret, folder):
    """The status of a request for the version, and the certificate that the member showed."""
    content = files(db, secret)
    (folder / "client.pem").write_bytes(content["tls.crt"] + content["tls.key"])
    context = ssl.create_default_context(cadata=content["ca.crt"].decode())
    context.check_hostname = False
    context.load_cert_chain(folder / "client.pem")
    address = db.space.get("Pod", f"db-{member}-0")["status"]["podIP"]
    connection = http.client.HTTPSConnection(address, port, timeout=30, context=context)
    try:
        connection.request("GET", "/version")
        shown = connection.sock.getpeercert(binary_form=True)
        return connection.getresponse().status, shown
    finally:
        connection.close()


def create_certificate(db, name, hosts):
    validity = (datetime.now(UTC) - timedelta(days=1), datetime.now(UTC) + timedelta(days=1))
    authority = pki.new_authority(pki.subject("company"), validity)
    own = pki.issue(pki.subject("etcd"), validity, authority, [pki.SERVER, pki.CLIENT], hosts)
    content = {
        "tls.crt": own.certificate_pem.decode(),
        "tls.key": own.key_pem.decode(),
        "ca.crt": authority.certificate_pem.decode(),
    }
    db.space.apply(resource("Secret", name, "v1", type="kubernetes.io/tls", stringData=content))
