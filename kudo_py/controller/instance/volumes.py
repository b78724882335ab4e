"""Keeps `status.claims` true. It reads watches, and makes requests only when a claim changes."""

from collections.abc import Set
from dataclasses import replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.status import ClaimState, ClaimStatus, InstanceStatus
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.data import checkpoints, volumes
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.engine.objects.ownership import CLAIM_LOST
from kudo_py.engine.parameters.values import shown
from kudo_py.errors import suggest
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM, POD, is_name

# Each missing claim that is waited for takes a watch of its own.
_MAX_WATCHED = 10


async def sync(ctx: ReconcileContext) -> None:
    """Record the claims that are now bound, and what has become of the others."""
    status = ctx.state.status
    if status.run is None:
        return
    is_first_time, ctx.findings.is_loss_accepted = not ctx.findings.is_loss_accepted, True
    sets = await ctx.observer.scan(volumes.entries_of(status, storage.STATEFUL_SET))
    needed = volumes.NeededClaims(
        status, {each.entry.qualified_name: each.seen for each in sets.present}
    )
    recorded, wanted = {each.name: each for each in status.claims}, needed.names()
    if not (recorded or wanted):
        return
    finder, records = ClaimFinder(ctx), []
    applied = plan_run_sync.tool_managed(ctx.manager, ctx.state.metadata)
    requests = checkpoints.requests_of(status, (each for each in applied if each.status.run))
    for name in sorted(filter(_is_name, wanted | recorded.keys())):
        earlier = recorded.get(name)
        is_missed = earlier and earlier.is_wanted
        is_unlabelled = needed.comes_unlabelled(name)
        seen = await (finder.find(name) if is_missed or is_unlabelled else finder.cached(name))
        if is_unlabelled and seen and not (earlier and earlier.uid == seen.uid):
            seen = await _labelled(ctx, name, seen)
        record = earlier and _updated_record(ctx, earlier, seen, needed)
        if record is None and name in wanted and seen and _is_new(ctx, seen):
            record = _updated_record(ctx, ClaimStatus(name=name, uid=seen.uid), seen, needed)
            ctx.state.update(checkpoints.with_requests_of_claim, seen.checkpoint)
        if record and seen and record.state is ClaimState.BOUND:
            checkpoint = checkpoints.claim_annotation(seen.checkpoint, requests)
            if record != earlier or checkpoint != seen.checkpoint:
                await _annotate_as_bound(ctx, name, seen, checkpoint)
        if record and record.state is ClaimState.TERMINATING:
            record = await _with_holders(ctx, record)
        if is_missed and record and record.state is ClaimState.DELETED:
            ctx.events.warn(
                CLAIM_LOST, f"{CLAIM.name} {name}, which a requested run made, is gone."
            )
        records += [record] if record else []
    ctx.state.update(InstanceStatus.replace, claims=volumes.trimmed(records))
    if is_first_time:
        _warn_of_unknown_names(ctx, recorded.keys())


class ClaimFinder:
    """Looks claims up in the shared watch, and watches the first few that it does not show."""

    def __init__(self, ctx: ReconcileContext) -> None:
        self._cluster = ctx.cluster
        self._watched = 0

    async def cached(self, name: str) -> Observed | None:
        namespace, _, name = name.rpartition("/")
        seen = await self._cluster.within(namespace).get_cached(CLAIM, name)
        return seen if seen and not seen.gone else None

    async def find(self, name: str) -> Observed | None:
        """Return the claim, even if the shared watch is behind or the claim lacks our labels."""
        if (seen := await self.cached(name)) or self._watched >= _MAX_WATCHED:
            return seen
        self._watched += 1
        namespace, _, name = name.rpartition("/")
        try:
            return await self._cluster.within(namespace).read_watched(
                CLAIM, name, "observed", _observed
            )
        except ApiError as error:
            if not error.forbidden:
                raise
            return None


def _is_name(qualified_name: str) -> bool:
    return all(map(is_name, qualified_name.split("/", 1)))


def _observed(body: Json | None) -> Observed | None:
    return observe(body) if body else None


