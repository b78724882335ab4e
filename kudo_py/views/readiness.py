"""Why an Instance is not ready, or why its plans do not go on."""

from kudo_py.api.instance import Instance
from kudo_py.api.status import READY, RECONCILING, STALLED
from kudo_py.engine.base import sharding, times
from kudo_py.engine.scheduling import plan_selection, stuck_runs
from kudo_py.engine.spec.desired_state import is_observed

SUSPENSION = "The Instance is suspended: no plan goes on until its spec.suspend is false."


def why_not_ready(instance: Instance) -> str:
    """Return the controller's message on why the current spec is not ready, or "" if none."""
    status = instance.status
    condition = status.condition(STALLED) or status.condition(READY)
    if condition is None or condition.status == "True":
        condition = status.condition(RECONCILING)
    return condition.message if condition and is_observed(instance) else ""


def status_notice(instance: Instance) -> str:
    """Return a sentence on what the tree of plans does not show, or "" if it shows everything."""
    if not is_observed(instance):
        shard = sharding.holder_of(instance.metadata.labels)
        whose = f" of {sharding.display_name(shard)}" if shard else ""
        return f"No controller{whose} has taken up the latest spec yet."
    if instance.spec.suspend:
        return SUSPENSION
    if (run := instance.status.active_run) and plan_selection.is_waiting(instance.status):
        moment = stuck_runs.gives_way_at(instance.status, run) if run.stuck_since else None
        if moment:
            when = times.format_time(moment)
            return f'Plan "{run.plan}" is stuck, and gives way to the newer spec at {when}.'
    if not instance.status.active_run and (reason := why_not_ready(instance)):
        return f"Not ready: {reason}"
    return ""
