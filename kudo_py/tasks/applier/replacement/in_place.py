"""What an object would be if the server let it change in place, to tell what replacing it loses."""

from kudo_py.api.base import Json
from kudo_py.engine.fields import merging
from kudo_py.engine.fields.normalizing import with_live_claim_labels
from kudo_py.engine.fields.preparation import prepare
from kudo_py.engine.objects.observed import Observed
from kudo_py.tasks.applier import live_fields, writing
from kudo_py.tasks.applier.placement import Placement
from kudo_py.tasks.context import ApplyContext


async def applied(
    ctx: ApplyContext, item: Placement, seen: Observed, live: Json
) -> tuple[Json, Json]:
    """Return the body that would be applied, and the object that would come of it."""
    body = with_live_claim_labels(writing.body_of(ctx, item), live)
    prepared = prepare(body, live, await live_fields.apply_inputs(ctx, item, seen, body, live))
    return body, merging.applied(prepared.body, prepared.live)
