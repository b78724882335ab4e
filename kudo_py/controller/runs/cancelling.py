"""Finds what a cancelled run still has running. `earlier_runs.stop_leftover_work` stops it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runs import earlier_runs, in_flight
from kudo_py.engine.runs import leftover_work, records, transitions
from kudo_py.engine.scheduling import deletion
from kudo_py.kube.kinds import POD

_REASONS = (transitions.CANCELLED, transitions.ABANDONED, deletion.CLEANUP_CANCELLED)


async def apply_decision(
    ctx: ReconcileContext, decide: Callable[[Mapping[str, Sequence[str]]], InstanceStatus]
) -> None:
    """Set the status that `decide` gives. If that cancels runs, it is told what they still run."""
    status = decide({})
    cancelled = [
        run.uid
        for run in ctx.state.status.active_runs
        if any(each.uid == run.uid and each.reason in _REASONS for each in status.runs)
    ]
    for uid in cancelled:
        in_flight.record_endings(ctx, uid)
    if cancelled:
        status = decide({uid: await _still_running(ctx, uid) for uid in cancelled})
    ctx.state.reset(status)


async def _still_running(ctx: ReconcileContext, uid: str) -> list[str]:
    status = transitions.begin_cancelling(ctx.state.status, uid, ctx.clock.now())
    run = records.active(status, uid)
    names = [
        str(each.entry)
        for earlier, each in await earlier_runs.jobs_to_stop(ctx, status)
        if earlier.uid == uid or leftover_work.waits_for(run, earlier, ctx.clock.now())
    ]
    jobs: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for entry in status.inventory:
        if entry.one_off and entry.run == run.number and str(entry) not in names:
            jobs[entry.namespace or ctx.state.metadata.namespace].add(("Job", entry.name))
    for namespace, own in jobs.items():  # The pods of a Job deleted in the background outlast it.
        pods = (await ctx.manager.caches.objects.informer(POD)).in_namespace(namespace)
        names += (f"Pod {name}" for name, pod in pods if pod.workload in own and not pod.finished)
    commands = [
        command.title
        for slot, command in ctx.memory.commands.by_slot.items()
        if slot.run == run.uid and command.must_be_awaited
    ]
    if commands and (until := transitions.commands_awaited_until(run)) > ctx.clock.now():
        ctx.clock.requeue_at(until)
        names += commands
    return names
