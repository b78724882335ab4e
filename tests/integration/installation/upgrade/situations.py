"""Situations in which an upgrade of the controller can find an Instance.

Each is a generator. The earlier release serves it up to its `yield`, and today's from there on.
"""

from datetime import UTC, datetime, timedelta

from kudo_py.api.progress import State
from kudo_py.engine.base import times
from tests.support.manifests import (
    FAIL,
    HOLD,
    POD_STATE,
    READY,
    claim,
    config_map,
    dummy,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
    workload,
)
from tests.support.scripts import count, script, wait_calls

COMPLETE, FAILED = State.COMPLETE, State.FATAL_ERROR
_SECRET = """
    apiVersion: v1
    kind: Secret
    metadata: {name: db}
    stringData: {password: "{{ params.password }}"}
    """


def idle(space, password=(("default", "secret"),)):
    mounts = "volumes: [{name: a, configMap: {name: db}}, {name: b, secret: {secretName: db}}]"
    templates = {"login": _SECRET, "claim": claim(), "server": _server(pod_spec=mounts)}
    _install(
        space,
        {"deploy": plan(["login", "claim", "config", "server"], "migrate"), "backup": plan("dump")},
        templates | {"migrate": workload("Job", "migrate"), "dump": workload("Job", "dump")},
        parameters=[{"name": "password", **dict(password)}],
        outputs=[{"name": "host", "value": "{{ name }}"}],
        recovery={"plan": "backup"},
    )
    space.apply(plan_run("backup"))
    space.wait_plan_run()
    space.wait_ready()
    login = space.get("Secret")["data"]
    yield
    space.apply(instance(size=2))
    assert _runs(space.wait_ready()) == [
        ("deploy", COMPLETE),
        ("backup", COMPLETE),
        ("deploy", COMPLETE),
    ]
    assert space.get("Secret")["data"] == login


def idle_with_a_generated_password(space):
    yield from idle(space, {"generate": True})


def first_install(space):
    templates = {
        "migrate": workload("Job", "migrate"),
        "server": workload("Deployment", state=HOLD),
    }
    space.apply(_version({"deploy": plan("migrate", "server", "config")}, templates), instance())
    space.wait_message("Deployment db")
    yield
    space.steer("db", READY)
    assert _runs(space.wait_ready()) == [("deploy", COMPLETE)]
    assert space.value() == "1"


def rollout(space):
    plans = {"deploy": plan("server", "say", "second", "config")}
    second = workload("Deployment", "second", _by_size(READY, HOLD))
    _install(space, plans, {"second": second}, tasks=[exec_task("say", "say", pod="db-0")])
    space.apply(instance(size=2))
    space.wait_message("Deployment second")
    yield
    assert space.value() == "1"
    space.steer("second", READY)
    assert _runs(space.wait_ready()) == [("deploy", COMPLETE)] * 2
    assert (space.value(), count(space, command="say")) == ("2", 2)


def item_in_a_wait(space):
    _visit_members(space, opened="a")
    space.wait_message("gate-b")
    yield
    _open_gates(space, "bc")
    assert space.wait_plan_run().status is COMPLETE
    assert _visits(space) == [1, 1, 1]


def item_in_an_idempotent_command(space):
    script(space, {"command": "visit b", "hang": True})
    _visit_members(space, opened="abc", idempotent=True)
    wait_calls(space, command="visit b")
    yield
    script(space)
    assert space.wait_plan_run().status is COMPLETE
    assert _visits(space) == [1, 2, 1]


def item_in_a_command(space):
    script(space, {"command": "visit b", "hang": True})
    _visit_members(space, opened="abc")
    wait_calls(space, command="visit b")
    yield
    assert space.wait_plan_run().reason == "OutcomeUnknown"
    assert _visits(space) == [1, 1, 0]


def approval_after_a_change(space):
    _queue_behind_a_gate(space, "say")
    yield
    _approve(space)
    assert space.wait_plan_run("third").status is COMPLETE
    assert [name for name, _ in _runs(space.wait_ready())] == ["deploy", "restore", "say", "say"]
    assert {state for _, state in _runs(space.status())} == {COMPLETE}
    assert count(space, command="say") == 4


def approval_before_any_change(space):
    """The earlier release did not record that it had changed nothing, so it keeps its place."""
    _queue_behind_a_gate(space)
    yield
    assert count(space, command="say") == 0
    _approve(space)
    assert space.wait_plan_run("third").status is COMPLETE
    assert space.wait_plan_run("first").status is COMPLETE
    assert count(space, command="say") == 3


