"""Runs that go on beside others, preempt them, or let them pass."""

import pytest

from kudo_py.api.runs import Cause
from kudo_py.engine.base.limits import MAX_CONCURRENT_RUNS, MAX_HISTORY
from kudo_py.engine.runs import leftover_work
from kudo_py.engine.scheduling import plan_runs
from tests.support.manifests import plan, step
from tests.unit.engine import scenario

GATE = step("done", approval=True)
PLANS = {
    "backup": plan("done", concurrency="shared"),
    "verify": plan("done", concurrency="shared"),
    "failover": plan("done", concurrency="preempt"),
    "fence": plan("done", concurrency="preempt"),
    "restore": plan(GATE, timeout="1h", onFailure="notify"),
    "upgrade": plan(GATE),
}


def installed(**plans):
    return scenario.installed(**PLANS | plans)


def started(state, *plans):
    for name in plans:
        state = state.create_plan_run(name).decide()
    return state


def updating():
    return installed().edit(size=2).decide().change_objects()


def test_a_shared_run_neither_waits_nor_holds_up():
    assert started(updating(), "backup", "verify").plans == ["update", "backup", "verify"]
    assert started(installed(), "backup").edit(size=2).decide().plans == ["update", "backup"]


def test_a_shared_plan_has_one_run_at_a_time():
    both = started(installed(), "backup", "backup")
    assert [run.plan_run for run in both.status.active_runs] == ["run-1"]
    assert both.complete("backup").decide().run_of("backup").plan_run == "run-2"


def test_a_shared_run_uses_the_installed_spec_while_a_change_is_under_way():
    state = started(updating(), "backup")
    assert state.run_of("backup").revision.parameters["size"] == 1
    state = state.complete().decide()
    assert state.target_of(state.run_of("backup")).revision.parameters["size"] == 1


def test_a_shared_run_does_not_make_the_spec_count_as_half_applied():
    state = started(installed().edit(size=2).decide(), "backup").change_objects("backup")
    assert state.status.attempted.unsettled == ()


def test_a_long_shared_run_is_still_in_the_history_when_it_has_ended():
    state = started(installed(), "backup")
    for _ in range(MAX_HISTORY + 2):
        state = state.request("notify", uid=str(state.run.number)).decide().complete()
    state = state.cancel("backup").request("notify", uid="last").decide()
    assert state.run_of("backup").reason == "Cancelled"


def test_the_number_of_shared_runs_is_bounded():
    names = [f"shared-{index}" for index in range(MAX_CONCURRENT_RUNS + 1)]
    state = started(installed(**dict.fromkeys(names, PLANS["backup"])), *names)
    assert state.plans == names[:-1]
    assert state.complete(names[0]).decide().plans == names[1:]


@pytest.mark.parametrize("name", ["backup", "failover"])
def test_nothing_goes_before_or_beside_the_install(name):
    assert started(scenario.new(**PLANS), name).decide().plans == ["deploy"]


def test_a_preempted_lifecycle_run_starts_again():
    state = started(updating(), "failover")
    assert (state.plans, state.reasons) == (["failover"], ["Preempted"])
    assert not state.with_health(healthy=True).status.condition("Stalled")
    assert state.complete().drain() == [("update", Cause.UPDATE)]


def test_a_preempted_request_fails_without_its_on_failure_plan():
    state = started(installed(repair=plan("done", onFailure="notify")), "repair", "failover")
    assert state.run_of("repair").message == 'Preempted by plan "failover".'
    assert state.complete().drain() == []


def test_a_preempting_run_goes_before_the_queue_and_leaves_shared_runs_alone():
    state = started(installed(), "backup").edit(size=2).create_plan_run("notify")
    state = started(state, "failover")
    assert (state.plans, state.reasons) == (["failover", "backup"], [])


def test_a_preempting_run_starts_with_an_invalid_spec():
    state = started(updating().edit(size="typo").decide(), "failover")
    assert state.target.revision.parameters["size"] == 1


def test_nothing_supersedes_a_preempting_run():
    state = installed().request("failover", uid="a").decide()
    state = started(state.edit(size=2).request("failover", uid="b"), "fence")
    assert (state.run.uid, state.reasons) == ("a", [])


def test_a_run_that_is_being_cancelled_ends_at_once_and_stays_cancelled():
    state = updating().cancel().decide(still_running=["Job x"]).create_plan_run("failover")
    state = state.decide(still_running=["Job x"])
    assert (state.plans, state.reasons) == (["failover"], ["Cancelled"])
    assert state.complete().drain() == []


