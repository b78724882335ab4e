"""Three shards, with the rights and flags of deploy/. The audit log says who did what."""

import signal
from collections import Counter
from contextlib import ExitStack
from itertools import groupby

import pytest

from kudo_py.api import well_known
from kudo_py.api.progress import State
from kudo_py.engine.base.sharding import lease_of
from kudo_py.engine.base.times import parse_time
from tests.support import processes, scripts
from tests.support.cluster import Clock, Controller, eventually
from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    workload,
)
from tests.support.samples.probes import STREAM, probed, wait_results
from tests.support.samples.typed import apply, path_of, typed, version_for, wait_ready, wait_verdict
from tests.support.servers.shards import (
    DEFAULT,
    Shard,
    holder_of,
    install_shard,
    labelled,
    move,
    relabel,
    wait_held,
    writes,
)
from tests.support.space import Space

LEASE = "coordination.k8s.io/v1/Lease"
BLUE, GREEN = "blue", "green"
TEMPLATES = {
    "app": workload("Deployment", "app"),
    "job": workload("Job", "job", HOLD),
    "after": config_map("after"),
}
MIGRATION = operator_version(TEMPLATES)
UNTIL_TOLD = "echo ran >> log; until [ -e go ]; do sleep 0.02; done; echo answer"
BACKUP = operator_version(
    TEMPLATES,
    {"deploy": plan("app"), "backup": plan("ask", "job", "after")},
    tasks=[exec_task("ask", "sh", "-c", UNTIL_TOLD, selector={"app": "app"}, output="said")],
)


@pytest.fixture(scope="module")
def shards(cluster, tmp_path_factory):
    system, folder = Space(cluster, "kudo-system"), tmp_path_factory.mktemp("shards")
    system.delete(LEASE, lease_of(DEFAULT))
    with ExitStack() as stack:
        for key in (BLUE, GREEN):
            kinds = {
                each.partition("/")[0].partition(".")[0]
                for each in install_shard(system, key, folder)
            }
            assert kinds == {"deployment", "poddisruptionbudget", "networkpolicy", "service"}
            stack.callback(system.kubectl, "delete", "-k", folder / key)
            stack.callback(system.delete, LEASE, lease_of(key))
        running = {key: Shard(system, key) for key in (DEFAULT, BLUE, GREEN)}
        for shard in running.values():
            cluster.clock = Clock(shard, folder / "clock")
            stack.enter_context(shard).wait_line("Leading")
        yield running
        assert not [line for each in running.values() for line in each.log if "traceback" in line]


def turns(space, shards):
    """The shards in the order in which they wrote. Two at work together would alternate."""
    return [key for key, _ in groupby(key for key, *_ in writes(space, shards))]


def written(space, shards, resource):
    return [(key, code) for key, each, _, code in writes(space, shards) if each == resource]


def test_shards_split_a_fleet(space, shards):
    def held():
        return Counter({key: shard.metric("kudo_instances") for key, shard in shards.items()})

    before = held()
    fleet = {f"db-{index}": key for index, key in enumerate([BLUE, GREEN, BLUE, DEFAULT] * 5)}
    space.apply(operator_version({"map": config_map()}))
    for name, key in fleet.items():
        space.apply(labelled(instance(name), key) if key else instance(name))
    for name in fleet:
        space.wait_ready(name)

    eventually(lambda: len(written(space, shards, "instances/status")) >= 20, "the audit log")
    made = writes(space, shards)
    for resource in ("configmaps", "instances/status"):
        by = [(name, key) for key, each, name, _ in made if each == resource]
        assert sorted(by) == sorted(fleet.items())
    assert written(space, shards, "instances") == [(DEFAULT, 200)] * 15
    eventually(lambda: held() - before == {BLUE: 10, GREEN: 5, DEFAULT: 5}, "each to hold its own")