def requested_in_the_spec(space):
    _install(space, {"backup": plan("held")})
    space.apply(instance(request={"planName": "backup", "uid": "once"}))
    space.wait_message("Job held")
    yield
    space.steer("held", READY)
    assert _runs(space.wait_ready()) == [("deploy", COMPLETE), ("backup", COMPLETE)]


def on_failure_under_way(space):
    _fail_an_update(space, "collect")
    space.wait_message("Job held")
    yield
    space.steer("held", READY)
    space.wait_stalled()
    assert _runs(space.status())[1:] == [("deploy", FAILED), ("collect", COMPLETE)]


def on_failure_ended(space):
    _fail_an_update(space, "collect")
    space.steer("held", READY)
    space.wait_stalled()
    yield
    space.apply(instance(size=3))
    assert _runs(space.wait_ready())[1:] == [
        ("deploy", FAILED),
        ("collect", COMPLETE),
        ("deploy", COMPLETE),
    ]


def on_failure_of_a_request_under_way(space):
    plans = {"backup": plan("fail", onFailure="collect"), "collect": plan("held")}
    _install(space, plans, tasks=[dummy("fail", wantErr=True, fatal=True)])
    space.apply(plan_run("backup"), plan_run("deploy", "second"))
    space.wait_message("Job held")
    yield
    space.steer("held", READY)
    space.wait_plan_run("second")
    assert _runs(space.wait_ready())[1:] == [
        ("backup", FAILED),
        ("collect", COMPLETE),
        ("deploy", COMPLETE),
    ]


def rollback_under_way(space):
    _roll_back(space)
    yield
    space.steer("second", READY)
    assert space.wait_stalled().reason == "RolledBack"
    assert _runs(space.status())[1:] == [("deploy", FAILED), ("rollback", COMPLETE)]
    assert space.value() == "1"


def rollback_ended(space):
    _roll_back(space)
    space.steer("second", READY)
    space.wait_stalled()
    yield
    assert space.value() == "1"
    space.apply(instance(size=3))
    assert _runs(space.wait_ready())[2:] == [("rollback", COMPLETE), ("deploy", COMPLETE)]


def recovery_under_way(space):
    """The run that is under way counts towards the limit, and counts once."""
    _fall_ill(space, limit=2)
    yield
    space.steer("held", READY)
    space.wait_status(lambda got: len(got.runs) == 3)
    space.steer("held", READY)
    assert space.wait_stalled().reason == "RecoveryExhausted"
    assert _runs(space.status())[1:] == [("mend", COMPLETE)] * 2


def recovery_exhausted(space):
    _fall_ill(space, limit=1)
    space.steer("held", READY)
    space.wait_stalled()
    yield
    space.delete("Pod", "db-0")
    status = space.wait_status(lambda got: got.condition("Ready").status == "True")
    assert _runs(status)[1:] == [("mend", COMPLETE)]
    assert not status.recovery.exhausted


def scheduled(space):
    now = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=1)
    nightly = {"name": "nightly", "plan": "backup", "cron": f"{now.minute} {now.hour} * * *"}
    _install(space, {"backup": plan("done")})
    space.patch("Instance", "db", {"spec": {"schedules": [nightly]}})
    [entry] = space.wait_status(lambda got: got.schedules).schedules
    due = entry.replace(next_at=times.format_time(now)).to_json()
    with space.cluster.controller.down():  # So that it need not wait for a minute to pass.
        space.patch("Instance", "db", {"status": {"schedules": [due]}}, "status")
    [entry] = space.wait_status(lambda got: got.schedules[0].last_plan_run).schedules
    space.wait_plan_run(entry.last_plan_run)
    space.wait_ready()
    yield
    assert space.status().schedules[0].next_at == entry.next_at
    space.cluster.clock.advance_to(times.parse_time(entry.next_at))
    status = space.wait_status(lambda got: len(got.runs) == 3 and not got.active_run)
    assert _runs(status)[1:] == [("backup", COMPLETE)] * 2


def suspended_in_mid_run(space):
    _install(space, {"backup": plan("held", "say", timeout="1h")}, tasks=[_SAY])
    space.apply(plan_run("backup"))
    space.wait_message("Job held")
    _suspend(space, True)
    space.steer("held", READY)
    space.wait_for("Job", "held", lambda got: got["status"].get("completionTime"))
    yield
    assert count(space) == 0
    _suspend(space, False)
    assert space.wait_plan_run().status is COMPLETE
    assert count(space, command="say") == 1


