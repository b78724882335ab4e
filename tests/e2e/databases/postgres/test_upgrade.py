import pytest

from kudo_py.api.progress import State
from kudo_py.sandbox.certificates import Authority
from tests.e2e.databases.postgres.server import SHOP, SMALL
from tests.e2e.harness.stand_ins import OLDER_POSTGRES, POSTGRES

USERS = SHOP | {"users": ["app", "reports"]}
MINOR_VERSION = "SELECT current_setting('server_version_num')::int % 100"


def old_clients(db):
    """What 1.0.0 let in, and a new install would not."""
    return [
        db.ask("SELECT 1", sslmode="disable"),
        db.ask("SELECT 1", "postgres"),
        db.ask("SELECT 1", "reports"),
    ]


def test_an_instance_of_the_first_release_upgrades_with_all_that_it_has(db):
    db.install_release(image=OLDER_POSTGRES.name, **USERS, **SMALL)
    db.wait_answer("CREATE TABLE t AS SELECT 'old' v", "")
    db.admin("ALTER DATABASE shop SET timezone = 'Asia/Kathmandu'")
    db.run("backup", name="old")
    db.admin("UPDATE t SET v = 'new'; ALTER DATABASE shop RESET timezone", "shop")
    passwords = {user: db.password(user) for user in ("postgres", "app", "reports")}
    minor = int(db.admin(MINOR_VERSION))

    with db.written_to():
        db.upgrade(image=POSTGRES.name)
    assert db.primary() == 1
    assert all(int(db.admin(MINOR_VERSION, member=each)) > minor for each in (0, 1))
    assert {user: db.password(user) for user in passwords} == passwords
    assert old_clients(db) == ["1", "1", "1"]
    assert not db.space.names("networking.k8s.io/v1/NetworkPolicy")
    db.wait_answer("TABLE t", "new", host="db-ro", sslmode="require")

    assert db.attempt("restore", ["restore"], backup="old").status is State.COMPLETE
    assert db.ask("SELECT v, current_setting('timezone') FROM t") == "old|Asia/Kathmandu"

    pods = db.pods()
    db.update(access="strict")
    assert "1" not in old_clients(db)
    assert (db.ask("TABLE t"), db.pods()) == ("old", pods)


@pytest.mark.long
def test_a_single_server_upgrades_and_then_gets_another_user_id_and_certificate(db, tmp_path):
    db.install_release(image=POSTGRES.name, replicas=0, **USERS, **SMALL)
    db.wait_answer("CREATE TABLE t AS SELECT 'old' v", "")
    db.upgrade()
    db.wait_answer("TABLE t", "old", sslmode="disable")

    own = Authority(tmp_path).server("127.0.0.1")
    files = (f"--cert={own.certificate}", f"--key={own.key}")
    db.change(runAsUser=4242, tlsSecret="own")
    db.space.wait_message("Secret own")
    db.space.kubectl("create", "secret", "tls", "own", *files)
    db.space.wait_ready()
    db.wait_answer("TABLE t", "old", sslmode="require")
    assert db.certificate() == own.certificate.read_text()
    assert db.shell("id -u").stdout == "4242\n"