def test_a_plan_goes_there_and_back_while_its_job_runs(space, shards):
    space.apply(MIGRATION, labelled(instance(), BLUE))
    space.wait_message("Job job")
    move(space, GREEN)
    move(space, BLUE)
    for key in (GREEN, DEFAULT, BLUE, GREEN, BLUE) * 3:  # Faster than the shards can follow.
        relabel(space, key)
    move(space, DEFAULT)
    space.steer("job", READY)

    assert [run.status for run in space.wait_ready().runs] == [State.COMPLETE]
    assert written(space, shards, "jobs") == written(space, shards, "deployments") == [(BLUE, 201)]
    assert written(space, shards, "configmaps") == [(DEFAULT, 201)]
    assert space.get("Deployment", "app")["metadata"]["generation"] == 1
    space.wait_event("ShardChanged", 'Moved from shard "blue" to shard "green"')
    # Each turn but the last ends by handing the Instance over.
    made = [list(turn) for _, turn in groupby(writes(space, shards), key=lambda each: each[0])]
    assert {turn[-1][1] for turn in made[:-1]} == {"instances"}


def test_a_stream_moves_with_its_instance(space, shards):
    up = {"db-0": "up"}
    scripts.script(space, {"stdout": "up", "every": "100ms"})
    space.apply(probed(STREAM, expecting=[up]), labelled(instance(), BLUE))
    wait_results(space, up)
    move(space, GREEN)
    scripts.wait_calls(space, 2)
    eventually(lambda: scripts.running(space) == 1, "the old shard to close its stream")
    assert [shards[key].metric("kudo_probe_pods") for key in (BLUE, GREEN)] == [0, 1]
    space.delete()
    space.wait_gone()


def test_a_command_is_heard_out_before_the_move(space, shards, tmp_path):
    space.apply(BACKUP, labelled(instance(), BLUE))
    space.wait_ready()
    with processes.running_in(tmp_path, space.name):
        space.apply(plan_run("backup"))
        eventually((tmp_path / "log").exists, "the command to start")
        relabel(space, GREEN)
        space.apply(plan_run("deploy", "next"))
        space.wait_plan_run("next", lambda run: True)  # So it has been reconciled since.
        assert holder_of(space.get("Instance")) == BLUE
        (tmp_path / "go").touch()
        wait_held(space, GREEN)
    space.steer("job", READY)

    assert [space.wait_plan_run(name).status for name in ("run", "next")] == [State.COMPLETE] * 2
    status = space.wait_ready()
    assert [run.plan_run for run in status.runs] == ["next", "run", ""]
    assert (status.outputs, (tmp_path / "log").read_text()) == ({"said": "answer"}, "ran\n")
    assert written(space, shards, "pods/exec") == [(BLUE, 101)]
    assert len(written(space, shards, "jobs")) == 1
    assert turns(space, shards) == [DEFAULT, BLUE, GREEN]


def test_a_command_that_polls_does_not_hold_up_the_move(space, shards, tmp_path):
    script = "echo ran >> log; ls"
    ask = exec_task("ask", "sh", "-c", script, selector={"app": "app"}, until="'go' in result")
    plans = {"deploy": plan("app"), "backup": plan("ask")}
    space.apply(operator_version(TEMPLATES, plans, tasks=[ask]), labelled(instance(), BLUE))
    space.wait_ready()
    with processes.running_in(tmp_path, space.name):
        space.apply(plan_run("backup"))
        eventually((tmp_path / "log").exists, "the command to start")
        move(space, GREEN)
        (tmp_path / "go").touch()
        assert space.wait_plan_run("run").status is State.COMPLETE
    assert turns(space, shards) == [DEFAULT, BLUE, GREEN]


def test_a_deletion_goes_on_in_the_new_shard(space, shards):
    plans = {"deploy": plan("app"), "cleanup": plan("job", "after")}
    space.apply(operator_version(TEMPLATES, plans), instance())
    space.wait_ready()
    space.delete()
    space.wait_message("Job job")
    move(space, GREEN)
    space.steer("job", READY)
    space.wait_gone()
    made = [(key, each) for key, each, _, code in writes(space, shards) if code == 201]
    assert [each for each in made if each[1] in ("jobs", "configmaps")] == [
        (DEFAULT, "jobs"),
        (GREEN, "configmaps"),
    ]
    assert turns(space, shards) == [DEFAULT, GREEN]


def test_an_applied_plan_run_stays_through_a_move_and_goes_with_its_instance(space, shards):
    space.apply(operator_version(), labelled(instance(), BLUE), plan_run("deploy"))
    space.wait_plan_run()
    move(space, GREEN)
    space.wait_ready()
    assert "ownerReferences" not in space.get("PlanRun", "run")["metadata"]
    space.delete()
    space.wait_gone("PlanRun", "run")


