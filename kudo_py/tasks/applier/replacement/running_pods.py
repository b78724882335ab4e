"""What a StatefulSet's successor needs so that the pods which it adopts stay as they are."""

from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.replacement import carried, policy, stateful_sets
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.placement import Placement
from kudo_py.tasks.applier.replacement import growing, in_place, successors
from kudo_py.tasks.context import ApplyContext


async def additions_to_keep(
    ctx: ApplyContext, item: Placement, seen: Observed, live: Json
) -> Json | Failed:
    """Return what others have added, or a refusal if something would be lost without consent."""
    if policy.cascade_for(live, item.body) != "Orphan":
        return {}
    body, applied = await in_place.applied(ctx, item, seen, live)
    may_lose = policy.annotation_of(item.body) == "true" or growing.is_restoring(ctx, item)
    if not may_lose and stateful_sets.holds_pods_back(live, applied):
        return Failed(api_errors.INVALID, f"{item} {policy.LOSES_REVISION}")
    added = carried.additions_of(body, applied)
    if not (cause := added and await _why_not_kept(ctx, item, added)):
        return added
    if not may_lose:
        return Failed(api_errors.INVALID, f"{item} {policy.loses_additions(cause)}")
    ctx.events.warn("FieldsLost", f"{item.ref} loses what others have added to it: {cause}")
    return {}


async def _why_not_kept(ctx: ApplyContext, item: Placement, added: Json) -> str:
    if ctx.redactor.holds_secret(added):
        return "it holds a secret value, which the status must not"
    successor = replace(item, body=carried.with_additions(item.body, added))
    return str(await successors.rejection(ctx, successor) or "")
