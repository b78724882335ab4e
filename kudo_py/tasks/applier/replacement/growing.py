"""Enlarges claims to the size that their templates ask for, and waits for the capacity."""

from dataclasses import replace
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Cause
from kudo_py.engine.base.outcome import Done, Failed, Outcome, worst
from kudo_py.engine.base.trees import merged
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import ownership_of
from kudo_py.engine.objects.storage import Size, Volume
from kudo_py.engine.replacement import carried, growth, policy, rejections, stateful_sets
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM, POD, is_name
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.context import ApplyContext


class _Claim(NamedTuple):
    body: Json
    wanted: Size
    earlier: Size | None
    """The size that its template asked for until now."""

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @property
    def needs_request(self) -> bool:
        return growth.needs_request(storage.volume_of(self.body), self.wanted, self.earlier)


def is_restoring(ctx: ApplyContext, obj: PreparedObject) -> bool:
    """Return whether the object is being put back as a completed spec had it."""
    return obj.entry.pending is None or policy.is_earlier_revision(
        ctx.state.status, ctx.target.revision
    )


async def why_not_resized(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> Failed | None:
    """Return why the claims cannot have their new sizes, if so.

    It writes nothing, and asks the server only if a size has changed. Going back to a completed
    spec leaves a grown volume as it is.
    """
    if obj.entry.pending is None:  # A repair or a rollback.
        return None
    may_refuse = not is_restoring(ctx, obj)
    for claim in await _resized_claims(ctx, obj, seen):
        volume, earlier = storage.volume_of(claim.body), claim.earlier
        if may_refuse and earlier and growth.shrinks(volume, claim.wanted, earlier):
            return growth.cannot_shrink(str(obj), claim.name, claim.wanted, earlier)
        is_changed = earlier != claim.wanted if earlier else volume.requested < claim.wanted
        if may_refuse and seen.volume and not volume.is_bound and is_changed:
            return growth.not_bound(str(obj), volume)
        if claim.needs_request and not await _request(ctx, obj.ref, claim, dry_run=True):
            return growth.cannot_expand(str(obj), claim.body, claim.wanted)
    return None


def with_size(ctx: ApplyContext, obj: PreparedObject, seen: Observed | None) -> PreparedObject:
    """Record the size that a claim's template asks for, and keep a request that cannot change."""
    wanted = storage.request_of(obj.body) if obj.ref.key[:2] == storage.CLAIM else None
    if wanted is None:
        return obj
    body, volume = obj.body, seen.volume if seen else None
    if volume and not growth.needs_request(volume, wanted, _recorded_size(ctx, obj.ref)):
        size = wanted if wanted == volume.requested else volume.requested
        body = merged(body, storage.REQUEST[:-1], {"storage": size.text})
    return replace(obj, body=body, entry=obj.entry.replace(size=wanted.text))


async def enlarge(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> None:
    """Make each of a StatefulSet's claims ask for its new size."""
    for claim in await _resized_claims(ctx, obj, seen):
        await _request_or_warn(ctx, obj.ref, claim)
        volume = storage.volume_of(claim.body)
        if claim.earlier and growth.shrinks(volume, claim.wanted, claim.earlier):
            message = f"PersistentVolumeClaim {claim.name} keeps {volume.capacity}."
            ctx.events.warn(growth.CANNOT_RESIZE, f"{message} A volume cannot shrink.")


async def enlarge_lagging(
    ctx: ApplyContext, ref: ObjectRef, seen: Observed, *, always: bool = False
) -> None:
    """Enlarge the claims that are smaller than a live StatefulSet's templates.

    These existed before it did, or were not bound yet when it grew. Each is tried once in a run.
    """
    tried = ctx.memory.actions(ctx.run.uid)
    lagging = {
        (ref.key, name, wanted)
        for name, volume, wanted in await _watched_claims(ctx, ref, seen)
        if growth.needs_request(volume, wanted, None)
    }
    if not seen.claim_sizes or (lagging <= tried and not always):
        return
    try:
        for claim in await _claims_of(ctx, ref.name, dict(seen.claim_sizes), {}):
            await _request_or_warn(ctx, ref, claim)
    except ApiError as error:
        if not error.forbidden:
            raise
        ctx.events.warn(growth.CANNOT_RESIZE, f"The claims of {ref} keep their sizes: {error}")
    tried |= lagging


async def capacity(ctx: ApplyContext, ref: ObjectRef, seen: Observed) -> Outcome:
    """Return `Done` once a claim, or each claim of a StatefulSet, has its template's size."""
    if ctx.run.cause is Cause.ROLLBACK:
        return Done()
    if (volume := seen.volume) and (wanted := _recorded_size(ctx, ref)):
        is_mounted = volume.awaits_node and await _is_mounted(ctx, ref.name)
        return growth.progress(ref.qualified_name, volume, wanted, is_mounted=is_mounted)
    await enlarge_lagging(ctx, ref, seen)
    return worst(
        [
            growth.progress(name, volume, wanted, is_mounted=name in seen.claims)
            for name, volume, wanted in await _watched_claims(ctx, ref, seen)
        ]
    )


def _recorded_size(ctx: ApplyContext, ref: ObjectRef) -> Size | None:
    entry = ctx.state.inventory.get(ref.key)
    return storage.size_of(entry.size) if entry else None


async def _resized_claims(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> list[_Claim]:
    """Return the claims whose template asks for another size than it did."""
    if seen.volume:
        wanted = storage.request_of(obj.body)
        if wanted is None or wanted == seen.volume.requested:
            return []
        if (live := await ctx.cluster.read(CLAIM, obj.ref.name)) is None:
            return []
        is_ours = not carried.is_set_by_another(live, storage.REQUEST)
        earlier = _recorded_size(ctx, obj.ref) or (seen.volume.requested if is_ours else None)
        return [_Claim(live, wanted, earlier)]
    before = dict(seen.claim_sizes)
    sizes = storage.template_sizes(obj.body) if before else ()
    changed = {name: size for name, size in sizes if before.get(name, size) != size}
    return await _claims_of(ctx, obj.ref.name, changed, before) if changed else []


async def _claims_of(
    ctx: ApplyContext, stateful_set: str, sizes: dict[str, Size], before: dict[str, Size]
) -> list[_Claim]:
    """List a StatefulSet's claims by name: scaled-down ordinals count, and may lack labels."""
    instance, claims = (ctx.state.metadata.namespace, ctx.state.metadata.name), []
    for body in await ctx.cluster.select(CLAIM, ""):
        template = stateful_sets.template_of(body["metadata"]["name"], stateful_set)
        is_ours = ownership_of(body).instance in (None, instance)
        if template in sizes and is_ours and "deletionTimestamp" not in body["metadata"]:
            claims.append(_Claim(body, sizes[template], before.get(template)))
    return claims


async def _watched_claims(
    ctx: ApplyContext, ref: ObjectRef, seen: Observed
) -> list[tuple[str, Volume, Size]]:
    """Return each claim of a StatefulSet that the watch shows, with its template's size."""
    if not (sizes := dict(seen.claim_sizes)):
        return []
    recorded = (each.name.rpartition("/") for each in ctx.state.status.claims)
    names = {*seen.claims, *(name for namespace, _, name in recorded if namespace == ref.namespace)}
    found = []
    for name in sorted(filter(is_name, names)):
        if wanted := sizes.get(stateful_sets.template_of(name, ref.name)):
            claim = await ctx.cluster.get_cached(CLAIM, name)
            if claim and claim.volume and not claim.gone:
                found.append((name, claim.volume, wanted))
    return found


async def _request_or_warn(ctx: ApplyContext, owner: ObjectRef, claim: _Claim) -> None:
    if not claim.needs_request:
        return
    if await _request(ctx, owner, claim, dry_run=False):
        message = f"Asked for {claim.wanted} for PersistentVolumeClaim {claim.name}."
        ctx.events.inform("ClaimResizing", message)
    else:
        ctx.events.warn(growth.CANNOT_RESIZE, growth.stays_small(claim.body, owner, claim.wanted))


async def _request(ctx: ApplyContext, owner: ObjectRef, claim: _Claim, *, dry_run: bool) -> bool:
    """Ask for the new size, and return whether the claim's storage class can expand.

    Only the server can tell, since a tenant may not read the class.
    """
    instance = ctx.state.metadata
    # With our labels, the watch reports its capacity.
    metadata: Json = {
        "uid": claim.body["metadata"]["uid"],
        "labels": {
            well_known.HERITAGE: well_known.HERITAGE_VALUE,
            well_known.INSTANCE: instance.name,
        },
    }
    if owner.namespace:
        metadata["annotations"] = {well_known.INSTANCE_NAMESPACE: instance.namespace}
    change = merged({"metadata": metadata}, storage.REQUEST[:-1], {"storage": claim.wanted.text})
    try:
        await (ctx.cluster.dry_run_patch if dry_run else ctx.cluster.patch)(
            CLAIM, claim.name, change
        )
    except ApiError as error:
        if not rejections.cannot_expand(str(error)):
            raise
        return False
    return True


async def _is_mounted(ctx: ApplyContext, claim: str) -> bool:
    try:
        pods = await ctx.cluster.select(POD, "")
    except ApiError as error:
        if not error.forbidden:
            raise
        return False
    running = (pod for pod in pods if pod["status"].get("phase") == "Running")
    return any(claim in storage.claims_of(("", POD.name), pod) for pod in running)
