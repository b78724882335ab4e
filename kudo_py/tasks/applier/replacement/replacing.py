"""Writing an object, and replacing one that cannot be changed in place."""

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


async def check_sizes(ctx: ApplyContext, items: list[PreparedObject]) -> Outcome | None:
    """Return the refusal that one of these would meet, before any of them is written."""
    instance = ctx.state.metadata.namespace, ctx.state.metadata.name
    for item in items:
        if item.ref.key[:2] not in (storage.CLAIM, storage.STATEFUL_SET):
            continue
        there = ctx.within(item.ref.namespace)
        try:
            seen = await there.cluster.get_cached(item.kind, item.ref.name)
            is_ours = seen and not seen.gone and seen.ownership.instance == instance
            if seen and is_ours and (refusal := await growing.why_not_resized(there, item, seen)):
                return refusal
        except ApiError as error:
            return api_errors.outcome_for(error, str(item))
    return None


async def await_capacity(ctx: ApplyContext, ref: ObjectRef, seen: Observed) -> Outcome:
    """Say whether the volumes of an object that is otherwise healthy have grown."""
    try:
        return await growing.capacity(ctx, ref, seen)
    except ApiError as error:
        return api_errors.outcome_for(error, str(ref))


async def create(ctx: ApplyContext, item: PreparedObject) -> Outcome:
    """Create an object that does not exist."""
    item = growing.with_size(ctx, item, None)
    try:
        return await _create(ctx, item)
    except ApiError as error:
        room = await renaming.make_room(ctx, item, error, None)
    return await _create(ctx, item) if isinstance(room, Done) else room


async def update(ctx: ApplyContext, item: PreparedObject, seen: Observed) -> Outcome:
    """Change an object that exists, in place if the server allows that."""
    if refusal := await growing.why_not_resized(ctx, item, seen):
        return refusal
    item = growing.with_size(ctx, item, seen)
    try:
        fixed_fields.refuse_what_would_be_ignored(item, seen)
        return await _update(ctx, item, seen)
    except ApiError as error:
        if renaming.is_collision(error):
            room = await renaming.make_room(ctx, item, error, seen)
            return await _update(ctx, item, seen) if isinstance(room, Done) else room
        if not fixed_fields.may_be_the_cause(item, error):
            raise
        removal = await fixed_fields.remove(ctx, item, seen, error)
    return await _create(ctx, item) if isinstance(removal, Done) else removal


async def recreate(ctx: ApplyContext, item: PreparedObject, seen: Observed) -> Outcome:
    """Run a Job or a Pod again."""
    # In the foreground, so that the old pods are gone before the new ones start.
    if await delete_object(ctx.cluster, item.kind, item.ref.name, seen, "Foreground"):
        return Waiting(f"{item.ref}: the old one is being deleted")
    return await writing.create(ctx, item)


async def _create(ctx: ApplyContext, item: PreparedObject) -> Outcome:
    if replacement := successors.under_way(ctx, item):
        body = helm_adoption.as_written(ctx, item.body, replacement.adopted_pods)
        item = _as_recorded(ctx, replace(item, body=body), replacement)
        outcome = await successors.create(ctx, item, replacement)
    else:
        outcome = await writing.create(ctx, item)
    if item.ref.key[:2] == storage.STATEFUL_SET:
        seen = await ctx.cluster.get_cached(item.kind, item.ref.name)
        if seen:
            await growing.catch_up(ctx, item.ref, seen, always=replacement is not None)
    return outcome


async def _update(ctx: ApplyContext, item: PreparedObject, seen: Observed) -> Outcome:
    replacement = successors.under_way(ctx, item)
    if replacement and replacement.uid != seen.uid:  # It is the successor, and a crash hid that.
        return await successors.finish(ctx, _as_recorded(ctx, item, replacement), replacement)
    return await writing.update(
        ctx, replace(item, entry=item.entry.replace(replacement=None)), seen
    )


def _as_recorded(
    ctx: ApplyContext, item: PreparedObject, replacement: Replacement
) -> PreparedObject:
    """A successor is as kept as its predecessor was, and no newer to a rollback."""
    earlier = ctx.state.inventory[item.ref.key]
    fresh = earlier.fresh if replacement.uid else item.entry.fresh
    return replace(
        item, entry=item.entry.replace(fresh=fresh, keep=item.entry.keep or earlier.keep)
    )
