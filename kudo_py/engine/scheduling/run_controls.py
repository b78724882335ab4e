"""Reads the controls over runs: suspending them, cancelling one, and approving a step.

A run is cancelled or approved on its PlanRun. Any run can also be addressed by an annotation on the
Instance, which is no part of the spec and so does not conflict with Git.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.runs import Run
from kudo_py.decoding import decode
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.plan_execution import is_abandoned
from kudo_py.engine.runs.transitions import CANCELLED
from kudo_py.engine.scheduling.proposals import DecisionInputs, Hold

ANNOTATIONS = (well_known.CANCEL, well_known.APPROVE, well_known.IGNORE_UNFINISHED)
CANCELLATION = Failed(CANCELLED, "Cancelled on request.")
_WITHDRAWN = Failed(CANCELLED, "Cancelled by deleting its PlanRun.")
_ABANDONED = Failed(CANCELLED, "Cancelled by setting spec.planExecution.status.")
_REPEATED = Failed(CANCELLED, "It was started from an outdated copy of a PlanRun that had run.")


def hold_while_suspended(
    instance: Instance, inputs: DecisionInputs, now: datetime
) -> Iterator[Hold]:
    if instance.spec.suspend:
        yield Hold()


def cancellation(instance: Instance, run: Run, plan_runs: Sequence[PlanRun]) -> Failed | None:
    """Return how the run has been cancelled, if it has."""
    plan_run = _plan_run_of(run, plan_runs)
    if run.plan_run and plan_run is None:
        return _WITHDRAWN
    if plan_run and plan_run.has_ended:
        return _REPEATED
    if is_abandoned(instance, run):
        return _ABANDONED
    by_annotation = instance.metadata.annotations.get(well_known.CANCEL) == run.uid
    return CANCELLATION if by_annotation or (plan_run and plan_run.spec.cancel) else None


def approved_steps(instance: Instance, run: Run, plan_runs: Sequence[PlanRun]) -> frozenset[str]:
    steps: set[str] = set()
    plan_run = _plan_run_of(run, plan_runs)
    if plan_run and plan_run.spec.instance_uid == instance.metadata.uid:
        steps.update(plan_run.spec.approved)
    with suppress(ValueError, TypeError, KeyError):  # An annotation can hold anything.
        steps.update(decode(instance.metadata.annotations[well_known.APPROVE])[run.uid])
    return frozenset(steps)


def awaits_approval(instance: Instance, run: Run, plan_runs: Sequence[PlanRun]) -> bool:
    """Return whether an active run has steps that wait for approval, and none has been given."""
    waiting = progress.awaiting_approval(instance.status.plan_status[run.plan].phases)
    return bool(waiting) and approved_steps(instance, run, plan_runs).isdisjoint(waiting)


def approval(instance: Instance, run: Run, steps: Iterable[str]) -> str:
    """Return the annotation that approves these steps too. It keeps what other runs still need."""
    approved = {
        each.uid: approved_steps(instance, each, ()) for each in instance.status.active_runs
    }
    approved[run.uid] = approved_steps(instance, run, ()).union(steps)
    return json.dumps({uid: sorted(names) for uid, names in approved.items() if names})


def _plan_run_of(run: Run, plan_runs: Sequence[PlanRun]) -> PlanRun | None:
    return next((each for each in plan_runs if each.metadata.uid == run.uid), None)
