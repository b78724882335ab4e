"""Applies one prepared object, unless it belongs to someone else or would endanger data."""

from dataclasses import replace

from kudo_py.engine.base.outcome import Blocked, Done, Outcome, Retry, Waiting
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects.health import HealthState
from kudo_py.engine.objects.observed import Observed
from kudo_py.kube import ApiError
from kudo_py.tasks.applier import helm_adoption, kudo_compat, volume_guards
from kudo_py.tasks.applier.conflicts import why_not_writable
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.applier.replacement import replacing
from kudo_py.tasks.context import ApplyContext

_UNCHANGEABLE = ("field is immutable", "pod updates may not change")


async def apply_object(ctx: ApplyContext, obj: PreparedObject) -> Outcome:
    """Create, update or replace the object. `Done` means written, not healthy."""
    ctx = ctx.within(obj.ref.namespace)
    cluster, name = ctx.cluster, obj.ref.name
    seen = await cluster.get_cached(obj.kind, name)
    instance = ctx.state.metadata.namespace, ctx.state.metadata.name
    if seen and not seen.gone and seen.ownership.instance != instance:
        # The watches see everything. Of another's object, tell only what the Instance may read.
        try:
            seen = await cluster.get_uncached(obj.kind, name)
        except ApiError as error:
            if not error.forbidden:
                raise
            seen = None  # So the refusal is the one that an absent object would get.
    if seen is None or seen.gone:
        if obj.entry.one_off and _has_already_run(ctx, obj, seen):
            return Done()
        if blocked := await volume_guards.why_not_created(ctx, obj.ref, obj.body):
            return blocked
        try:
            return await replacing.create(ctx, _marked_as_fresh(ctx, obj))
        except ApiError as error:
            seen = await cluster.get_uncached(obj.kind, name) if error.conflict else None
            if seen is None:
                raise
    if blocked := volume_guards.why_not_ours(ctx, obj.ref, seen):
        return blocked
    if not obj.entry.one_off and (blocked := volume_guards.why_not_disturbed(ctx, obj.ref)):
        return blocked
    if blocker := await why_not_writable(ctx, obj.ref, _adoptable_if_restored(ctx, seen)):
        if isinstance(blocker, Blocked):
            return await kudo_compat.share(ctx, obj.kind, obj.ref, obj.body, seen, blocker)
        return blocker
    if kudo_compat.must_be_kept(ctx, obj, seen):
        obj = replace(obj, entry=obj.entry.replace(keep=True))
    if seen.held_by is not None and not (obj.entry.one_off and _is_of_this_run(ctx, obj, seen)):
        message = f"{obj.ref}: the old one is still there: {seen.deletion_message}"
        return Waiting(message) if seen.ownership.instance else Retry(message)
    released = await helm_adoption.remove_from_release(cluster, obj.kind, obj.ref, seen)
    if not isinstance(released, Observed):
        return released
    seen = released
    if _must_be_recreated(ctx, obj, seen):
        return await replacing.recreate(ctx, obj, seen)
    obj = await helm_adoption.without_restart(ctx, obj)
    try:
        return await replacing.update(ctx, obj, seen)
    except ApiError as error:
        changed = any(sign in str(error) for sign in _UNCHANGEABLE)
        if not (changed and obj.entry.one_off):
            raise
        if _is_of_this_run(ctx, obj, seen):
            if (entry := ctx.state.inventory.get(obj.ref.key)) and entry.uid == seen.uid:
                raise
            # A controller made it, perhaps from older snippets, and stopped before recording it.
            ctx.state.record_object(obj.entry.replace(uid=seen.uid))
            return Done()
    return await replacing.recreate(ctx, obj, seen)


def _adoptable_if_restored(ctx: ApplyContext, seen: Observed) -> Observed:
    """Let a cluster-scoped object follow an Instance that is restored into another namespace."""
    if seen.ownership.instance != (ctx.state.status.restored_from, ctx.state.metadata.name):
        return seen
    return replace(seen, ownership=replace(seen.ownership, adoptable=True))


def _marked_as_fresh(ctx: ApplyContext, obj: PreparedObject) -> PreparedObject:
    """Mark the object as created by this spec. A rollback removes those, and no adopted one."""
    is_fresh = ctx.run.cause.lifecycle and obj.entry.pending and not obj.entry.origin
    return replace(obj, entry=obj.entry.replace(fresh=True)) if is_fresh else obj


def _is_of_this_run(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> bool:
    entry = ctx.state.inventory.get(obj.ref.key)
    if entry and entry.uid == seen.uid:
        return entry.run == ctx.run.number and not entry.deleted
    return seen.run == ctx.run.uid  # A crash came between creating it and recording that.


def _has_already_run(ctx: ApplyContext, obj: PreparedObject, gone: Observed | None) -> bool:
    """Return whether this run has already created a one-off object that is now gone."""
    entry = ctx.state.inventory.get(obj.ref.key)
    if entry and entry.uid and entry.run == ctx.run.number and not entry.deleted:
        return True
    # A user chooses a request's uid, so an earlier Instance of this name may have had it too.
    is_own = gone and gone.ownership.owner_uid in ("", ctx.state.metadata.uid)
    if gone and is_own and _is_of_this_run(ctx, obj, gone):
        ctx.state.record_object(obj.entry.replace(uid=gone.uid))
        return True
    return False


def _must_be_recreated(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> bool:
    """Return whether it is an earlier run's Job or Pod, which only a new one can run again."""
    if _is_of_this_run(ctx, obj, seen):
        return False
    entry = ctx.state.inventory.get(obj.ref.key)
    is_written_off = entry is not None and entry.deleted and entry.uid == seen.uid
    parsed_version = ctx.target.parsed_version
    # An upgrade of a chart runs its hooks again, and leaves its other Jobs be.
    is_per_run = parsed_version.conventions.runs_own_jobs and not helm_hooks.is_plain_object(
        parsed_version, obj.template, obj.body
    )
    if obj.entry.one_off and (is_per_run or is_written_off):
        return True
    return seen.finished and seen.health.state is HealthState.FAILED
