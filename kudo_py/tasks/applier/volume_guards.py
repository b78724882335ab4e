"""Keeps a run from destroying data.

It could do so by creating a lost claim anew, by restarting the pod that keeps a deleted claim
alive, or by using what another operator has kept.
"""

from kudo_py.api.base import GROUP, Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.outcome import Blocked
from kudo_py.engine.data import retained_values, volumes
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import NOT_OWNED, left_by_another
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM, is_name
from kudo_py.tasks.context import ApplyContext


def why_not_disturbed(ctx: ApplyContext, ref: ObjectRef) -> Blocked | None:
    """Return why a pod or a workload must be neither changed nor deleted, if so."""
    claims = ctx.state.status.claims
    held = [claim for claim in claims if any(each.key == ref.key for each in claim.held_by)]
    blocker = volumes.claims_blocker(ctx.state.metadata, held)
    return (
        Blocked(blocker.reason, f"{ref} is left as it is. {blocker.message}") if blocker else None
    )


async def why_not_created(ctx: ApplyContext, ref: ObjectRef, body: Json) -> Blocked | None:
    """Return why an object that does not exist must not be created, if so."""
    kind, metadata = ref.key[:2], ctx.state.metadata
    if not (names := list(filter(is_name, storage.claims_of(kind, body)))):
        return None
    guarded = {each.name for each in volumes.protected_claims(ctx.state.status)}
    lost = [ref.qualified_name] if kind == storage.CLAIM and ref.qualified_name in guarded else []
    for name in names if kind != storage.CLAIM else ():
        seen = await _claim(ctx, name)
        claim = ObjectRef(
            api_version=CLAIM.api_version, kind=CLAIM.name, name=name, namespace=ref.namespace
        )
        if seen and (blocker := why_not_ours(ctx, claim, seen)):
            return blocker
        if kind == storage.STATEFUL_SET and claim.qualified_name in guarded and seen is None:
            lost.append(claim.qualified_name)
    if not lost:
        return None
    ctx.state.update(volumes.with_lost_claims, lost)
    loss = volumes.lost_blocker(metadata, lost)
    return Blocked(loss.reason, loss.message)


def why_not_ours(ctx: ApplyContext, ref: ObjectRef, seen: Observed) -> Blocked | None:
    """Return `Blocked` if an Instance of this name, but of another operator, kept the object."""
    if (
        seen.ownership.instance != (ctx.state.metadata.namespace, ctx.state.metadata.name)
        or not left_by_another(seen.ownership, ctx.target.parsed_version.spec.operator.name)
        or seen.ownership.owner_uid
        or ref.key[:2] == (GROUP, Instance.KIND)  # A child is labelled with its own operator.
    ):
        return None
    # An upgrade may change the operator, as to a flavour of it.
    entry = ctx.state.inventory.get(ref.key)
    if seen.uid in (entry and entry.uid, *(each.uid for each in ctx.state.status.claims)):
        return None
    return Blocked(
        NOT_OWNED, retained_values.other_operator_message(str(ref), seen.ownership.operator)
    )


async def _claim(ctx: ApplyContext, name: str) -> Observed | None:
    try:
        seen = await ctx.cluster.get_cached(CLAIM, name)
    except ApiError as error:
        if not error.forbidden:
            raise
        return None
    return seen if seen and not seen.gone else None
