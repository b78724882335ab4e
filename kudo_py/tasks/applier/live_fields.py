"""Makes the extra API requests that an apply over a live object needs."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.api.progress import qualified
from kudo_py.engine.base.trees import merged
from kudo_py.engine.fields import merging, replicas
from kudo_py.engine.fields.normalizing import normalized
from kudo_py.engine.fields.nulls import rejected_nulls, with_emptied
from kudo_py.engine.fields.preparation import ApplyInputs, PreparedApply
from kudo_py.engine.fields.replicas import Autoscaler
from kudo_py.engine.objects.authorship import authorship_of
from kudo_py.engine.objects.managed_fields import Path
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import ownership_of
from kudo_py.kube import ApiError
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.context import ApplyContext

# The server gives these no default that could stand in the way.
_PLAIN_KINDS = ("ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding")


async def read(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> Json | None:
    """Return the live object, or None if the apply need not or cannot take it into account."""
    entry = ctx.state.inventory.get(obj.ref.key)
    is_untouched = (
        entry is not None
        and (entry.uid, entry.fields) == (seen.uid, seen.authorship.fields)
        and not seen.authorship.editor
    )
    is_plain = obj.kind.name in _PLAIN_KINDS and obj.kind.group in (
        "",
        "rbac.authorization.k8s.io",
    )
    if is_untouched and is_plain:
        return None
    try:
        live = await ctx.cluster.read(obj.kind, obj.ref.name)
    except ApiError as error:
        if not error.forbidden:
            raise
        return None
    # Only the object whose ownership was checked. The apply's guard refuses any other.
    if live is None or live["metadata"]["uid"] != seen.uid:
        return None
    claim = ownership_of(live)
    is_withdrawn = seen.ownership.adoptable and not claim.adoptable
    return live if claim.instance == seen.ownership.instance and not is_withdrawn else None


async def apply_inputs(
    ctx: ApplyContext, obj: PreparedObject, seen: Observed, body: Json, live: Json
) -> ApplyInputs:
    """Gather what `prepare` must know to decide which of the live fields stay."""
    instance, entry = ctx.state.metadata, ctx.state.inventory.get(obj.ref.key)
    known = entry if entry and entry.uid == seen.uid else None
    is_marked = seen.ownership.instance == (instance.namespace, instance.name)
    is_plan = obj.entry.pending is not None
    is_edited = known is not None and known.fields not in ("", authorship_of(live).fields)
    last = (
        await ctx.renderings.last_applied(ctx, known) if known and is_plan and is_edited else None
    )
    return ApplyInputs(
        is_plan=is_plan,
        is_adoption=not (known or is_marked),
        is_edited=is_edited,
        last_applied=last and normalized(last),
        autoscalers=await _autoscalers(ctx, obj) if replicas.would_change(body, live) else (),
    )


async def _autoscalers(ctx: ApplyContext, obj: PreparedObject) -> list[Autoscaler]:
    found = await ctx.cluster.autoscalers(obj.kind, obj.ref.name)
    return [each for each in found if not await _is_leaving(ctx, obj, each)]


async def _is_leaving(ctx: ApplyContext, obj: PreparedObject, autoscaler: Autoscaler) -> bool:
    """Return whether the autoscaler is ours, and is removed by the present change or rollback."""
    group, kind, name = autoscaler.key
    entry = ctx.state.inventory.get((group, kind, qualified(obj.ref.namespace, name)))
    if entry is None or entry.requested or entry.keep:
        return False
    if entry.obsolete or (entry.deleted and entry.run == ctx.run.number):
        return True
    if obj.entry.pending is None:
        return entry.fresh
    if not ctx.run.cause.lifecycle or entry.run == ctx.run.number:
        return False
    return any(
        each.key == entry.key for each in await ctx.renderings.leftovers(ctx.target, ctx.run)
    )


async def reassign(ctx: ApplyContext, obj: PreparedObject, live: Json, entries: list[Json]) -> Json:
    """Give the object these `managedFields`, provided that it is still as it was read."""
    metadata = live["metadata"]
    if entries == metadata.get("managedFields", []):
        return live
    # The server takes one empty entry to mean none.
    change = {"managedFields": entries or [{}], "resourceVersion": metadata["resourceVersion"]}
    return await ctx.cluster.patch(obj.kind, obj.ref.name, {"metadata": change})


async def empty_collections(
    ctx: ApplyContext, obj: PreparedObject, prepared: PreparedApply, live: Json, error: ApiError
) -> Json | None:
    """Empty the maps and lists that the apply would, if there are any and it would then succeed."""
    if not rejected_nulls(str(error)):
        return None
    emptied = with_emptied(merging.applied(prepared.body, prepared.live), live)
    if emptied == live or not await _is_acceptable(ctx, obj, prepared):
        return None
    guard = {"resourceVersion": live["metadata"]["resourceVersion"]}
    change = merged(merging.merge_patch(live, emptied), ("metadata",), guard)
    return await ctx.cluster.patch(obj.kind, obj.ref.name, change)


async def conflicting_fields(
    ctx: ApplyContext, obj: PreparedObject, prepared: PreparedApply, error: ApiError
) -> list[Path]:
    """Return the live fields, not set by the template, that make the server reject the apply.

    Only the server knows which fields of a kind exclude each other, so it is asked in dry runs.
    """

    async def suffices(paths: list[Path]) -> bool:
        return await _is_acceptable(ctx, obj, prepared.removing(paths))

    tiers = prepared.suspects() if error.code == HTTPStatus.UNPROCESSABLE_ENTITY else []
    if tiers and not await suffices([]):  # Or the refusal is one that no dry run shows.
        for suspects in tiers:
            if await suffices(suspects):
                return await _fewest(suspects, [], suffices)
    return []


async def _is_acceptable(ctx: ApplyContext, obj: PreparedObject, prepared: PreparedApply) -> bool:
    change = merging.merge_patch(prepared.live, merging.applied(prepared.body, prepared.live))
    try:
        await ctx.cluster.dry_run_patch(obj.kind, obj.ref.name, change)
    except ApiError as error:
        if not (error.invalid or error.forbidden):
            raise
        return False
    return True


async def _fewest(
    paths: list[Path], others: list[Path], suffices: Callable[[list[Path]], Awaitable[bool]]
) -> list[Path]:
    """Return those of `paths` that are needed beside `others`, given that all of them suffice."""
    if len(paths) == 1:
        return paths
    first, second = paths[: len(paths) // 2], paths[len(paths) // 2 :]
    for half in (first, second):
        if await suffices(others + half):
            return await _fewest(half, others, suffices)
    first = await _fewest(first, others + second, suffices)
    return first + await _fewest(second, others + first, suffices)
