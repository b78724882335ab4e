"""Decides which runs an Instance should be in. The controller starts a run nowhere else.

A decision has two parts. It first ends, pauses or resumes the active runs. It then asks the
`SOURCES` in order, and starts the first run that `concurrency` admits. To add a way to start runs,
write a module with a `propose` function (see `proposals`) and give it a line in `SOURCES`.
"""

from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.scheduling import (
    active_runs,
    concurrency,
    deletion,
    follow_ups,
    parked_runs,
    plan_selection,
    requests,
    run_controls,
)
from kudo_py.engine.scheduling.proposals import DecisionInputs, Hold, Proposal, RunSource

SOURCES: tuple[RunSource, ...] = (
    deletion.propose,  # The cleanup plan.
    run_controls.hold_while_suspended,  # `spec.suspend` stops all that follow.
    follow_ups.propose,  # The `onFailure` and `finally` plans of runs that have ended.
    parked_runs.propose,  # Runs that let others pass, and have since been approved.
    plan_selection.propose,  # The lifecycle plans that a change of spec needs.
    requests.propose,  # `spec.planExecution`, then PlanRuns, those of schedules and triggers too.
)
"""The ways to start a run, highest priority first."""


def decide(instance: Instance, inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    """Return the status with the runs that should be active.

    It starts at most one, so call it again if it has.
    """
    review = deletion.review_active_runs if instance.deleting else active_runs.review
    instance = instance.replace(status=review(instance, inputs, now))
    chosen = concurrency.choose(instance, _ask_sources(instance, inputs, now), inputs.plan_runs)
    return concurrency.start(instance, chosen, inputs.plan_runs, now) if chosen else instance.status


def _ask_sources(instance: Instance, inputs: DecisionInputs, now: datetime) -> list[Proposal]:
    proposals: list[Proposal] = []
    for source in SOURCES:
        for answer in source(instance, inputs, now):
            if isinstance(answer, Hold):
                return proposals
            proposals.append(answer)
    return proposals