def test_only_runs_that_may_touch_the_same_things_wait_for_leftover_work():
    state = started(updating(), "backup", "verify", "failover")
    update, backup, verify, failover = map(state.run_of, ["update", "backup", "verify", "failover"])
    assert leftover_work.jobs_to_stop(state.status) == [update]
    assert leftover_work.commands_to_await(state.status, state.now) == {update.uid}
    assert leftover_work.waits_for(update, failover, state.now)
    assert leftover_work.waits_for(backup.replace(number=9), backup, state.now)
    for run, earlier in ((failover, update), (update, backup), (backup, update), (verify, backup)):
        assert not leftover_work.waits_for(run, earlier, state.now)


def test_only_its_own_plan_waits_longer_than_a_minute_for_a_preempted_run():
    state = started(updating(), "failover").complete().decide()
    again, _, preempted, _ = state.status.runs
    other, later = again.replace(plan="notify"), state.after(minutes=1).now
    assert leftover_work.waits_for(other, preempted, state.now)
    assert not leftover_work.waits_for(other, preempted, later)
    assert leftover_work.waits_for(again, preempted, later)
    assert leftover_work.commands_to_await(state.status, later) == {preempted.uid}
    requested = started(installed(), "repair", "failover")
    assert leftover_work.commands_to_await(requested.status, later) == set()


def test_a_run_that_awaits_approval_lets_others_pass_and_then_uses_what_they_left():
    state = started(installed(), "restore").reach_approval().edit(size=2).decide()
    assert (state.plans, state.reasons) == (["update"], [])
    state = state.approve("restore").decide()
    assert state.plans == ["update"]
    state = state.complete().decide()
    assert (state.run.uid, state.run.number, state.status.parked_runs) == ("run-1-uid", 4, ())
    assert state.target.revision.parameters["size"] == 2


def test_a_run_that_has_changed_something_lets_none_pass():
    state = started(installed(), "restore").change_objects().reach_approval()
    assert started(state, "notify").plans == ["restore"]


def test_a_run_that_has_just_been_approved_lets_none_pass():
    state = started(installed(), "restore").reach_approval().approve()
    assert started(state, "notify").plans == ["restore"]


def test_a_preempting_run_parks_an_unapproved_run_and_does_not_fail_it():
    state = started(started(installed(), "restore").reach_approval(), "failover")
    assert (state.plans, state.reasons) == (["failover"], [])


def test_what_passes_an_unapproved_upgrade_runs_at_the_installed_version():
    state = started(installed().upgrade().decide().reach_approval(), "notify")
    assert state.run.operator_version == "app-1"
    state = state.complete().decide()
    assert state.plans == []
    assert state.approve("upgrade").drain() == [("upgrade", Cause.UPGRADE)]
    assert state.upgrade("1").decide().status.active_runs == ()


def test_a_parked_request_in_the_spec_can_still_be_withdrawn_after_it_resumes():
    state = started(installed().request("restore").decide().reach_approval(), "notify")
    state = state.complete().approve("restore").decide()
    assert state.request("").decide().reasons == ["Cancelled"]


def test_a_parked_run_can_be_cancelled_or_time_out():
    state = started(started(installed(), "restore").reach_approval(), "repair")
    assert state.cancel("restore").decide().reasons == ["Cancelled"]
    late = state.after(hours=1).decide()
    assert late.reasons == ["DeadlineExceeded"]
    assert late.complete().drain() == [("notify", Cause.FAILURE)]


def test_deletion_ends_every_run():
    state = started(started(installed(), "backup", "restore").reach_approval(), "failover")
    assert [run.plan for run in state.delete().decide().status.active_runs] == ["cleanup"]


def test_each_queued_run_names_the_one_ahead_of_it_and_keeps_that_as_the_queue_moves():
    state = started(updating(), "backup", "notify", "backup", "repair")
    ahead = plan_runs.runs_ahead(state.status, state.plan_runs)
    assert ahead == {
        "run-2-uid": 'run 2 of plan "update"',
        "run-3-uid": 'PlanRun "run-1" of plan "backup"',
        "run-4-uid": 'PlanRun "run-2" of plan "notify"',
    }
    state = state.complete().decide()
    assert plan_runs.runs_ahead(state.status, state.plan_runs).items() < ahead.items()
