"""What an object would be if the server let it change in place, to tell what replacing it loses."""

from kudo_py.api.base import Json
from kudo_py.engine.fields import merging
from kudo_py.engine.fields.normalizing import fitted
from kudo_py.engine.fields.preparation import prepare
from kudo_py.engine.observed import Observed
from kudo_py.tasks import live_fields, writing
from kudo_py.tasks.placement import Placement
from kudo_py.tasks.scope import Site


async def applied(site: Site, item: Placement, seen: Observed, live: Json) -> tuple[Json, Json]:
    """Return the body that would be applied, and the object that would come of it."""
    body = fitted(writing.body_of(site, item), live)
    prepared = prepare(body, live, await live_fields.situation(site, item, seen, body, live))
    return body, merging.applied(prepared.body, prepared.live)
