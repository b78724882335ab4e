import pytest

from kudo_py.api.progress import State
from tests.e2e.databases.postgres.server import SHOP, SMALL
from tests.e2e.harness.stand_ins import (
    ALPINE_POSTGRES,
    OTHER_MAJOR_POSTGRES,
    POSTGRES,
    UNTAGGED_POSTGRES,
)
from tests.e2e.installation import kill
from tests.support.cluster import eventually

FLOOD = """
    SELECT 'CREATE TABLE flood (n int)', 'DROP TABLE flood', 'SELECT pg_switch_wal()', 'CHECKPOINT'
    FROM generate_series(1, 14) \\gexec
"""


@pytest.mark.long
def test_changes_lose_no_acknowledged_write(built_in, db):
    space = db.space
    db.install(image=POSTGRES.name, **SHOP, **SMALL)
    assert db.ask("SELECT to_tsvector('running dogs') @@ to_tsquery('run & dog')") == "t"
    with db.written_to() as goes_on:
        pods, started = db.pods(), db.started(0)
        db.shell("fallocate -l $(($(df --output=avail -m /data | tail -n 1) - 20))M /data/filler")
        space.wait_message("db-0-0 has a full volume")
        db.update(replicas=2, storage="600Mi", settings={"work_mem": "8MB"})
        db.shell("rm /data/filler")
        assert pods.items() < db.pods().items()
        assert db.started(0) == started
        assert db.shell("df --output=size -m /data").stdout.split()[-1] == "600"
        assert db.ask("SELECT pg_is_in_recovery(), current_setting('work_mem')", host="db-ro") == (
            "t|8MB"
        )
        assert len({db.node_of(pod) for pod in db.pods()}) == 3

        pods = db.pods()
        for change, cause in (
            ({"settings": {"shared_preload_libraries": "pg_stat_statments"}}, "pg_stat_statments"),
            ({"settings": {"shared_preload_libraries": None, "max_wal_senders": 0}}, "wal_senders"),
            ({"settings": None, "image": OTHER_MAJOR_POSTGRES.name}, "another major version"),
            ({"image": UNTAGGED_POSTGRES.name}, "another major version"),
            ({"image": ALPINE_POSTGRES.name}, "Choose one based on Debian"),
        ):
            db.change(**change)
            assert cause in space.wait_stalled().message
        assert (db.pods(), db.started(0)) == (pods, started)

        # A replica that has restarted takes over, and no pod is replaced.
        db.update(image=POSTGRES.name, settings={"max_connections": 120})
        assert db.primary() == 1
        goes_on()
        db.update(replicas=1, settings={"max_connections": 50})
        space.wait_gone("Pod", "db-2-0")
        goes_on()
        assert db.pods().items() < pods.items()
        assert [db.admin("SHOW max_connections", member=each) for each in (0, 1)] == ["50", "50"]
        replica = 1 - db.primary()
        assert db.admin("SELECT slot_name FROM pg_replication_slots") == f"member_{replica}"
        assert db.admin("SELECT slot_name FROM pg_replication_slots", member=replica) == ""
        db.run("switchover", to=replica)

    count, password = db.admin("SELECT count(*) FROM numbers", "shop"), db.password("app")
    db.uninstall()
    db.install(image=POSTGRES.name, **SHOP, **SMALL | {"storage": "600Mi"})
    assert db.primary() == replica
    db.wait_answer("SELECT count(*) FROM numbers", count, password=password)


