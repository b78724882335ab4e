"""Times in a status that no longer hold."""

from datetime import UTC, datetime, timedelta

import pytest

from kudo_py.api.instance import Instance
from kudo_py.api.progress import ItemProgress, StepStatus, TaskProgress
from kudo_py.api.runs import Cause
from kudo_py.engine.base import times
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import clock_skew, progress, starting, transitions
from kudo_py.engine.spec.desired_state import resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, plan, step

NOW = datetime(2027, 1, 1, tzinfo=UTC)
HOUR, YEAR = timedelta(hours=1), timedelta(days=365)
FIRST = Position(0, 0)
PARSED_VERSION = ParsedVersion(
    operator_version(
        plans={"deploy": plan(step("pause", timeout="2h"), timeout="3h")},
        tasks=[{"name": "pause", "kind": "Wait", "spec": {"duration": "1h"}}],
    ),
    KINDS,
)


def running_since(start):
    subject = Instance.model_validate(instance())
    order = starting.RunRequest("deploy", Cause.INSTALL)
    status = starting.start(subject, resolve(subject, PARSED_VERSION), order, start)
    tasks = (TaskProgress(until=times.format_deadline(start + HOUR)),)
    waiting = progress.step_at(status.plan_status["deploy"], FIRST).replace(
        deadline=times.format_deadline(start + 2 * HOUR),
        retry_at=times.format_deadline(start),
        tasks=tasks,
        items=(ItemProgress(tasks=tasks),),
    )
    status = transitions.with_plan(
        status, progress.with_step(status.plan_status["deploy"], FIRST, waiting)
    )
    status = status.replace(run=status.run.replace(started_at=""))
    return transitions.paused(status, status.run.uid, start)


def test_what_a_clock_far_ahead_has_set_counts_from_now():
    assert clock_skew.corrected(running_since(NOW + YEAR), PARSED_VERSION, NOW) == running_since(
        NOW
    )


def test_a_shared_run_is_corrected_too():
    def shared(status):
        return status.replace(run=None, shared_runs=(status.run,))

    ahead, expected = shared(running_since(NOW + YEAR)), shared(running_since(NOW))
    assert clock_skew.corrected(ahead, PARSED_VERSION, NOW) == expected


def test_the_times_that_jinja_gave_are_corrected_by_their_own_lengths():
    def since(start):
        def timed(length):
            return {"timeout": length, "deadline": times.deadline_after(length, start)}

        status = running_since(start)
        tasks = (TaskProgress(duration="20h", until=times.deadline_after("20h", start)),)
        waiting = StepStatus(items=(ItemProgress(tasks=tasks, **timed("30h")),), **timed("40h"))
        changed = progress.with_step(status.plan_status["deploy"], FIRST, waiting)
        return transitions.with_plan(status, changed).replace(
            run=status.run.replace(**timed("50h"))
        )

    assert clock_skew.corrected(since(NOW + YEAR), PARSED_VERSION, NOW) == since(NOW)
    assert clock_skew.corrected(since(NOW), PARSED_VERSION, NOW) == since(NOW)


@pytest.mark.parametrize("start", [NOW - YEAR, NOW, NOW + timedelta(minutes=2)])
def test_other_times_stay(start):
    assert clock_skew.corrected(running_since(start), PARSED_VERSION, NOW) == running_since(start)
