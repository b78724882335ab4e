"""Checks an Instance before its first run, since it may be a copy from a backup."""

from itertools import product

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.api.status import ClaimStatus, InstanceStatus
from kudo_py.controller.context import orphan_marker
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.context.writer import OutdatedError
from kudo_py.controller.instance.volumes import ClaimFinder
from kudo_py.engine.data import checkpoints, volumes
from kudo_py.engine.objects.health import HealthState
from kudo_py.engine.objects.ownership import AWAITING_RESTORE
from kudo_py.engine.scheduling import run_controls
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.errors import listing
from kudo_py.kube.kinds import CLAIM, CONFIG_MAP, SECRET, is_name

_MAX_LISTED = 5


async def prepare(ctx: ReconcileContext) -> Blocker | None:
    """Restore the Instance's checkpoint, and return what it must still wait for."""
    if checkpoints.has_run(ctx.state.status):
        return None
    if ctx.state.as_read.deleting:
        return Blocker("Deleting", "Being deleted.", stalled=False)
    await _drop_stale_run_controls(ctx)
    if ctx.state.status.observed_generation < 0:
        await _resume(ctx)
    return (
        await _stale_owner(ctx)
        or await _missing_data(ctx)
        or checkpoints.skipped_change(ctx.state.instance, ctx.parsed_version)
    )


async def _stale_owner(ctx: ReconcileContext) -> Blocker | None:
    """Block an Instance whose owner is gone, since the garbage collector will delete it."""
    for owner in ctx.state.metadata.owner_references:
        is_ours = owner["apiVersion"] == TYPED_API_VERSION or _is_parent(owner)
        if is_ours and not await _exists(ctx, owner):
            message = (
                f'Its owner is an earlier {owner["kind"]} "{owner["name"]}", so Kubernetes will '
                "delete it. Its data stays, and the present owner creates it again."
            )
            return Blocker("OwnerGone", message, stalled=False)
    return None


def _is_parent(owner: Json) -> bool:
    return (owner["apiVersion"], owner["kind"]) == (API_VERSION, Instance.KIND)


async def _exists(ctx: ReconcileContext, owner: Json) -> bool:
    manager, key = ctx.manager, (ctx.state.metadata.namespace, owner["name"])
    parent = manager.caches.instances.get(key) if _is_parent(owner) else None
    if parent and parent.metadata.uid == owner["uid"]:
        return True
    kind = await manager.discovery.find(owner["apiVersion"], owner["kind"])
    body = await manager.client.find(kind.path(*key)) if kind and is_name(key[1]) else None
    return body is not None and body["metadata"]["uid"] == owner["uid"]


async def _drop_stale_run_controls(ctx: ReconcileContext) -> None:
    """Remove approvals and the like, which were meant for another Instance of this name."""
    if stale := ctx.state.metadata.annotations.keys() & run_controls.ANNOTATIONS:
        await ctx.store.writer.annotate(dict.fromkeys(stale))
        raise OutdatedError


async def _resume(ctx: ReconcileContext) -> None:
    ctx.state.update_from_instance(checkpoints.first_status)
    if well_known.FINALIZER in ctx.state.metadata.finalizers:
        await orphan_marker.create(ctx.manager.client, ctx.state.metadata)
    if request := ctx.state.status.last_request:
        ctx.events.inform(
            "Restored",
            f'The request for plan "{request.plan_name}" in spec.planExecution is from before the '
            "backup, and is not run. To run it, ask again with a new `uid`.",
        )


async def _missing_data(ctx: ReconcileContext) -> Blocker | None:
    claims, secrets, config_maps = checkpoints.awaited_objects(ctx.state.metadata)
    finder, records, missing, replaced = ClaimFinder(ctx), [], [], []
    for name in claims:
        seen = await finder.find(name)
        if seen is None or seen.held_by is not None or seen.health.state is HealthState.FAILED:
            missing.append((CLAIM, name))
        elif seen.ownership.instance not in (None, ctx.key):  # A child's.
            replaced += [] if seen.volume and seen.volume.has_data else [name]
        elif volumes.is_restored(seen, ctx.state.metadata):
            records.append(ClaimStatus(name=name, uid=seen.uid if seen.ownership.instance else ""))
        else:
            replaced.append(name)
    most = len(missing) + _MAX_LISTED  # Each that is missing takes a watch.
    for kind, name in (*product([SECRET], secrets), *product([CONFIG_MAP], config_maps)):
        if len(missing) < most and not await ctx.cluster.read_watched(kind, name, "exists", bool):
            missing.append((kind, name))
    if replaced:
        return volumes.lost_blocker(ctx.state.metadata, replaced)
    if not missing:
        ctx.state.update(InstanceStatus.replace, claims=tuple(records))
        return None
    accepted = sorted(volumes.accepted_losses(ctx.state.metadata))
    names = [name for _, name in missing]
    return Blocker(
        AWAITING_RESTORE,
        f"It was restored from a backup, and waits for "
        f"{listing((f'{kind.name} {name}' for kind, name in missing), _MAX_LISTED)}. Restore "
        "that too, and it goes on. To start afresh without that data, run "
        f"{volumes.how_to_accept(ctx.state.metadata, names, besides=accepted)}.",
    )
