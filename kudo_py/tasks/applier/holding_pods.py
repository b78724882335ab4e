"""Removes the pods that would hold up a deletion for ever.

Kubernetes keeps a claim while any scheduled pod names it, even one that has finished. And only a
pod's node confirms that the pod has stopped, which an unreachable node never does.
"""

import asyncio
from collections.abc import Collection
from datetime import timedelta

from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base import times
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.pods import terminating_since
from kudo_py.engine.objects.references import references_of
from kudo_py.engine.runs.step_progress import step_logs
from kudo_py.engine.secrets.contents import decoded_data
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import POD, SECRET
from kudo_py.tasks.applier import volume_guards
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.context import TaskContext

_LOG_LINES, _LOG_BYTES = 40, 64 * 1024
_LOG_SECONDS = 3  # Its node may not answer.


async def delete_finished(ctx: TaskContext, deleted: Collection[ObjectRef]) -> None:
    """Delete the Instance's finished pods that hold one of these claims, and keep their logs."""
    claims = [ref for ref in deleted if ref.key[:2] == storage.CLAIM]
    for ref, pod in (await _pods_holding(ctx, claims)).items():
        entry = ctx.state.inventory.get(ref.key)
        is_awaited = entry and entry.run == ctx.run.number and not entry.finished
        if not pod.finished or pod.held_by is not None or pod.ownership.keep or is_awaited:
            continue
        cluster = ctx.cluster.within(ref.namespace)
        if log := await _end_of_log(cluster, ref.name, ctx.redactor):
            text = step_logs.entry(f"{ref}, deleted to release its claim", log, "")
            ctx.state.update(step_logs.with_entry, ctx.run.plan, ctx.slot.position, text)
            await ctx.store.flush()
        await cluster.delete(POD, ref.name, pod, "Background")
        ctx.events.inform("FinishedPodDeleted", f"Deleted the finished {ref} to release its claim.")


async def force_unreachable(
    ctx: TaskContext, deleted: Collection[ObjectRef], patience: timedelta
) -> list[str]:
    """Remove each pod that has been terminating on an unreachable node for that long.

    Return a message for each one whose time has not come.
    """
    messages = []
    for ref, pod in (await _pods_holding(ctx, deleted)).items():
        if pod.held_by is None or volume_guards.why_not_disturbed(ctx, ref):
            continue
        cluster = ctx.cluster.within(ref.namespace)
        body = await cluster.read(POD, ref.name)
        if body is None or body["metadata"]["uid"] != pod.uid:
            continue
        node, deleted_at = body["spec"].get("nodeName", ""), terminating_since(body)
        if not (deleted_at and (lost_at := await cluster.unreachable_since(node))):
            continue
        if (deadline := max(deleted_at, lost_at) + patience) > ctx.clock.now():
            ctx.clock.requeue_at(deadline)
            messages.append(
                f"{ref}: its node {node} is unreachable, and it will be removed by force at "
                f"{times.format_time(deadline)}"
            )
            continue
        await cluster.force_delete(ref.name, pod)
        ctx.events.warn(
            "PodForceDeleted",
            f"Removed {ref} by force, since its node {node} is unreachable. "
            "Its containers may still be running there.",
        )
    return messages


async def _pods_holding(
    ctx: TaskContext, deleted: Collection[ObjectRef]
) -> dict[ObjectRef, Observed]:
    """Return the Instance's pods that are among these objects, belong to one, or mount one."""
    found = {}
    for namespace in sorted({ref.namespace for ref in deleted}):
        names = {(ref.kind, ref.name) for ref in deleted if ref.namespace == namespace}
        for name, pod in (await ctx.cluster.within(namespace).cached_pods()).items():
            claims = ((storage.CLAIM[1], claim) for claim in pod.claims)
            if not names.isdisjoint(((POD.name, name), pod.workload, *claims)):
                ref = ObjectRef(api_version="v1", kind=POD.name, name=name, namespace=namespace)
                found[ref] = pod
    return found


async def _end_of_log(cluster: Cluster, name: str, redactor: Redactor) -> str:
    """Return what the pod last wrote, without the values of its Secrets; or "" if unreadable."""
    try:
        async with asyncio.timeout(_LOG_SECONDS):
            if (pod := await cluster.read(POD, name)) is None:
                return ""
            values = [
                value.decode(errors="replace")
                for ref in references_of(pod)
                if ref.kind == SECRET.name
                for value in decoded_data(await cluster.read(SECRET, ref.name)).values()
            ]
            logs = [
                await cluster.read_log(name, container["name"], _LOG_LINES, _LOG_BYTES)
                for container in pod["spec"]["containers"]
            ]
    except (ApiError, TimeoutError):
        return ""
    # A line that the limit has cut may end in a part of a secret, which would not be recognised.
    whole = (log if len(log) < _LOG_BYTES else log[: log.rfind(b"\n") + 1] for log in logs)
    return redactor.redact(Redactor(values).redact(b"".join(whole).decode(errors="replace")))
