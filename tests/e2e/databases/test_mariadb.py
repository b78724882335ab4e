import base64

from tests.e2e.databases.database import Database
from tests.e2e.harness.stand_ins import MARIADB
from tests.support.cluster import eventually
from tests.support.samples import typed

ODD_PASSWORD = "it's \\ a `pass`; $(word)"


class MariaDB(Database):
    def sql(self, query, password=None, *, check=True):
        client = ("mariadb", "--no-defaults", "--host=db", "--user=app", "-Ne", query, "app")
        env = ("env", f"MYSQL_PWD={password or self.password()}")
        done = self.space.kubectl("exec", "db-0", "-c", "mariadb", "--", *env, *client, check=check)
        return done.stdout.strip() if check else done.returncode == 0

    def password(self):
        return base64.b64decode(self.space.get("Secret")["data"]["password"]).decode()


def test_its_data_outlasts_a_restore_a_restart_and_a_reinstall_as_a_typed_object(restricted):
    db = MariaDB(restricted, "mariadb")
    db.install(image=MARIADB.name)
    eventually(lambda: db.sql("CREATE TABLE t AS SELECT 'kept' v", check=False), "the Service")
    for name in ("good", "bad"):
        db.run("backup", name=name)
    assert "already a backup good" in db.attempt("backup", name="good").message
    db.tamper("db-backups", "echo >> bad/dump.sql")

    db.sql("UPDATE t SET v = 'new'")
    for backup, cause in (("lost", "There is no backup lost"), ("bad", "is corrupt")):
        assert cause in db.attempt("restore", ["restore"], backup=backup).message
        assert db.sql("SELECT v FROM t") == "new"
    restricted.kubectl("delete", "pvc/data-db-0", "pod/db-0")
    eventually(lambda: db.sql("SELECT 1", check=False), "a new server")
    assert db.sql("SHOW TABLES") == ""
    restricted.wait_message("data-db-0 is gone")
    db.run("restore", ["restore"], backup="good")
    db.accept_loss("data-db-0")
    assert db.sql("SELECT v FROM t") == "kept"

    generated = db.password()
    db.uninstall()
    db.share()
    typed.apply(restricted, typed.typed("MariaDB", version="1.0.1", image=MARIADB.name))
    typed.wait_ready(restricted, "MariaDB")
    eventually(lambda: db.sql("SELECT 1", generated, check=False), "the same password")

    change = {"settings": {"max_connections": 42}, "password": ODD_PASSWORD}
    restricted.patch(typed.path_of("MariaDB"), "db", {"spec": change})
    typed.wait_ready(restricted, "MariaDB")
    eventually(lambda: db.sql("SELECT 1", ODD_PASSWORD, check=False), "the new password")
    assert db.sql("SELECT v, @@max_connections FROM t").split() == ["kept", "42"]

    restricted.delete(typed.path_of("MariaDB"))
    restricted.wait_gone(typed.path_of("MariaDB"))
    restricted.wait_gone("StatefulSet")
