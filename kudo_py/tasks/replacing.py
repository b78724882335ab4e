"""Writing an object, and replacing one that cannot be changed in place."""

from dataclasses import replace

from kudo_py.api.inventory import Replacement
from kudo_py.api.progress import ObjectRef
from kudo_py.engine import storage
from kudo_py.engine.observed import Observed
from kudo_py.engine.outcome import Done, Outcome, Waiting
from kudo_py.kube import ApiError
from kudo_py.tasks import adopting, faults, writing
from kudo_py.tasks.placement import Placement
from kudo_py.tasks.replacement import fixed_fields, growing, renaming, successors
from kudo_py.tasks.scope import Site


async def check(site: Site, items: list[Placement]) -> Outcome | None:
    """Return the refusal that one of these would meet, before any of them is written."""
    instance = site.journal.metadata.namespace, site.journal.metadata.name
    for item in items:
        if item.ref.key[:2] not in (storage.CLAIM, storage.STATEFUL_SET):
            continue
        there = site.within(item.ref.namespace)
        try:
            seen = await there.cluster.seen(item.kind, item.ref.name)
            is_ours = seen and not seen.gone and seen.claim.instance == instance
            if seen and is_ours and (refusal := await growing.why_not_resized(there, item, seen)):
                return refusal
        except ApiError as error:
            return faults.refusal(error, str(item))
    return None


async def await_capacity(site: Site, ref: ObjectRef, seen: Observed) -> Outcome:
    """Say whether the volumes of an object that is otherwise healthy have grown."""
    try:
        return await growing.capacity(site, ref, seen)
    except ApiError as error:
        return faults.refusal(error, str(ref))


async def create(site: Site, item: Placement) -> Outcome:
    """Create an object that does not exist."""
    item = growing.with_size(site, item, None)
    try:
        return await _create(site, item)
    except ApiError as error:
        room = await renaming.make_room(site, item, error, None)
    return await _create(site, item) if isinstance(room, Done) else room


async def update(site: Site, item: Placement, seen: Observed) -> Outcome:
    """Change an object that exists, in place if the server allows that."""
    if refusal := await growing.why_not_resized(site, item, seen):
        return refusal
    item = growing.with_size(site, item, seen)
    try:
        fixed_fields.refuse_what_would_be_ignored(item, seen)
        return await _update(site, item, seen)
    except ApiError as error:
        if renaming.is_collision(error):
            room = await renaming.make_room(site, item, error, seen)
            return await _update(site, item, seen) if isinstance(room, Done) else room
        if not fixed_fields.may_be_the_cause(item, error):
            raise
        removal = await fixed_fields.remove(site, item, seen, error)
    return await _create(site, item) if isinstance(removal, Done) else removal


async def recreate(site: Site, item: Placement, seen: Observed) -> Outcome:
    """Run a Job or a Pod again."""
    # In the foreground, so that the old pods are gone before the new ones start.
    await site.cluster.delete(item.kind, item.ref.name, seen, "Foreground")
    after = await site.cluster.seen(item.kind, item.ref.name)
    if after is None or after.gone:
        return await writing.create(site, item)
    return Waiting(f"{item.ref}: the old one is being deleted")


async def _create(site: Site, item: Placement) -> Outcome:
    if replacement := successors.under_way(site, item):
        body = adopting.as_written(site.journal, item.body, replacement.adopted_pods)
        item = _as_recorded(site, replace(item, body=body), replacement)
        outcome = await successors.create(site, item, replacement)
    else:
        outcome = await writing.create(site, item)
    if item.ref.key[:2] == storage.STATEFUL_SET:
        seen = await site.cluster.seen(item.kind, item.ref.name)
        if seen:
            await growing.catch_up(site, item.ref, seen, always=replacement is not None)
    return outcome


async def _update(site: Site, item: Placement, seen: Observed) -> Outcome:
    replacement = successors.under_way(site, item)
    if replacement and replacement.uid != seen.uid:  # It is the successor, and a crash hid that.
        return await successors.finish(site, _as_recorded(site, item, replacement), replacement)
    return await writing.update(site, replace(item, entry=item.entry.but(replacement=None)), seen)


def _as_recorded(site: Site, item: Placement, replacement: Replacement) -> Placement:
    """A successor is as kept as its predecessor was, and no newer to a rollback."""
    earlier = site.journal.inventory[item.ref.key]
    fresh = earlier.fresh if replacement.uid else item.entry.fresh
    return replace(item, entry=item.entry.but(fresh=fresh, keep=item.entry.keep or earlier.keep))
