"""Which plans a change of spec needs."""

from collections.abc import Iterable, Sequence

from kudo_py.api.status import Attempt, Cause, InstanceStatus, Revision
from kudo_py.engine.base.canonical import same
from kudo_py.engine.spec.desired_state import DesiredState, changed_parameters
from kudo_py.engine.spec.parsed_version import DEPLOY, UPDATE, UPGRADE


def attempt_for(status: InstanceStatus, target: DesiredState) -> Attempt | None:
    """The work that is left to reach the target, or None when the Instance is there."""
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
        upgrading=upgrading,
    )


def _is_upgrade(completed: Revision, target: DesiredState) -> bool:
    edited = completed.content != target.revision.content
    return completed.operator_version_key != target.revision.operator_version_key or (
        edited and target.parsed_version.conventions.edit_is_upgrade
    )


def _upgrade_plans(
    completed: Revision, target: DesiredState, unsettled: Sequence[str]
) -> list[str]:
    """The upgrade plan, which stands in for the general one, and then the triggers that are due.

    A supplied value changes by itself, so it gets its plan in any package.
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
    """In the order in which their parameters are declared, with the general plan last."""
    parsed_version = target.parsed_version
    plan_of = {
        name: parameter.trigger or parsed_version.update_plan
        for name, parameter in parsed_version.settable.items()
    }
    needed = {plan_of[name] for name in changed if name not in target.unread} | set(unsettled)
    ordered = dict.fromkeys(plan for plan in (*plan_of.values(), *unsettled) if plan in needed)
    return sorted(ordered, key=lambda plan: plan == parsed_version.update_plan)
