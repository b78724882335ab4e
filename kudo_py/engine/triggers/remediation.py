"""Proposes what follows a failed run: its `onFailure` plan, or a rollback.

The failure and its remediation are one decision, so that no crash can come between them.
"""

from dataclasses import replace
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.runs import origins, transitions
from kudo_py.engine.runs.transitions import RunRequest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ROLLBACK
from kudo_py.engine.triggers.proposals import DecisionInputs, Hold, Proposal

_NEVER_REMEDIATED = (Cause.FAILURE, Cause.ROLLBACK, Cause.DELETION)
_NOT_ROLLED_BACK = "It is not rolled back, since that would also undo the spec's unfinished change."


def fail_active_run(instance: Instance, inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    """End the run with `inputs.failure`. Its message says so if its rollback is left out."""
    status, failure, target = instance.status, inputs.failure, inputs.desired
    assert failure and isinstance(target, DesiredState), "no run has failed"
    run = transitions.active(status)
    if _on_failure(run, target) == ROLLBACK and not _may_roll_back(status, run, target):
        failure = replace(failure, message=f"{failure.message.rstrip('.')}. {_NOT_ROLLED_BACK}")
    return transitions.fail(status, failure, now)


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Proposal | Hold | None:
    """Propose the remediation of the run that has just failed.

    If it has none, the other sources wait for the next decision, which has their inputs.
    """
    status, run, target = instance.status, instance.status.run, inputs.desired
    if not (inputs.failure and run and isinstance(target, DesiredState)):
        return None
    name, plans = _on_failure(run, target), target.parsed_version.plans
    yields = run.cause.lifecycle or run.yields
    if name == ROLLBACK:
        if status.completed and _may_roll_back(status, run, target):
            return Proposal(RunRequest(ROLLBACK, Cause.ROLLBACK, yields=yields), target, status)
    elif name in plans:
        shared = {each.name for each in plans[name].inputs} & run.inputs.keys()
        values = {each: run.inputs[each] for each in shared}
        request = RunRequest(name, Cause.FAILURE, inputs=values, yields=yields)
        return Proposal(request, target, status)
    return Hold(status)


def _on_failure(run: Run, target: DesiredState) -> str:
    return (
        "" if run.cause in _NEVER_REMEDIATED else target.parsed_version.plans[run.plan].on_failure
    )


def _may_roll_back(status: InstanceStatus, run: Run, target: DesiredState) -> bool:
    would_undo_another_run = not run.cause.lifecycle and origins.is_half_changed(status)
    return not (would_undo_another_run or _follows_one_way_upgrade(status, target))


def _follows_one_way_upgrade(status: InstanceStatus, target: DesiredState) -> bool:
    """Return whether an upgrade plan has completed without `onFailure: rollback`.

    Only the upgrade plan can say that the earlier version is safe to go back to.
    """
    attempt, parsed_version = status.attempted, target.parsed_version
    if attempt is None or attempt.cause is not Cause.UPGRADE or not attempt.done:
        return False
    return parsed_version.plans[parsed_version.upgrade_plan].on_failure != ROLLBACK
