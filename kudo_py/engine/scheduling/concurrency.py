"""Decides whether a run may start beside the active ones, and makes room for it.

At most one run that is not `shared` is in progress, and a plan has at most one run that has not
ended, since `planStatus` has one entry for each plan.
"""

from collections.abc import Sequence
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_CONCURRENT_RUNS, MAX_REVISION_BYTES
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, records, starting, transitions
from kudo_py.engine.scheduling import run_controls
from kudo_py.engine.scheduling.proposals import Proposal


def choose(
    instance: Instance, proposals: Sequence[Proposal], plan_runs: Sequence[PlanRun]
) -> Proposal | None:
    """Return the first proposal that may start now. One that preempts goes before all others."""
    ranked = sorted(proposals, key=lambda each: each.concurrency != "preempt")
    free = (each for each in ranked if not _awaits_follow_up(each, proposals))
    return next((each for each in free if _may_start(instance, each, plan_runs)), None)


def start(
    instance: Instance, proposal: Proposal, plan_runs: Sequence[PlanRun], now: datetime
) -> InstanceStatus:
    """Start a run that `choose` has returned, after parking or interrupting the one in its way."""
    status = proposal.status
    if (run := status.active_run) and proposal.concurrency != "shared":
        if _lets_others_pass(instance.replace(status=status), run, plan_runs):
            status = records.parked(status, run)
        else:
            status = origins.commit_pending(_interrupted(status, run, proposal.request.plan, now))
    return starting.start(instance.replace(status=status), proposal.target, proposal.request, now)


def _awaits_follow_up(proposal: Proposal, proposals: Sequence[Proposal]) -> bool:
    """Return whether a request waits for a follow-up of its plan's earlier run.

    Otherwise the `finally` of one backup could thaw the database under the next. An exclusive
    follow-up needs no rule: it goes before the queue, and must not hold up a shared plan.
    """
    status, request = proposal.status, proposal.request
    if request.cause.lifecycle or request.follows or proposal.concurrency == "preempt":
        return False
    followed = {run.follows for run in status.active_runs if run.concurrency != "exclusive"}
    followed |= {each.request.follows for each in proposals if each.concurrency != "exclusive"}
    return any(run.plan == request.plan and run.number in followed for run in status.runs)


def _may_start(instance: Instance, proposal: Proposal, plan_runs: Sequence[PlanRun]) -> bool:
    status, run = proposal.status, proposal.status.active_run
    if any(each.plan == proposal.request.plan for each in status.active_runs):
        return False
    if status.completed is None and (run or (status.attempted and not status.attempted.failure)):
        # There is no application to act on yet, so nothing goes before its install.
        return run is None and proposal.concurrency == "exclusive"
    if proposal.concurrency == "shared":
        return _has_room(status)
    if run is None or _lets_others_pass(instance.replace(status=status), run, plan_runs):
        return True
    return proposal.concurrency == "preempt" and run.concurrency != "preempt"


def _lets_others_pass(instance: Instance, run: Run, plan_runs: Sequence[PlanRun]) -> bool:
    return (
        run.changed_nothing
        and not run.cancelled_at
        and run_controls.awaits_approval(instance, run, plan_runs)
        and _has_room(instance.status)
    )


def _has_room(status: InstanceStatus) -> bool:
    """Return whether the status can take another shared or parked run, with its parameters."""
    others = status.shared_runs + status.parked_runs
    size = sum(len(canonical(run.revision.parameters)) for run in others if run.revision)
    return len(others) < MAX_CONCURRENT_RUNS and size <= MAX_REVISION_BYTES


def _interrupted(status: InstanceStatus, run: Run, by: str, now: datetime) -> InstanceStatus:
    if run.cancelled_at:  # It must not start again, as a preempted lifecycle run would.
        return transitions.cancel(status, run.uid, run_controls.CANCELLATION, (), now)
    again = " It starts again afterwards." if run.resumes_if_preempted else ""
    cause = Failed(transitions.PREEMPTED, f'Preempted by plan "{by}".{again}')
    return transitions.fail(status, run.uid, cause, now)
