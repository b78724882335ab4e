"""Who can connect to a new install, and changes of password and certificate under a client."""

import pytest

from tests.e2e.databases.mariadb.server import ODD_PASSWORD, PLAIN
from tests.support.cluster import eventually

LOG_EVERYTHING = {
    "general_log": True,
    "slow_query_log": True,
    "long_query_time": 0,
    "log_bin": "binlog",
}
SERVED = "SHOW STATUS LIKE 'Ssl_server_not_before'"
SCRAPE = "exec 3<> /dev/tcp/127.0.0.1/9104; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"


def ask_agent(db, options):
    address = f"OPENSSL:127.0.0.1:3307,verify=0,{options}"
    return db.shell(f"echo free-mib | socat STDIO,ignoreeof {address}", check=False)


@pytest.mark.long
def test_a_new_install_is_closed_and_changes_its_secrets_with_no_restart(db, built_in):
    db.install(database="my_shop", settings=LOG_EVERYTHING, metrics=True)
    containers = db.containers()
    db.start_client()
    db.sql("CREATE DATABASE myXshop; CREATE DATABASE app; GRANT ALL ON app.* TO app")
    db.wait_answer("CREATE TABLE my_shop.t AS SELECT 'mine' v; SELECT * FROM my_shop.t", "mine")
    assert "Access denied" in db.ask("USE myXshop")
    assert "Access denied" in db.ask("SELECT 1", user="root")
    assert "ERROR" in db.ask("SELECT 1", options=PLAIN)
    # As through `kubectl port-forward`.
    for user in ("root", "_exporter"):
        login = (
            f"mariadb --no-defaults --protocol=tcp --host=127.0.0.1 --user={user} -e 'DO 1' 2>&1"
        )
        assert "Access denied" in db.shell(login, check=False)
    # The agent answers only to its own certificate, not to any other of the same authority.
    assert int(ask_agent(db, "cert=/agent-tls/tls.crt,key=/agent-tls/tls.key")) > 0
    assert ask_agent(db, "cert=/tls/tls.crt,key=/tls/tls.key") == ""
    assert ask_agent(db, "connect-timeout=5") == ""

    metrics = db.shell(SCRAPE)
    assert "\nmysql_up 1\n" in metrics
    assert "mysql_global_status_threads_connected" in metrics
    assert db.sql("SHOW GRANTS FOR _exporter@localhost").startswith("GRANT USAGE ON")

    with db.writes() as goes_on:
        served = db.sql(SERVED)
        db.renew_certificate()
        eventually(lambda: db.sql(SERVED) != served, "the new certificate")
        goes_on()
        written = [int(n) for n in db.sql("SELECT n FROM app.written ORDER BY n").split()]
        assert written == list(range(written[0], written[-1] + 1)), "A write was refused."

    old = db.secret()
    db.update(password=ODD_PASSWORD, rootPassword="root's-new-password")
    assert db.ask("SELECT 1", password=ODD_PASSWORD) == "1"
    assert "Access denied" in db.ask("SELECT 1", password=old)
    search = "cd /data/mariadb; cat *.log binlog.0* | grep -ac"
    assert int(db.shell(f"{search} 'CREATE TABLE my_shop'")) == 3
    assert db.shell(f"{search} -e new-password -e '`pass`' -e {old}", check=False) == "0\n"
    assert "new-password" not in db.space.kubectl("logs", "db-0", "--all-containers").stdout

    db.update(clients=[{"podSelector": {"matchLabels": {"team": "shop"}}}])
    assert db.containers() == containers
    db.space.kubectl("delete", "pod", "client")
    db.start_client(avoid=db.node_of("db-0"))  # A node always reaches its own pods.
    db.wait_answer("SELECT 1", "Can't connect")
    db.space.kubectl("label", "pod", "client", "team=shop")
    db.wait_answer("SELECT v FROM my_shop.t", "mine")
    # The agent's port is for the Instance's own Jobs.
    agent = ("socat", "-u", "/dev/null", "TCP:db-agent:3307,connect-timeout=2")
    assert "timed out" in db.space.kubectl("exec", "client", "--", *agent, check=False).stderr
