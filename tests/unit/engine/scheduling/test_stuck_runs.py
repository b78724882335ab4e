"""When a run that gets nowhere gives way."""

from dataclasses import replace
from datetime import timedelta

import pytest

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.runs import Cause
from kudo_py.engine.base.outcome import Blocked, Retry, Waiting, worst
from kudo_py.engine.scheduling import active_runs, stuck_runs
from tests.support.manifests import plan
from tests.unit.engine import scenario

STUCK, WORKING = Waiting("ImagePullBackOff", stuck=True), Waiting("0 of 1 pods succeeded")
UPDATE = ("update", Cause.UPDATE)


def backup(outcome, **fields):
    state = scenario.installed(backup=plan("done", **fields)).create_plan_run("backup").decide()
    return state.report(outcome, "backup").with_health(healthy=True)


def scheduled(state):
    """Label every PlanRun as a firing of one schedule."""
    labels = {"kudo.dev/schedule": "nightly"}
    runs = (each.replace(metadata=each.metadata.replace(labels=labels)) for each in state.plan_runs)
    return replace(state, plan_runs=tuple(runs))


@pytest.mark.parametrize("outcome", [STUCK, Retry("Forbidden"), Blocked("NotOwned", "Taken")])
def test_a_stuck_run_gives_way_to_a_newer_spec_after_five_minutes(outcome):
    state = backup(outcome).edit(size=2).decide()
    assert active_runs.next_review_at(state.status, state.now) == state.after(minutes=5).now
    assert state.after(minutes=4).decide().plans == ["backup"]
    state = state.after(minutes=5).decide()
    assert (state.running, state.reasons) == (UPDATE, ["Superseded"])


def test_a_stuck_run_stays_while_no_newer_spec_waits():
    state = backup(STUCK).after(days=2)
    assert state.decide().plans == state.edit(size="typo").decide().plans == ["backup"]


def test_a_run_that_recovers_is_no_longer_stuck():
    state = backup(STUCK).after(minutes=4).report(WORKING).edit(size=2)
    assert state.after(hours=1).decide().plans == ["backup"]


def test_a_step_is_stuck_only_if_nothing_in_it_works():
    assert worst([STUCK, Waiting(""), STUCK]).stuck
    assert not worst([STUCK, WORKING]).stuck


def test_a_run_that_only_waits_gives_way_after_a_day_unless_it_has_a_job_or_a_timeout():
    def after_a_day(state):
        return state.edit(size=2).after(hours=24).decide().plans

    state = backup(WORKING)
    job = InventoryEntry(api_version="batch/v1", kind="Job", name="dump", run=2, one_off=True)
    assert after_a_day(state) == ["update"]
    assert after_a_day(state.with_status(state.status.replace(inventory=(job,)))) == ["backup"]
    assert after_a_day(backup(WORKING, timeout="48h")) == ["backup"]


def test_a_stuck_shared_run_ends_once_the_newer_spec_has_completed():
    state = backup(STUCK, concurrency="shared").edit(size=2).after(minutes=5).decide()
    assert state.plans == ["update", "backup"]
    assert state.complete().decide().reasons == ["Superseded"]


def test_a_preempting_run_never_gives_way():
    state = backup(STUCK, concurrency="preempt").edit(size=2).after(days=2)
    assert state.decide().plans == ["backup"]


def test_a_stuck_finally_runs_again_after_the_spec_that_it_gave_way_to():
    state = backup(WORKING, **{"finally": "notify"}).complete().decide().report(STUCK)
    assert state.edit(size=2).after(minutes=5).drain() == [UPDATE, ("notify", Cause.FINALLY)]


@pytest.mark.parametrize(
    ("outcome", "limit"), [(STUCK, timedelta(minutes=5)), (WORKING, timedelta(hours=26))]
)
def test_a_scheduled_run_with_no_timeout_makes_way_for_the_next(outcome, limit):
    state = backup(outcome, onFailure="notify")
    assert not stuck_runs.is_overdue(state.run, state.now + limit - timedelta(seconds=1))
    state = state.after(seconds=limit.total_seconds())
    assert scheduled(state).decide().reasons == []
    assert state.create_plan_run("backup").decide().reasons == []
    state = scheduled(state.create_plan_run("backup"))
    assert state.decide().reasons == ["DeadlineExceeded"]
    assert state.drain() == [("notify", Cause.FAILURE), ("backup", Cause.REQUEST)]


def test_a_stuck_follow_up_of_a_scheduled_run_makes_way_for_the_next():
    state = backup(WORKING, **{"finally": "notify"}).complete().decide().report(STUCK)
    state = scheduled(state.create_plan_run("backup"))
    assert state.after(minutes=4).decide().plans == ["notify"]
    state = state.after(minutes=5).decide()
    assert (state.plans, state.reasons) == (["backup"], ["DeadlineExceeded"])


@pytest.mark.parametrize("hours", [23, 24, 25])
def test_a_slow_daily_run_outlives_its_next_firing_however_long_the_day(hours):
    state = backup(WORKING).after(hours=hours, minutes=10)
    assert not stuck_runs.is_overdue(state.run, state.now)


def test_a_scheduled_run_with_a_timeout_is_left_to_it():
    state = backup(STUCK, timeout="72h").after(days=2)
    assert not stuck_runs.is_overdue(state.run, state.now)