def suspended_with_a_new_spec(space):
    _install(space)
    _suspend(space, True)
    space.apply(instance(size=2))
    space.wait_status(lambda got: True)
    yield
    assert space.value() == "1"
    _suspend(space, False)
    space.wait_ready()
    assert space.value() == "2"


def cleanup_under_way(space):
    _install(space, {"cleanup": plan("held", "say")}, tasks=[_SAY])
    space.delete()
    space.wait_message("Job held")
    yield
    space.steer("held", READY)
    space.wait_gone()
    assert count(space, command="say") == 1


AT_REST = (
    scheduled,
    idle,
    idle_with_a_generated_password,
    on_failure_ended,
    rollback_ended,
    recovery_exhausted,
    suspended_with_a_new_spec,
)
IN_MID_RUN = (
    first_install,
    rollout,
    item_in_a_wait,
    item_in_an_idempotent_command,
    item_in_a_command,
    approval_after_a_change,
    approval_before_any_change,
    requested_in_the_spec,
    on_failure_under_way,
    on_failure_of_a_request_under_way,
    rollback_under_way,
    recovery_under_way,
    suspended_in_mid_run,
    cleanup_under_way,
)

_SAY = exec_task("say", "say", pod="db-0")


def _version(plans, templates=(), parameters=(), **fields):
    usual = {
        "server": _server(),
        "config": config_map(value="{{ params.size }}"),
        "held": workload("Job", "held", HOLD),
    }
    parameters = [{"name": "size", "default": "1"}, *parameters]
    plans = {"deploy": plan("server", "config"), **dict(plans)}
    return operator_version(usual | dict(templates), plans, parameters, **fields)


def _install(space, plans=(), templates=(), **fields):
    space.apply(_version(plans, templates, **fields), instance())
    space.wait_ready()


def _server(**fields):
    return workload("StatefulSet", **fields)


def _by_size(*states):
    """The state of a pod for each size from 1."""
    return f"{{{{ {list(states)}[params.size | int - 1] }}}}"


def _runs(status):
    return [(run.plan, run.status) for run in reversed(status.runs)]


def _suspend(space, value):
    space.patch("Instance", "db", {"spec": {"suspend": value}})
    space.wait_status(lambda got: bool(got.condition("Suspended")) == value)


def _visit_members(space, opened, **command):
    gate = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gate-{{ item }}"}
    tasks = [
        exec_task("visit", "visit", "{{ item }}", pod="db-0", **command),
        {"name": "wait", "kind": "Wait", "spec": gate},
    ]
    each = step(["visit", "wait"], forEach=list("abc"), sequential=True)
    _install(space, {"tour": plan(each)}, tasks=tasks)
    _open_gates(space, opened)
    space.apply(plan_run("tour"))


def _open_gates(space, items):
    space.apply(*(config_map(f"gate-{item}") for item in items))


def _visits(space):
    return [count(space, command=f"visit {item}") for item in "abc"]


def _queue_behind_a_gate(space, *earlier_steps):
    gate = step("say", approval=True) | {"name": "gate"}
    _install(space, {"restore": plan(*earlier_steps, gate), "say": plan("say")}, tasks=[_SAY])
    space.apply(plan_run("restore", "first"))
    space.wait_message("pproval")
    for name in ("second", "third"):
        space.apply(plan_run("say", name))
        space.wait_reason("Queued", name)


def _approve(space):
    spec = {"approved": ["gate"], "instanceUID": space.get("Instance")["metadata"]["uid"]}
    space.patch("PlanRun", "first", {"spec": spec})


def _fail_an_update(space, on_failure, *earlier_steps, **templates):
    plans = {
        "deploy": plan("config", *earlier_steps, "migrate", onFailure=on_failure),
        "collect": plan("held"),
    }
    migrate = workload("Job", "migrate", _by_size(READY, FAIL, READY), spec="backoffLimit: 0")
    space.apply(_version(plans, templates | {"migrate": migrate}), instance())
    if earlier_steps:
        space.steer("second", READY)
    space.wait_ready()
    space.apply(instance(size=2))


def _roll_back(space):
    """Until the rollback waits for a pod of the earlier revision."""
    second = workload(
        "Deployment", "second", _by_size(HOLD, READY, READY), spec="strategy: {type: Recreate}"
    )
    _fail_an_update(space, "rollback", "second", second=second)
    space.wait_status(lambda got: got.run.plan == "rollback")
    space.wait_message("Deployment second")


def _fall_ill(space, limit):
    _install(
        space, {"mend": plan("held")}, recovery={"plan": "mend", "after": "1s", "limit": limit}
    )
    space.annotate("Pod", "db-0", POD_STATE, FAIL)
    space.wait_message("Job held")
