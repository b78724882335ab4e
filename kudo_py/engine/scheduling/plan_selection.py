"""Selects and proposes the lifecycle plans that a change of spec needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Attempt, Cause
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import same
from kudo_py.engine.runs.starting import RunRequest
from kudo_py.engine.scheduling import requests
from kudo_py.engine.scheduling.proposals import DecisionInputs, Proposal
from kudo_py.engine.spec.desired_state import DesiredState, changed_parameters
from kudo_py.engine.spec.parsed_version import DEPLOY, UPDATE, UPGRADE


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Iterator[Proposal]:
    """Propose the next plan of the attempt. A failed one goes on only if its plan is requested."""
    status, attempt, desired = instance.status, instance.status.attempted, inputs.desired
    if attempt is None or not isinstance(desired, DesiredState):
        return
    busy = {run.plan for run in status.active_runs}
    queue = requests.proposals(instance, inputs, lambda plan: None if plan in busy else desired)
    requested = next((each for each in queue if each.concurrency == "exclusive"), None)
    if attempt.failure:
        if requested is None or requested.request.plan != attempt.remaining[0]:
            return
        attempt = reopened(attempt)
    if requested and _serves(requested.request, attempt, status):
        request, status = replace(requested.request, cause=attempt.cause), requested.status
    else:
        request = RunRequest(attempt.remaining[0], attempt.cause)
    yield Proposal(request, desired, status.replace(attempted=attempt))


def is_waiting(status: InstanceStatus) -> bool:
    """Return whether the spec needs a plan that would start if nothing were in its way."""
    is_begun = any(run.cause.lifecycle for run in status.active_runs)
    return status.attempted is not None and not (status.attempted.failure or is_begun)


def attempt_for(status: InstanceStatus, target: DesiredState) -> Attempt | None:
    """Return the plans that are left to reach the target, or None if there are none."""
    earlier = status.attempted
    if earlier and earlier.digest == target.revision.digest:
        return earlier
    unsettled = earlier.unsettled if earlier else ()
    upgrading = earlier.upgrading if earlier else False

    if status.completed is None:
        cause, plans = Cause.INSTALL, [DEPLOY]
    elif upgrading or _is_upgrade(status.completed, target):
        cause, plans = Cause.UPGRADE, _upgrade_plans(status.completed, target, unsettled)
    else:
        changed = changed_parameters(status.completed, target.revision)
        cause, plans = Cause.UPDATE, _plans_for(changed, target, unsettled)
    if not plans:
        return None
    return Attempt(
        digest=target.revision.digest,
        cause=cause,
        remaining=tuple(plans),
        unsettled=unsettled,
        only_preflight=bool(earlier and earlier.only_preflight),
        upgrading=upgrading,
    )


def reopened(attempt: Attempt) -> Attempt:
    """Clear the attempt's failure. After a rollback, its completed plans must run again too."""
    if attempt.rolled_back:
        attempt = attempt.replace(remaining=(*attempt.done, *attempt.remaining), done=())
    return attempt.replace(failure="", rolled_back=False, reopened=True)


def _serves(request: RunRequest, attempt: Attempt, status: InstanceStatus) -> bool:
    """Return whether one run serves both the request and the attempt."""
    if request.plan != attempt.remaining[0]:
        return False
    if status.run is None:  # KUDO's webhook put a request for `deploy` into every new Instance.
        return request.plan == DEPLOY and not request.plan_run
    return attempt.reopened


def _is_upgrade(completed: Revision, target: DesiredState) -> bool:
    edited = completed.content != target.revision.content
    return completed.operator_version_key != target.revision.operator_version_key or (
        edited and target.parsed_version.conventions.edit_is_upgrade
    )


def _upgrade_plans(
    completed: Revision, target: DesiredState, unsettled: Sequence[str]
) -> list[str]:
    """Return the upgrade plan, in place of the general one, and then the triggers that are due.

    An external value changes by itself, so it gets its plan in any package.
    """
    parsed_version = target.parsed_version
    changed = set(changed_parameters(completed, target.revision))
    due = changed & target.supplied & completed.parameters.keys()
    owed: list[str] = []
    if parsed_version.conventions.upgrade_runs_triggers:
        before, after = completed.parameters, target.revision.parameters
        # A new default changes a value too, unless the parameter itself is new.
        changed |= {name for name in before.keys() & after if not same(before[name], after[name])}
        due |= {name for name in changed if parsed_version.settable[name].trigger}
        triggers = {parameter.trigger for parameter in parsed_version.parameters.values()}
        general = {DEPLOY, UPDATE, UPGRADE} - triggers
        owed = [plan for plan in unsettled if plan in parsed_version.plans and plan not in general]
    upgrade = parsed_version.upgrade_plan
    return [upgrade, *(plan for plan in _plans_for(due, target, owed) if plan != upgrade)]


def _plans_for(
    changed: Iterable[str], target: DesiredState, unsettled: Sequence[str] = ()
) -> list[str]:
    """Return the parameters' plans in order of declaration, with the general plan last."""
    parsed_version = target.parsed_version
    plan_of = {
        name: parameter.trigger or parsed_version.update_plan
        for name, parameter in parsed_version.settable.items()
    }
    needed = {plan_of[name] for name in changed if name not in target.unread} | set(unsettled)
    ordered = dict.fromkeys(plan for plan in (*plan_of.values(), *unsettled) if plan in needed)
    return sorted(ordered, key=lambda plan: plan == parsed_version.update_plan)
