"""`finally`, and lists in `onFailure`."""

from dataclasses import replace

import pytest

from kudo_py.api.runs import Cause, Failure
from kudo_py.engine.base.limits import MAX_HISTORY
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.scheduling import plan_runs
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.tasks.registry import check_task
from tests.support.manifests import plan
from tests.unit.engine import scenario

TARGET = [{"name": "target", "secret": True}]
THEN_SETTLE = {"finally": "settle"}
THEN_THAW = {"finally": "thaw"}
PLANS = {
    "switchover": plan("done", inputs=TARGET, onFailure=["notify", "repair"], **THEN_SETTLE),
    "settle": plan("done", inputs=[{"name": "target"}]),
    "update": plan("done", onFailure=["notify", "rollback"], **THEN_SETTLE),
    "failover": plan("done", concurrency="preempt"),
    "backup": plan("done", concurrency="shared"),
    "snapshot": plan("done", concurrency="shared", **THEN_THAW),
    "compact": plan("done", **THEN_THAW),
    "thaw": plan("done", concurrency="shared"),
}
SETTLE = ("settle", Cause.FINALLY)


def switching():
    return (
        scenario.installed(**PLANS).create_plan_run("switchover", inputs={"target": "b"}).decide()
    )


def updating():
    return scenario.installed(**PLANS).edit(size=2).decide().change_objects()


def test_finally_follows_a_success_with_its_inputs_and_no_failure():
    state = switching().create_plan_run("notify").complete().decide()
    assert (state.running, state.run.failure) == (SETTLE, None)
    assert (state.run.inputs, state.run.secret_inputs) == ({"target": "b"}, ("target",))
    assert state.complete().drain() == [("notify", Cause.REQUEST)]


def test_finally_follows_a_cancellation_once_its_jobs_have_stopped():
    state = switching().cancel().decide(still_running=["Job x"])
    assert state.plans == ["switchover"]
    assert state.decide().run.failure.reason == "Cancelled"
    assert state.drain() == [SETTLE]


def test_each_on_failure_plan_runs_in_order_though_one_fails_and_finally_comes_last():
    state = switching().end_step((0, 0), Failed("Broken", "It broke.")).fail()
    assert state.running == ("notify", Cause.FAILURE)
    state = state.fail()
    assert state.run.failure == Failure(step="done", reason="Broken", message="It broke.")
    assert state.drain() == [("repair", Cause.FAILURE), SETTLE]


def test_a_finally_that_fails_or_is_cancelled_is_not_run_again():
    state = switching().complete().decide()
    assert state.fail().drain() == state.cancel().drain() == []


def readiness(state):
    return state.with_health(healthy=True).status.condition("Ready").reason


@pytest.mark.parametrize("end", ["fail", "cancel"])
def test_an_unfinished_finally_keeps_the_instance_unready_until_its_plan_completes(end):
    state = getattr(switching().complete().decide(), end)().decide().with_health(healthy=True)
    assert state.status.condition("Stalled").reason == "FinallyFailed"
    state = replace(state, plan_runs=())  # Or it would start again once it has left the history.
    for index in range(MAX_HISTORY + 2):
        state = state.request("backup", uid=str(index)).decide().complete("backup")
    state = state.create_plan_run("settle").decide().fail().with_health(healthy=True)
    assert readiness(state) == "FinallyFailed"
    assert readiness(state.create_plan_run("settle").decide().complete()) == "ResourcesReady"


def test_a_failed_finally_outlasts_an_upgrade_unless_that_drops_its_plan():
    state = switching().complete().decide().fail().with_health(healthy=True).upgrade()
    assert readiness(state.decide().complete()) == "FinallyFailed"
    without = replace(state, versions=state.versions | {"app-2": scenario.new().versions["app-2"]})
    assert readiness(without.decide().complete()) == "ResourcesReady"


def test_a_finally_that_starts_again_or_was_only_requested_leaves_the_instance_ready():
    preempted = switching().complete().decide().create_plan_run("failover").decide()
    requested = scenario.installed(**PLANS).create_plan_run("settle").decide().fail()
    assert readiness(preempted) == readiness(requested) == "ResourcesReady"


def test_a_run_that_could_not_start_has_no_finally():
    state = scenario.installed(**PLANS).create_plan_run("switchover", inputs={"typo": 1}).decide()
    assert (state.reasons, state.drain()) == (["InvalidInput"], [])


