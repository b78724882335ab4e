"""Changes of spec: those that are refused, and those that go through."""

import pytest

from tests.e2e.databases.mariadb.server import ODD_PASSWORD
from tests.e2e.harness.stand_ins import BUSYBOX, MARIADB, OLDER_MARIADB
from tests.support.cluster import eventually
from tests.support.manifests import resource
from tests.support.samples import typed

MISTAKES = [
    ({"settings": {"max_conections": 9}}, "unknown variable 'max_conections=9'"),
    ({"settings": {"slow_query_log": "yse"}}, "'yse' wasn't recognized"),
    ({"settings": {"port": 3307}}, "cannot reach port 3306"),
    ({"settings": {"innodb_page_size": "32k"}}, "does not start with these settings"),
    ({"resources": {"requests": {"cpu": 100}}}, "Insufficient cpu"),
    ({"image": BUSYBOX.name}, "The image has no bash"),
    ({"image": OLDER_MARIADB.name}, "The data is MariaDB 11.8's, which 10.11 cannot read"),
    ({"tlsSecret": "garbled"}, "does not start with these settings and this certificate"),
]


@pytest.mark.long
def test_a_mistake_is_refused_before_the_server_is_touched(db):
    db.install()
    containers = db.containers()
    db.space.apply(resource("Secret", "garbled", "v1", stringData={"tls.crt": "?", "tls.key": "?"}))
    for mistake, complaint in MISTAKES:
        db.change(**{"settings": None, "resources": None, "image": MARIADB.name} | mistake)
        db.space.wait_message(complaint)
        db.change(settings=None)
    assert db.containers() == containers
    assert db.sql("SELECT 1") == "1"


@pytest.mark.long
def test_a_full_or_locked_server_is_not_ready_and_its_volume_grows_under_a_client(db, built_in):
    db.install(storage="400Mi")
    containers = db.containers()
    db.run("backup", name="first")
    with db.writes() as goes_on:
        db.sql("SET GLOBAL read_only = ON")
        db.wait_unready("read-only")
        db.sql("SET GLOBAL read_only = OFF")
        db.wait_recovered()

        db.shell("cat /dev/zero > /data/ballast", check=False)
        db.wait_unready("The data volume is full")
        assert "Raise the parameter storage" in db.refusal_to_restore("first")
        db.change(storage="600Mi")
        db.wait_recovered()
        goes_on()
    assert db.containers() == containers


@pytest.mark.long
def test_it_is_reinstalled_over_its_data_and_changed_as_a_typed_object(db):
    db.install()
    db.sql("CREATE TABLE app.t AS SELECT 'kept' v")
    db.run("backup")
    generated, last_backup = db.secret(), db.space.status().outputs["lastBackup"]
    db.uninstall()

    db.share()
    typed.apply(db.space, typed.typed("MariaDB", version="2.0.0"))
    typed.wait_ready(db.space, "MariaDB")
    db.start_client()
    db.wait_answer("SELECT v FROM app.t", "kept", password=generated)
    eventually(lambda: last_backup in db.space.kubectl("get", "mariadb").stdout, "the column")

    change = {"settings": {"max_connections": 42}, "password": ODD_PASSWORD}
    db.space.patch(typed.path_of("MariaDB"), "db", {"spec": change})
    typed.wait_ready(db.space, "MariaDB")
    db.wait_answer("SELECT v, @@max_connections FROM app.t", "kept\t42", password=ODD_PASSWORD)

    db.space.delete(typed.path_of("MariaDB"))
    db.space.wait_gone(typed.path_of("MariaDB"))
    db.space.wait_gone("StatefulSet")
