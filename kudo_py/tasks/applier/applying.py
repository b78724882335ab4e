"""Putting one rendered object into the cluster, without taking what is someone else's."""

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


async def apply_object(ctx: ApplyContext, item: PreparedObject) -> Outcome:
    """Done when the object is written; its health is another matter."""
    ctx = ctx.within(item.ref.namespace)
    cluster, name = ctx.cluster, item.ref.name
    seen = await cluster.get_cached(item.kind, name)
    instance = ctx.state.metadata.namespace, ctx.state.metadata.name
    if seen and not seen.gone and seen.ownership.instance != instance:
        # The watches see everything. Of another's object, tell only what the Instance may read.
        try:
            seen = await cluster.get_uncached(item.kind, name)
        except ApiError as error:
            if not error.forbidden:
                raise
            seen = None  # So the refusal is the one that an absent object would get.
    if seen is None or seen.gone:
        if item.entry.one_off and _has_had_its_turn(ctx, item, seen):
            return Done()
        if blocked := await volume_guards.why_not_created(ctx, item.ref, item.body):
            return blocked
        try:
            return await replacing.create(ctx, _as_new(ctx, item))
        except ApiError as error:
            seen = await cluster.get_uncached(item.kind, name) if error.conflict else None
            if seen is None:
                raise
    if blocked := volume_guards.why_not_ours(ctx, item.ref, seen):
        return blocked
    if not item.entry.one_off and (blocked := volume_guards.why_not_disturbed(ctx, item.ref)):
        return blocked
    if blocker := await why_not_writable(ctx, item.ref, _as_offered(ctx, seen)):
        if isinstance(blocker, Blocked):
            return await kudo_compat.share(ctx, item.kind, item.ref, item.body, seen, blocker)
        return blocker
    if kudo_compat.must_be_kept(ctx, item, seen):
        item = replace(item, entry=item.entry.replace(keep=True))
    if seen.held_by is not None and not (item.entry.one_off and _is_of_this_run(ctx, item, seen)):
        leaving = f"{item.ref}: the old one is still there: {seen.deletion_message}"
        return Waiting(leaving) if seen.ownership.instance else Retry(leaving)
    freed = await helm_adoption.remove_from_release(cluster, item.kind, item.ref, seen)
    if not isinstance(freed, Observed):
        return freed
    seen = freed
    if _is_spent(ctx, item, seen):
        return await replacing.recreate(ctx, item, seen)
    item = await helm_adoption.without_restart(ctx, item)
    try:
        return await replacing.update(ctx, item, seen)
    except ApiError as error:
        changed = any(sign in str(error) for sign in _UNCHANGEABLE)
        if not (changed and item.entry.one_off):
            raise
        if _is_of_this_run(ctx, item, seen):
            if (entry := ctx.state.inventory.get(item.ref.key)) and entry.uid == seen.uid:
                raise
            # A controller made it, perhaps from older snippets, and stopped before recording it.
            ctx.state.record_object(item.entry.replace(uid=seen.uid))
            return Done()
    return await replacing.recreate(ctx, item, seen)


def _as_offered(ctx: ApplyContext, seen: Observed) -> Observed:
    """A cluster-scoped object follows an Instance that is restored into another namespace."""
    if seen.ownership.instance != (ctx.state.status.restored_from, ctx.state.metadata.name):
        return seen
    return replace(seen, ownership=replace(seen.ownership, adoptable=True))


def _as_new(ctx: ApplyContext, item: PreparedObject) -> PreparedObject:
    """Only what a spec has itself created is removed by its rollback; nothing adopted is."""
    is_fresh = ctx.run.cause.lifecycle and item.entry.pending and not item.entry.origin
    return replace(item, entry=item.entry.replace(fresh=True)) if is_fresh else item


def _is_of_this_run(ctx: ApplyContext, item: PreparedObject, seen: Observed) -> bool:
    entry = ctx.state.inventory.get(item.ref.key)
    if entry and entry.uid == seen.uid:
        return entry.run == ctx.run.number and not entry.deleted
    return seen.run == ctx.run.uid  # A crash came between creating it and recording that.


def _has_had_its_turn(ctx: ApplyContext, item: PreparedObject, gone: Observed | None) -> bool:
    entry = ctx.state.inventory.get(item.ref.key)
    if entry and entry.uid and entry.run == ctx.run.number and not entry.deleted:
        return True
    # A user chooses a request's uid, so an earlier Instance of this name may have had it too.
    is_own = gone and gone.ownership.owner_uid in ("", ctx.state.metadata.uid)
    if gone and is_own and _is_of_this_run(ctx, item, gone):
        ctx.state.record_object(item.entry.replace(uid=gone.uid))
        return True
    return False


def _is_spent(ctx: ApplyContext, item: PreparedObject, seen: Observed) -> bool:
    """Whether it is an earlier run's Job or Pod, which only a new one can do again."""
    if _is_of_this_run(ctx, item, seen):
        return False
    entry = ctx.state.inventory.get(item.ref.key)
    is_written_off = entry is not None and entry.deleted and entry.uid == seen.uid
    parsed_version = ctx.target.parsed_version
    # An upgrade of a chart runs its hooks again, and leaves its other Jobs be.
    is_per_run = parsed_version.conventions.runs_own_jobs and not helm_hooks.is_plain_object(
        parsed_version, item.template, item.body
    )
    if item.entry.one_off and (is_per_run or is_written_off):
        return True
    return seen.finished and seen.health.state is HealthState.FAILED