@pytest.mark.long
def test_a_broken_replica_serves_nobody_and_is_never_promoted(db):
    space = db.space
    db.install(image=POSTGRES.name, **SHOP, **SMALL)
    with db.written_to() as goes_on:
        assert "Member 2 is not a replica" in db.attempt("switchover", to=2).message

        started = db.started(0)
        db.admin("SELECT pg_wal_replay_pause()", member=1)
        assert "bytes behind the primary" in db.attempt("switchover", to=1).message
        assert db.started(0) == started
        db.admin("SELECT pg_wal_replay_resume()", member=1)

        # It is away for more log than its slot keeps. Nothing mends it while the Instance rests.
        space.patch("Instance", "db", {"spec": {"suspend": True}})
        space.wait_status(lambda status: status.condition("Suspended"))
        db.shell("echo primary_conninfo = \"''\" >> /tmp/postgresql.conf; pg_ctl reload", 1)
        db.admin(FLOOD)
        db.shell("sed -i '$d' /tmp/postgresql.conf; pg_ctl reload", 1)
        space.wait_status(lambda status: status.condition("Ready").status == "False")
        assert not db.readers()
        assert int(db.admin("SELECT sum(size) / 2 ^ 20 FROM pg_ls_waldir()")) < 14 * 16
        space.patch("Instance", "db", {"spec": {"suspend": False}})
        space.wait_ready()
        assert db.readers() == {"db-1-0"}

        # Someone promotes it by hand. What it then has is not thrown away unasked.
        db.admin("SELECT pg_promote()", member=1)
        space.wait_message("db-1-0 has data that is not the primary's")
        assert not db.readers()
        assert "does not follow the primary" in db.attempt("switchover", to=1).message

        # It gets the volume of another cluster.
        another = "mv $PGDATA /data/old; . /scripts/common.sh; initialise; kill 1"
        db.shell(another, 1, check=False)
        space.wait_message("another cluster's data")
        assert (db.primary(), db.started(0)) == (0, started)
        db.run("rebuild", member=1)
        space.wait_ready()
        db.run("switchover", to=1)
        goes_on()


@pytest.mark.long
def test_ready_names_the_setting_that_stops_writes_and_an_update_undoes_it(db):
    space = db.space
    serializable = {"default_transaction_isolation": "serializable", "max_connections": 12}
    db.install(image=POSTGRES.name, settings=serializable, **SHOP, **SMALL)
    for setting, value in (
        ("synchronous_standby_names", "member1"),
        ("default_transaction_read_only", "on"),
    ):
        db.change(settings={setting: value})
        ready = space.wait_status(
            lambda got, s=setting: not got.active_run and s in got.condition("Ready").message
        ).condition("Ready")
        assert ready.status == "False"
        db.update(settings={setting: None})

    db.shell("for _ in $(seq 9); do psql -c 'SELECT pg_sleep(600)' > /dev/null 2>&1 & done")
    space.wait_message("db-0-0 has no free connection")


def test_a_switchover_that_is_cut_short_leaves_a_primary(controller, db):
    space = db.space
    db.install(image=POSTGRES.name, **SHOP, **SMALL)
    with db.written_to() as goes_on:
        cancelled = db.request("switchover", to=1)
        space.wait_message('step "demote"')
        space.patch("PlanRun", cancelled, {"spec": {"cancel": True}})
        assert space.wait_plan_run(cancelled).status is State.FATAL_ERROR
        space.wait_status(lambda status: status.run.plan == "rejoin" and not status.active_run)
        goes_on()
        space.wait_ready()

        other = 1 - db.primary()
        switchover = db.request("switchover", to=other)
        space.wait_message('step "demote"')
        kill(space.cluster.space(), controller.leader())
        space.wait_plan_run(switchover)
        space.wait_ready()
        goes_on()
        standbys = [db.admin("SELECT pg_is_in_recovery()", member=each) for each in (0, 1)]
        assert standbys.index("f") == db.primary() == 1 - standbys.index("t")
        eventually(lambda: db.readers() == {f"db-{1 - db.primary()}-0"}, "db-ro to follow")


def test_a_client_writes_through_a_drain_and_a_lost_node(nodes, db):
    space = db.space
    db.install(image=POSTGRES.name, spread="zones", **SHOP, **SMALL)
    first = db.node_of("db-0-0")
    with db.written_to(avoid=first) as goes_on:
        with nodes.drained(first):
            assert db.primary() == 1
            goes_on()
            budget = space.get("policy/v1/PodDisruptionBudget")["status"]
            assert (budget["currentHealthy"], budget["disruptionsAllowed"]) == (1, 0)
        space.wait_ready()

        with nodes.switched_off(first):
            space.wait_message("db-0-0 does not answer")
            goes_on()
            db.run("rebuild", member=0)
            space.wait_ready()
            assert db.node_of("db-0-0") != first
            goes_on()