def test_a_schedule_that_is_due_during_a_move_fires_once(space, shards, clock):
    body = labelled(instance(), BLUE)
    cron = f"0 {(clock.now().hour + 12) % 24} * * *"
    body["spec"]["schedules"] = [{"name": "daily", "plan": "deploy", "cron": cron}]
    space.apply(operator_version({"map": config_map()}), body)
    status = space.wait_ready()
    for key in (GREEN, DEFAULT, BLUE):
        clock.advance_to(parse_time(status.schedules[0].next_at))
        move(space, key)
        status = space.wait_status(lambda got, last=status.run.uid: got.run.uid != last)
        space.wait_plan_run(status.run.plan_run)
    assert [run.status for run in space.wait_ready().runs] == [State.COMPLETE] * 4
    assert [code for _, code in written(space, shards, "planruns")].count(201) == 3


def test_no_shard_sweeps_away_a_snapshot_that_another_needs(space, shards, clock):
    space.apply(operator_version(), labelled(instance(), BLUE))
    space.wait_ready()
    [needed] = space.names("ControllerRevision")
    space.apply(operator_version(version="2"), labelled(instance("brief", "2"), GREEN))
    space.wait_ready("brief")
    [spare] = space.names("ControllerRevision") - {needed}
    for kind, name in (
        ("OperatorVersion", "app-1"),
        ("OperatorVersion", "app-2"),
        ("Instance", "brief"),
    ):
        space.delete(kind, name)
    with clock.racing(minutes=11):
        space.wait_gone("ControllerRevision", spare)
        lists = Counter(space.cluster.requests())["list instances"]
        eventually(
            lambda: Counter(space.cluster.requests())["list instances"] > lists + 3, "more sweeps"
        )
    assert space.names("ControllerRevision") == {needed}


def test_a_shard_that_nobody_runs(space, shards):
    space.apply(
        operator_version({"map": config_map(value="{{ params.size }}")}, None, [{"name": "size"}])
    )
    space.apply(labelled(instance(size="1"), "bleu"))
    ready = space.wait_message("Start `kudo controller --shard bleu`").condition("Ready")
    assert (ready.status, ready.reason, space.get("ConfigMap")) == (
        "False",
        "ShardNotRunning",
        None,
    )
    relabel(space, BLUE)
    space.wait_ready()

    relabel(space, "Green")
    space.wait_event("ShardNotRunning", 'It stays with shard "blue"')
    space.patch("Instance", "db", {"spec": {"parameters": {"size": "2"}}})
    space.wait_value("2")
    assert written(space, shards, "configmaps") == [(BLUE, 201), (BLUE, 200)]


@pytest.mark.parametrize("holder", ["retired", "Not_A_Key", ""])
def test_an_instance_is_fetched_from_a_shard_that_is_gone_for_good(space, system, shards, holder):
    restored = instance()
    restored["metadata"]["labels"] = {well_known.SHARD_HOLDER: holder}
    space.apply(operator_version(), restored)
    space.wait_ready()
    assert well_known.SHARD_HOLDER not in space.get("Instance")["metadata"].get("labels", {})
    system.wait_gone(LEASE, lease_of("retired"))


def test_an_instance_restored_without_its_shard_says_so(space, system, shards):
    restored = instance()
    restored["metadata"]["labels"] = {well_known.SHARD_HOLDER: "red", well_known.SHARD_KEY: "red"}
    space.apply(operator_version(), restored)
    space.wait_message("Start `kudo controller --shard red`")
    system.wait_gone(LEASE, lease_of("red"))
    relabel(space, BLUE)
    space.wait_ready()


def test_children_and_typed_objects_take_the_key(space, system, shards):
    task = {
        "name": "dep",
        "kind": "KudoOperator",
        "spec": {"package": "app", "operatorVersion": "c"},
    }
    templates, size = {"map": config_map(value="{{ params.size }}")}, [{"name": "size"}]
    plans = {"deploy": plan("dep", "map")}
    system.apply(
        operator_version(version="c"),
        version_for("Depot", templates=templates, plans=plans, parameters=size, tasks=[task]),
    )
    wait_verdict(system, "depot-1")
    apply(space, labelled(typed("Depot", size="1"), BLUE))
    wait_ready(space, "Depot")
    assert [holder_of(each) for each in space.list("Instance")] == [BLUE, BLUE]

    relabel(space, GREEN, kind=path_of("Depot"))
    wait_held(space, GREEN)
    space.patch(path_of("Depot"), "db", {"spec": {"size": "2"}})
    assert not wait_ready(space, "Depot")["status"]["run"].get("reason")
    wait_held(space, GREEN, "db-app")
    assert written(space, shards, "configmaps") == [(BLUE, 201), (GREEN, 200)]
    assert {key for key, _ in written(space, shards, "depots/status")} == {DEFAULT}
    space.delete(path_of("Depot"))
    space.wait_gone(path_of("Depot"))
    assert space.get("Instance") is None
    system.delete("OperatorVersion", "depot-1")
    system.delete("OperatorVersion", "app-c")