def test_the_finally_of_a_preempted_run_waits_for_the_preempting_one():
    state = switching().create_plan_run("failover").decide().decide()
    assert state.drain() == [("failover", Cause.REQUEST), SETTLE]


def test_a_preempted_follow_up_starts_again():
    state = updating().fail().complete().decide()
    assert state.running == ("rollback", Cause.ROLLBACK)
    assert state.create_plan_run("failover").drain() == [
        ("failover", Cause.REQUEST),
        ("rollback", Cause.ROLLBACK),
        SETTLE,
    ]


def test_a_newer_spec_drops_the_on_failure_plans_but_not_finally():
    ran = updating().fail().edit(size=3).drain()
    assert ran == [SETTLE, ("update", Cause.UPDATE), SETTLE]


def test_the_instance_is_stalled_only_once_every_follow_up_has_ended():
    state, stalled = updating().fail(), []
    while state.running:
        state = state.complete()
        stalled.append(bool(state.with_health(healthy=True).status.condition("Stalled")))
        state = state.decide()
    assert stalled == [False, False, True]


def test_a_run_stays_in_the_history_until_its_finally_has_ended():
    state = switching().create_plan_run("failover").decide()
    for index in range(MAX_HISTORY + 2):
        state = state.request("backup", uid=str(index)).decide().complete("backup")
    assert state.complete().drain() == [SETTLE]


@pytest.mark.parametrize("name", ["snapshot", "compact"])
def test_a_plan_runs_again_only_once_its_shared_finally_has_ended(name):
    state = scenario.installed(**PLANS).create_plan_run(name).create_plan_run(name).decide()
    state = state.complete(name).decide().decide()
    assert state.plans == ["thaw"]
    assert [*plan_runs.runs_ahead(state.status, state.plan_runs).values()] == [
        'run 3 of plan "thaw"'
    ]
    assert state.complete("thaw").decide().plans == [name]


def test_a_plan_also_waits_for_a_finally_that_has_yet_to_start():
    state = scenario.installed(**PLANS).create_plan_run("thaw").decide()
    state = state.create_plan_run("snapshot").create_plan_run("snapshot").decide()
    assert state.complete("snapshot").decide().plans == ["thaw"]


def test_an_exclusive_on_failure_plan_that_must_wait_stops_no_backup():
    plans = PLANS | {"backup": plan("done", concurrency="shared", onFailure="notify")}
    state = scenario.installed(**plans).edit(size=2).decide().create_plan_run("backup").decide()
    state = state.fail("backup").create_plan_run("backup").decide()
    assert state.plans == ["update", "backup"]


def test_no_finally_runs_once_the_instance_is_deleted():
    assert switching().delete().drain() == [("cleanup", Cause.DELETION)]


@pytest.mark.parametrize(
    ("name", "fields", "problem"),
    [
        ("update", {"concurrency": "shared"}, "runs when the spec changes, so it cannot be"),
        ("resize", {"concurrency": "preempt"}, "runs when the spec changes, so it cannot be"),
        ("cleanup", THEN_SETTLE, "no plan runs after it"),
        ("repair", {"finally": "setle"}, 'Did you mean "settle"'),
        ("repair", {"finally": "repair"}, "names the plan itself"),
        ("repair", {"finally": "switchover"}, "whose own `finally` would not run"),
        ("repair", {"finally": "strict"}, 'would lack its input "to"'),
        ("repair", {"onFailure": ["notify", "notfy"]}, 'Did you mean "notify"'),
        ("repair", {"onFailure": ["notify", "notify"]}, 'lists "notify" twice'),
        ("repair", {"onFailure": {"plan": "notify"}}, "or a list of names"),
        ("repair", {"onFailure": ["notify", ["backup"]]}, "or a list of names"),
        ("repair", {"onFailure": "rollback", "concurrency": "shared"}, "nothing to roll back"),
        ("repair", {"concurrency": "shared", **THEN_SETTLE}, 'Give "settle" `concurrency: shared`'),
        ("repair", {"concurrency": "shared", "onFailure": "notify", **THEN_THAW}, 'Give "notify"'),
    ],
)
def test_a_mistake_is_named(name, fields, problem):
    strict = plan("done", inputs=[{"name": "to", "required": True}])
    state = scenario.new(**PLANS | {"strict": strict, name: plan("done", **fields)})
    [fault] = plan_faults(state.parsed_version, name, check_task)
    assert problem in fault.message
    assert fault.path[-1] in fields
