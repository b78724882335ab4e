"""Reconciles one Instance, from its stored state alone and whatever event has queued it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.reconcile_context import ReconcileContext, new_context
from kudo_py.controller.instance import (
    automation,
    called_plans,
    certificate_renewal,
    drift_correction,
    first_install,
    helm_releases,
    kudo_migration,
    plans,
    replacements,
    restoring,
    scheduling,
    shard_handover,
    stale_times,
    teardown,
    volumes,
)
from kudo_py.controller.manager import Manager
from kudo_py.controller.runs import pruning
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base.outcome import Done, Outcome, worst
from kudo_py.engine.runs.plan_execution import request_is_spent
from kudo_py.engine.scheduling import schedules
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.tasks.rendering import parameter_rules


async def reconcile(manager: Manager, key: Key) -> Outcome:
    """Bring an Instance as near to its spec as it can get without waiting."""
    async with _holding_instance(manager, key):
        if (ctx := await _load(manager, key)) is None:
            return Done()
        await _resolve_values(ctx)
        await _resume(ctx)
        if ctx.state.as_read.deleting:
            return await _tear_down(ctx)
        desired = await _resolve_desired_state(ctx)
        await _judge(ctx)
        if ctx.values.is_locked_out:  # Its Secret cannot be read, so nothing can render.
            renewal = await _renew_certificates(ctx)
            await _write_status(ctx)
            return worst([renewal, *ctx.findings.retries])
        outcomes = [
            await _run_plans(ctx, desired),
            await _prune(ctx),
            await _correct_drift(ctx),
            await _renew_certificates(ctx),
        ]
        await _write_status(ctx)
        await _clean_up_requests(ctx)
        return worst([*outcomes, *ctx.findings.retries])


@asynccontextmanager
async def _holding_instance(manager: Manager, key: Key) -> AsyncIterator[None]:
    """Wrap a reconcile: clear the Instance's timer and dependencies, which the stages set anew.

    Afterwards, cancel the plans of other Instances that it no longer waits for, and hand it over
    if it has been assigned to another shard.
    """
    manager.dependents.forget(key)
    manager.timers.clear(key)
    started = now()
    await shard_handover.before_reconcile(manager, key)
    try:
        yield
        await called_plans.release(manager, key)
    except Exception:  # A fault that this shard keeps meeting must not keep the Instance here.
        await shard_handover.after_reconcile(manager, key)
        raise
    await shard_handover.after_reconcile(manager, key)
    if now() < started:  # The clock was put back meanwhile, so its timer may be far too late.
        manager.queue.add(key)


async def _load(manager: Manager, key: Key) -> ReconcileContext | None:
    """Take the Instance and its OperatorVersion from the caches. Forget one that is gone."""
    await manager.caches.plan_runs.synced()
    instance = manager.caches.instances.get(key)
    if instance is None:
        manager.memory.forget(key)
        await plan_run_sync.sync_without_instance(manager, key)
        return None
    logs.set_run(instance.status.run)
    parsed_version = await manager.caches.operator_versions.get(instance.operator_version_key, key)
    return new_context(manager, instance, parsed_version)


async def _resolve_values(ctx: ReconcileContext) -> None:
    """Unseal the secret values in the status, and read or generate those not in the spec."""
    await ctx.values.open(ctx.plan_runs)
    ctx.state.update(ctx.values.unsealed)
    ctx.store.writer.stored = ctx.state.status
    if blocker := await restoring.prepare(ctx):
        ctx.values.external_values = blocker
    else:
        ctx.state.reset(await ctx.values.gather(ctx.state.status))
    ctx.findings.retries += ctx.values.retries


async def _resume(ctx: ReconcileContext) -> None:
    """Continue from an earlier controller's state.

    That is a status which KUDO wrote, times from a clock that was ahead, or an object that was
    deleted to be replaced and has not been created again.
    """
    await kudo_migration.migrate(ctx)
    await stale_times.correct(ctx)
    if not ctx.values.is_locked_out:
        await replacements.finish(ctx)


async def _tear_down(ctx: ReconcileContext) -> Outcome:
    """Run the cleanup plan of a deleted Instance, and delete its objects."""
    outcome = await teardown.advance(ctx)
    stored = ctx.state.as_read.replace(status=ctx.store.writer.stored)
    await plan_run_sync.mirror(ctx.manager, stored)
    return worst([outcome, *ctx.findings.retries])


async def _resolve_desired_state(ctx: ReconcileContext) -> DesiredState | Blocker:
    """Check the spec against its OperatorVersion."""
    instance = ctx.state.instance
    desired = (
        shard_handover.blocker_for(ctx.manager, instance)
        or ctx.manager.tenancy.blocker_for(instance)
        or resolve(instance, ctx.parsed_version, ctx.values.external_values)
    )
    desired = await parameter_rules.validated(ctx.manager.renderer, instance, desired)
    if isinstance(desired, DesiredState):
        desired = await first_install.prepare(ctx, desired)
    if isinstance(desired, Blocker):
        ctx.findings.blocker = desired
    return desired


async def _judge(ctx: ReconcileContext) -> None:
    """Run the probes, judge the checks, and create the PlanRuns of the triggers that are due."""
    await automation.judge(ctx)


async def _run_plans(ctx: ReconcileContext, desired: DesiredState | Blocker) -> Outcome:
    """Fire the schedules that are due, choose the next run, and advance it."""
    await volumes.sync(ctx)  # A lost volume must be known before a plan creates an empty one.
    await scheduling.fire(ctx, desired)
    outputs = ctx.state.outputs
    outcome = await plans.run(ctx, desired)
    await automation.judge_after_runs(ctx, outputs)
    await scheduling.requeue_for_next(ctx, desired)
    return outcome


async def _prune(ctx: ReconcileContext) -> Outcome:
    """Delete the objects that no plan renders, and take adopted ones out of their Helm release."""
    if ctx.state.as_read.spec.suspend:
        return Done()
    return worst([await pruning.prune(ctx), await helm_releases.remove_adopted(ctx)])


async def _correct_drift(ctx: ReconcileContext) -> Outcome:
    """Put back, or report, the objects that someone else has edited or deleted."""
    await volumes.sync(ctx)  # Again, since the plans may have created or deleted claims.
    return await drift_correction.correct(ctx)


async def _renew_certificates(ctx: ReconcileContext) -> Outcome:
    """Renew the certificates that are due, and request the plans that follow a renewal."""
    return await certificate_renewal.renew(ctx)


async def _write_status(ctx: ReconcileContext) -> None:
    """Write the status of the Instance and of its PlanRuns, where it has changed."""
    await ctx.store.save()
    await plan_run_sync.mirror(ctx.manager, ctx.state.instance)


async def _clean_up_requests(ctx: ReconcileContext) -> None:
    """Delete old PlanRuns, and clear a `spec.planExecution` that has been served."""
    instance = ctx.state.as_read
    keep = schedules.limits(ctx.state.status)
    await plan_run_sync.delete_surplus(ctx.manager, instance.metadata, keep)
    if request_is_spent(ctx.state.instance):
        await ctx.store.writer.clear_request(instance.metadata.generation)
