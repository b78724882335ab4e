from tests.e2e.databases.etcd.members import SMALL

PLAIN = "--endpoints=http://db:2379"


def test_version_1_keeps_its_data_clients_and_snapshots_and_can_become_strict(db):
    space = db.space
    db.install_release(**SMALL)
    db.put("saved")
    db.run("snapshot", name="old")
    members = db.members()

    with db.writing_keys(PLAIN):
        outputs = db.upgrade().outputs
    assert (outputs["access"], outputs["endpoint"]) == ("open", f"http://db.{space.name}.svc:2379")
    assert db.members() == members

    # Clients move to TLS first, and then nothing else is let in.
    client = db.start_client()
    gateway = 'wget -T 5 -qO- --post-data \'{"key": "c2F2ZWQ="}\' http://db:2379/v3/kv/range'
    assert '"count":"1"' in client(gateway).stdout
    db.etcdctl("del", "0", ":")
    with db.writing_keys():
        db.update(access="strict")
    assert client(f"etcdctl {PLAIN} --command-timeout=2s get saved").returncode
    assert db.members() == {
        name: (id_, url.replace("http:", "https:").replace("2380", "2382"))
        for name, (id_, url) in members.items()
    }
    assert space.names("networking.k8s.io/v1/NetworkPolicy") == {"db"}
    assert db.etcdctl("get", "saved").stdout.split() == ["saved", "yes"]
    db.run("verify-snapshot", snapshot="old")
