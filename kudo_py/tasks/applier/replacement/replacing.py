"""Creates or updates an object, and replaces one that cannot be changed in place."""

from dataclasses import replace

from kudo_py.api.inventory import Replacement
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.outcome import Done, Outcome, Waiting
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import Observed
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import helm_adoption, writing
from kudo_py.tasks.applier.deleting import delete_object
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.applier.replacement import fixed_fields, growing, renaming, successors
from kudo_py.tasks.context import ApplyContext


async def check_sizes(ctx: ApplyContext, objects: list[PreparedObject]) -> Outcome | None:
    """Return why one of these objects cannot be resized, before any of them is written."""
    instance = ctx.state.metadata.namespace, ctx.state.metadata.name
    for obj in objects:
        if obj.ref.key[:2] not in (storage.CLAIM, storage.STATEFUL_SET):
            continue
        there = ctx.within(obj.ref.namespace)
        try:
            seen = await there.cluster.get_cached(obj.kind, obj.ref.name)
            is_ours = seen and not seen.gone and seen.ownership.instance == instance
            if seen and is_ours and (refusal := await growing.why_not_resized(there, obj, seen)):
                return refusal
        except ApiError as error:
            return api_errors.outcome_for(error, str(obj))
    return None


async def await_capacity(ctx: ApplyContext, ref: ObjectRef, seen: Observed) -> Outcome:
    """Return `Done` once the volumes of an otherwise healthy object have grown."""
    try:
        return await growing.capacity(ctx, ref, seen)
    except ApiError as error:
        return api_errors.outcome_for(error, str(ref))


async def create(ctx: ApplyContext, obj: PreparedObject) -> Outcome:
    """Create an object that does not exist."""
    obj = growing.with_size(ctx, obj, None)
    try:
        return await _create(ctx, obj)
    except ApiError as error:
        room = await renaming.make_room(ctx, obj, error, None)
    return await _create(ctx, obj) if isinstance(room, Done) else room


async def update(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> Outcome:
    """Change an object that exists, in place if the server allows that."""
    if refusal := await growing.why_not_resized(ctx, obj, seen):
        return refusal
    obj = growing.with_size(ctx, obj, seen)
    try:
        fixed_fields.reject_ignored_change(obj, seen)
        return await _update(ctx, obj, seen)
    except ApiError as error:
        if renaming.is_collision(error):
            room = await renaming.make_room(ctx, obj, error, seen)
            return await _update(ctx, obj, seen) if isinstance(room, Done) else room
        if not fixed_fields.may_be_the_cause(obj, error):
            raise
        removal = await fixed_fields.remove(ctx, obj, seen, error)
    return await _create(ctx, obj) if isinstance(removal, Done) else removal


async def recreate(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> Outcome:
    """Run a Job or a Pod again."""
    # In the foreground, so that the old pods are gone before the new ones start.
    if await delete_object(ctx.cluster, obj.kind, obj.ref.name, seen, "Foreground"):
        return Waiting(f"{obj.ref}: the old one is being deleted")
    return await writing.create(ctx, obj)


async def _create(ctx: ApplyContext, obj: PreparedObject) -> Outcome:
    if replacement := successors.in_progress(ctx, obj):
        body = helm_adoption.as_written(ctx, obj.body, replacement.adopted_pods)
        obj = _as_recorded(ctx, replace(obj, body=body), replacement)
        outcome = await successors.create(ctx, obj, replacement)
    else:
        outcome = await writing.create(ctx, obj)
    if obj.ref.key[:2] == storage.STATEFUL_SET:
        seen = await ctx.cluster.get_cached(obj.kind, obj.ref.name)
        if seen:
            await growing.enlarge_lagging(ctx, obj.ref, seen, always=replacement is not None)
    return outcome


async def _update(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> Outcome:
    replacement = successors.in_progress(ctx, obj)
    if replacement and replacement.uid != seen.uid:  # It is the successor, and a crash hid that.
        return await successors.finish(ctx, _as_recorded(ctx, obj, replacement), replacement)
    return await writing.update(ctx, replace(obj, entry=obj.entry.replace(replacement=None)), seen)


def _as_recorded(
    ctx: ApplyContext, obj: PreparedObject, replacement: Replacement
) -> PreparedObject:
    """Give a successor its predecessor's `keep` and `fresh` flags."""
    earlier = ctx.state.inventory[obj.ref.key]
    fresh = earlier.fresh if replacement.uid else obj.entry.fresh
    return replace(obj, entry=obj.entry.replace(fresh=fresh, keep=obj.entry.keep or earlier.keep))