def test_a_frozen_shard_loses_what_is_moved_and_keeps_the_rest(cluster, space, shards, tmp_path):
    blue, asking, late = shards[BLUE], cluster.space(), cluster.space()
    space.apply(MIGRATION, labelled(instance(), BLUE))
    asking.apply(BACKUP, labelled(instance(), BLUE))
    space.wait_message("0 of 1 pods succeeded")
    asking.wait_ready()
    with processes.running_in(tmp_path, asking.name):
        asking.apply(plan_run("backup"))
        eventually((tmp_path / "log").exists, "the command to start")
        blue.process.send_signal(signal.SIGSTOP)
        try:
            (tmp_path / "go").touch()  # It will hear of these ends before it hears of the moves.
            space.steer("job", READY)
            space.wait_for("Job", "job", lambda job: job["status"].get("succeeded"))
            relabel(space, GREEN)
            relabel(asking, GREEN)
            assert len(space.wait_ready().runs) == 1
            asking.wait_reason("OutcomeUnknown")
            shards[GREEN].wait_line(f'to shard \\"green\\"", "instance": "{space.name}/db"')
            assert shards[GREEN].metric("kudo_shard_up", shard=BLUE) == 0
            late.apply(operator_version(), labelled(instance(), BLUE))
            late.wait_message('Waiting for shard "blue"')
        finally:
            blue.process.send_signal(signal.SIGCONT)
        late.wait_ready()
    eventually(lambda: shards[GREEN].metric("kudo_shard_up", shard=BLUE) == 1, "blue to be seen")
    assert written(space, shards, "jobs") == [(BLUE, 201)]
    assert eventually(lambda: written(asking, shards, "pods/exec"), "the log") == [(BLUE, 101)]
    assert ((tmp_path / "log").read_text(), written(asking, shards, "jobs")) == ("ran\n", [])
    assert turns(space, shards) == turns(asking, shards) == [DEFAULT, BLUE, GREEN]


def test_a_task_runs_and_cancels_a_plan_on_another_shard(space, shards):
    call = {"name": "call", "kind": "RunPlan", "spec": {"instance": "store", "plan": "{{ item }}"}}
    calls = {"name": "calls", "tasks": ["call"], "forEach": ["deploy", "stay"]}
    plans = {"deploy": plan("done"), "stay": plan("never"), "call": plan(calls)}
    space.apply(operator_version({}, plans, tasks=[call]))
    space.apply(labelled(instance(), BLUE), labelled(instance("store"), GREEN))
    space.wait_ready("store")
    space.apply(plan_run("call"))

    staying = space.wait_status(lambda got: got.run.plan == "stay", "store").run.plan_run
    move(space, DEFAULT)
    assert space.wait_plan_run(staying, lambda run: not run.spec.cancel).status == "IN_PROGRESS"
    space.patch("PlanRun", "run", {"spec": {"cancel": True}})
    assert space.wait_plan_run(staying).reason == "Cancelled"
    assert len(space.names("PlanRun")) == 3


def test_with_the_default_stopped_shards_serve_and_one_run_by_hand_refuses(cluster, space, shards):
    """Last, since the default stays down."""
    shards[DEFAULT].process.terminate()
    shards[DEFAULT].wait()
    space.apply(operator_version({"map": config_map()}), labelled(instance(), GREEN))
    space.wait_ready()
    assert turns(space, shards) == [GREEN]

    by_hand = Controller(cluster.kubeconfig)
    by_hand.start(until="still leads")
    assert by_hand.wait() == 255
    assert "deployment/kudo-controller-blue" in by_hand.log[-1]
