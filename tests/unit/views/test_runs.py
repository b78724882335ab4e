"""The list of runs, and the queue."""

from datetime import timedelta

import pytest

from kudo_py.api.progress import State
from kudo_py.api.runs import Cause
from kudo_py.errors import KudoError
from kudo_py.views.runs import (
    LatestRun,
    QueuedRun,
    RunSummary,
    find_run,
    latest_runs,
    plan_runs_for,
    queued_runs,
    run_records,
    run_summary,
)
from tests.unit.views.samples import instance, plan, plan_run, run, step, version

END = "2026-01-01T10:01:30Z"
STORED = instance(runs=[run(2, "deploy"), run(3, "backup", planRun="nightly")])
PLAN_RUNS = [
    plan_run("queued"),
    plan_run("nightly", uid="run-3", run=3, status="COMPLETE"),
    plan_run("forgotten", run=1, status="COMPLETE"),
]


def test_runs_and_their_plan_runs_are_listed_once_with_the_queued_ones_last():
    assert [(each.number, str(each)) for each in run_records(STORED, PLAN_RUNS)] == [
        (1, 'PlanRun "forgotten" of plan "backup"'),
        (2, 'run 2 of plan "deploy"'),
        (3, 'PlanRun "nightly" of plan "backup"'),
        (0, 'PlanRun "queued" of plan "backup"'),
    ]


def test_a_run_is_found_by_its_number_or_by_the_name_of_its_plan_run():
    records = run_records(STORED, PLAN_RUNS)
    assert find_run(records, "3", STORED) == find_run(records, "nightly", STORED) == records[2]
    with pytest.raises(KudoError, match=r'has no run "nightl"\. Did you mean "nightly"'):
        find_run(records, "nightl", STORED)
    with pytest.raises(KudoError, match="It has had none"):
        find_run([], "1", instance())


def test_the_summary_of_a_run_that_has_ended():
    failed = run(1, "deploy", "FATAL_ERROR", finishedAt=END, reason="Timeout", message="Too slow.")
    [summary] = map(run_summary, run_records(instance(runs=[failed]), []))
    assert summary == RunSummary(
        number=1,
        uid="run-1",
        plan="deploy",
        cause=Cause.UPDATE,
        state=State.FATAL_ERROR,
        started_at="2026-01-01T10:00:00Z",
        finished_at=END,
        plan_run="",
        reason="Timeout",
        message="Too slow.",
    )
    assert summary.duration == timedelta(seconds=90)


def test_a_plan_run_that_has_not_started_is_a_pending_request():
    [summary] = map(run_summary, run_records(instance(), [plan_run("queued")]))
    assert (summary.number, summary.duration, summary.plan_run) == (None, None, "queued")
    assert (summary.cause, summary.state) == (Cause.REQUEST, State.PENDING)


def test_a_plan_run_tells_that_a_trigger_made_it_when_the_instance_does_not():
    fired = plan_run("forgotten", run=1, status="COMPLETE")
    fired = fired.replace(metadata=fired.metadata.replace(labels={"kudo.dev/trigger": "lost"}))
    [summary] = map(run_summary, run_records(instance(), [fired]))
    assert summary.cause is Cause.TRIGGER


def test_a_plan_run_keeps_the_phases_that_a_later_run_has_replaced_in_the_status():
    latest = plan("backup", "COMPLETE", step("new", "COMPLETE"), uid="run-3")
    stored = instance(latest, runs=[run(number, "backup") for number in (1, 2, 3)])
    phases = plan("backup", "COMPLETE", step("old", "COMPLETE"))["phases"]
    records = run_records(stored, [plan_run("second", uid="run-2", run=2, phases=phases)])
    names = [[phase.steps[0].name for phase in each.phases(stored)] for each in records]
    assert names == [[], ["old"], ["new"]]


def test_each_plan_has_its_latest_run():
    stored = instance(
        plan("deploy", "COMPLETE", uid="run-1"),
        plan("backup", "IN_PROGRESS", uid="run-2"),
        plan("scale", "FATAL_ERROR", uid="not in the history", lastUpdatedTimestamp="long ago"),
        runs=[run(1, "deploy", finishedAt=END), run(2, "backup", "IN_PROGRESS")],
    )
    assert latest_runs(stored, version("update")) == [
        LatestRun("backup", State.IN_PROGRESS, is_running=True, time="2026-01-01T10:00:00Z"),
        LatestRun("deploy", State.COMPLETE, is_running=False, time=END),
        LatestRun("scale", State.FATAL_ERROR, is_running=False, time="long ago"),
        LatestRun("update", State.NEVER_RUN, is_running=False, time=None),
    ]


def test_the_queue_has_only_this_instances_waiting_plan_runs_oldest_first():
    in_namespace = [
        plan_run("later", second=2),
        plan_run("sooner", second=1, spec={"plan": "repair"}),
        plan_run("cancelled", spec={"cancel": True}),
        plan_run("foreign", spec={"instance": "cache"}),
        *PLAN_RUNS[1:],
    ]
    assert queued_runs(STORED, plan_runs_for(STORED, in_namespace)) == [
        QueuedRun("repair", "PlanRun sooner"),
        QueuedRun("backup", "PlanRun later"),
    ]