def _updated_record(
    ctx: ReconcileContext, earlier: ClaimStatus, seen: Observed | None, needed: volumes.NeededClaims
) -> ClaimStatus | None:
    metadata = ctx.state.metadata
    record = volumes.updated_record(earlier, seen, needed, metadata)
    is_amiss = record and record.state not in (ClaimState.BOUND, ClaimState.RELEASED)
    if not (record and is_amiss and record.name in volumes.accepted_losses(metadata)):
        return record
    ctx.events.inform("LossAccepted", f"Going on without the data of {CLAIM.name} {record.name}.")
    return volumes.updated_record(record.replace(state=ClaimState.RELEASED), seen, needed, metadata)


def _is_new(ctx: ReconcileContext, seen: Observed) -> bool:
    return seen.volume is not None and seen.volume.is_bound and seen.ownership.instance == ctx.key


async def _labelled(ctx: ReconcileContext, name: str, seen: Observed) -> Observed:
    """Label a claim as its template cannot. A new, empty one would else pass for a restored one."""
    if seen.ownership.instance is not None:
        return seen
    labels = {
        well_known.HERITAGE: well_known.HERITAGE_VALUE,
        well_known.INSTANCE: ctx.state.metadata.name,
    }
    await _patch_claim(ctx, name, seen, labels, {})
    return replace(seen, ownership=replace(seen.ownership, instance=ctx.key))


async def _annotate_as_bound(
    ctx: ReconcileContext, name: str, seen: Observed, checkpoint: str
) -> None:
    """Annotate the claim, so that its backup can be told from an empty one of the same name."""
    labels = {
        well_known.HERITAGE: well_known.HERITAGE_VALUE,
        well_known.INSTANCE: ctx.state.metadata.name,
    }
    # A StatefulSet's claims keep their first labels, even when a flavour takes the Instance over.
    if ctx.parsed_version and (*storage.CLAIM, name) not in ctx.state.inventory:
        labels[well_known.OPERATOR] = ctx.parsed_version.spec.operator.name
    is_labelled = seen.ownership.instance and seen.ownership.operator == labels.get(
        well_known.OPERATOR, seen.ownership.operator
    )
    if not (
        is_labelled and seen.volume and seen.volume.is_marked and checkpoint == seen.checkpoint
    ):
        annotations = {well_known.BOUND: "true", well_known.CHECKPOINT: checkpoint or None}
        await _patch_claim(ctx, name, seen, labels, annotations)


async def _patch_claim(
    ctx: ReconcileContext, name: str, seen: Observed, labels: Json, annotations: Json
) -> None:
    namespace, _, name = name.rpartition("/")
    if namespace:
        annotations = annotations | {well_known.INSTANCE_NAMESPACE: ctx.state.metadata.namespace}
    change = {"uid": seen.uid, "labels": labels, "annotations": annotations}
    try:
        await ctx.cluster.within(namespace).patch_metadata(CLAIM, name, change)
    except ApiError as error:
        # Without the right it is still known by its UID. Nor need a replaced one be marked.
        # After any other fault it must stay unrecorded, or this would not be tried again.
        if not (error.forbidden or error.invalid):
            raise


async def _with_holders(ctx: ReconcileContext, record: ClaimStatus) -> ClaimStatus:
    claim, watch = record.ref, await ctx.manager.caches.objects.informer(POD)
    pods = watch.in_namespace(claim.namespace or ctx.state.metadata.namespace)
    using = ((name, pod) for name, pod in pods if claim.name in pod.claims)
    return volumes.with_holders(record, using)


def _warn_of_unknown_names(ctx: ReconcileContext, known: Set[str]) -> None:
    """Warn of a wrong name in `accept-loss`, whose removal would else look like success."""
    unknown = volumes.accepted_losses(ctx.state.metadata) - known
    if unknown and volumes.claims_blocker(ctx.state.metadata, ctx.state.status.claims):
        name = min(unknown)
        problem = (
            f"{well_known.ACCEPT_LOSS} names {shown(name)}, which is no claim of this Instance."
        )
        ctx.events.warn("LossNotAccepted", f"{problem} {suggest(name, known)}")
