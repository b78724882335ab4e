"""Replacing an object that cannot be changed in place."""

from kudo_py.engine.observed import Observed
from kudo_py.engine.outcome import Outcome, Waiting
from kudo_py.tasks import writing
from kudo_py.tasks.placement import Placement
from kudo_py.tasks.scope import Site


async def create(site: Site, item: Placement) -> Outcome:
    """Create an object that does not exist."""
    return await writing.create(site, item)


async def update(site: Site, item: Placement, seen: Observed) -> Outcome:
    """Change an object that exists."""
    return await writing.update(site, item, seen)


async def recreate(site: Site, item: Placement, seen: Observed) -> Outcome:
    # In the foreground, so that the old pods are gone before the new ones start.
    await site.cluster.delete(item.kind, item.ref.name, seen, "Foreground")
    after = await site.cluster.seen(item.kind, item.ref.name)
    if after is None or after.gone:
        return await writing.create(site, item)
    return Waiting(f"{item.ref}: the old one is being deleted")
