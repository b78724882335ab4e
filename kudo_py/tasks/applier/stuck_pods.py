"""Deletes the pod that keeps a StatefulSet from rolling out its corrected template."""

from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Cause
from kudo_py.engine.objects.health import HealthState
from kudo_py.engine.objects.workloads import Rollout
from kudo_py.kube.kinds import POD
from kudo_py.tasks.applier import volume_guards
from kudo_py.tasks.context import ApplyContext


async def replace(ctx: ApplyContext, name: str, rollout: Rollout) -> None:
    """Delete each unready pod that the rollout is stuck on, so that it is created anew."""
    if ctx.target.parsed_version.conventions.lenient and ctx.run.cause is not Cause.ROLLBACK:
        return
    for pod_name in (f"{name}-{ordinal}" for ordinal in rollout.ordinals):
        pod = await ctx.cluster.get_cached(POD, pod_name)
        if pod is None or pod.gone or pod.held_by is not None:
            continue
        if pod.workload != ("StatefulSet", name) or pod.health.state is HealthState.HEALTHY:
            continue
        if volume_guards.why_not_disturbed(
            ctx, ObjectRef(api_version="v1", kind="Pod", name=pod_name)
        ):
            continue
        # Once in a run, since the pod may come back just as it was.
        done, action = ctx.memory.actions(ctx.run.uid), (pod_name, rollout.update)
        if action in done or not rollout.is_stuck_on(pod.revision, in_trouble=bool(pod.trouble)):
            continue
        await ctx.cluster.delete(POD, pod_name, pod, "Background")
        done.add(action)
        ctx.events.warn(
            "StuckPodDeleted",
            f"Deleted Pod {pod_name}, which was not ready on the old revision {pod.revision} and "
            f"kept StatefulSet {name} from updating.",
        )
