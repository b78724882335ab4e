"""Writes to PlanRuns: their owner and label, their status, and at last their deletion.

Argo CD prunes no object that has an owner reference. So a PlanRun that a tool made names its
Instance in its checkpoint instead, and the controller deletes it once that Instance has gone.
"""

from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun, PlanRunStatus
from kudo_py.controller.cache.plan_runs import PLAN_RUNS, CachedPlanRun
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.context import orphan_marker
from kudo_py.controller.context.writer import OutdatedError
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base import sharding
from kudo_py.engine.data import checkpoints
from kudo_py.engine.objects.ownership import instance_label, owner_reference
from kudo_py.engine.scheduling import plan_runs, retention
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import is_name


def plan_runs_of(manager: Manager, instance: Metadata) -> list[PlanRun]:
    return [each.plan_run for each in _cached_for(manager, instance)]


def tool_managed(manager: Manager, instance: Metadata) -> list[PlanRun]:
    """Return the PlanRuns that a tool such as Argo CD may manage, and so create again."""
    return [each.plan_run for each in _cached_for(manager, instance) if not each.disposable]


async def mirror(manager: Manager, instance: Instance) -> None:
    """Copy the state of the Instance's runs to its PlanRuns, and link them to it.

    The end of a run must be in the Instance's stored status before this is called.
    """
    key = instance.metadata.namespace, instance.metadata.name
    manager.caches.plan_runs.in_other_shards.discard(key)
    if others := _linked_instances(manager, key) - {instance.metadata.uid}:
        present = await manager.client.find(INSTANCES.path(*key))  # Ours may be the earlier one.
        await _clean_up_after(
            manager, key, others - {present["metadata"]["uid"]} if present else others
        )
    # Whoever sees it end may delete the Instance at once, so it needs its owner before that.
    for cached in _cached_for(manager, instance.metadata):
        if not _owning_instances(cached):
            await _write_metadata(manager, cached, instance)
    queue = plan_runs_of(manager, instance.metadata)
    ahead = plan_runs.runs_ahead(instance.status, queue) if queue else {}
    for plan_run in queue:
        await _write_status(manager, plan_run, instance, ahead.get(plan_run.metadata.uid, ""))
    for cached in _cached_for(manager, instance.metadata):
        await _write_metadata(manager, cached, instance)


async def sync_without_instance(manager: Manager, key: Key) -> None:
    """Delete the PlanRuns that go with a deleted Instance, and tell the others that it is gone."""

    def unfinished() -> list[PlanRun]:
        cached = (
            () if manager.shard else manager.caches.plan_runs.for_instance(key)
        )  # The default shard tells them.
        return [each.plan_run for each in cached if not each.plan_run.has_ended]

    linked = _linked_instances(manager, key)
    if not (unfinished() or (linked and key not in manager.caches.plan_runs.in_other_shards)):
        return
    # The watch may be behind, or another shard may have it.
    if is_name(key[1]) and (body := await manager.client.find(INSTANCES.path(*key))):
        manager.caches.instances.put(body)
        if sharding.holder_of(body["metadata"].get("labels", {})) != manager.shard:
            manager.caches.plan_runs.in_other_shards.add(key)
        return
    await _clean_up_after(manager, key, linked)
    for plan_run in unfinished():
        await _write_status(manager, plan_run, None)


async def delete_surplus(manager: Manager, instance: Metadata, keep: Mapping[str, int]) -> None:
    """Delete the old PlanRuns that exceed the history limits."""
    disposable = (each.plan_run for each in _cached_for(manager, instance) if each.disposable)
    for plan_run in retention.surplus(disposable, keep):
        if not plan_run.metadata.deletion_timestamp:
            await manager.client.delete(_path(plan_run), uid=plan_run.metadata.uid)
            manager.caches.plan_runs.discard(plan_run)


async def set_status(manager: Manager, plan_run: PlanRun, status: PlanRunStatus) -> None:
    path, version = _path(plan_run), plan_run.metadata.resource_version
    await _write(manager, plan_run, manager.client.set_status(path, status.to_json(), version))


def _linked_instances(manager: Manager, key: Key) -> set[str]:
    """Return the UIDs of Instances of this name that the checkpoints of PlanRuns give."""
    return {each.instance_uid for each in manager.caches.plan_runs.for_instance(key)} - {""}


async def _clean_up_after(manager: Manager, key: Key, gone: set[str]) -> None:
    """Delete the PlanRuns of Instances that have gone, or unlink them after an orphaning."""
    for uid in sorted(gone):
        instance = Metadata(namespace=key[0], name=key[1], uid=uid)
        left = [
            each.plan_run
            for each in manager.caches.plan_runs.for_instance(key)
            if each.instance_uid == uid
        ]
        if await orphan_marker.was_orphaned(manager.client, instance, orphan_marker.FOR_PLAN_RUNS):
            for plan_run in left:
                annotations = {well_known.CHECKPOINT: checkpoints.plan_run_annotation(plan_run)}
                await _patch_metadata(manager, plan_run, {"annotations": annotations})
            await orphan_marker.remove(manager.client, instance, orphan_marker.FOR_PLAN_RUNS)
            manager.queue.add(key)  # They now count for the next Instance of this name.
            continue
        for plan_run in left:
            # Another shard may have unlinked it, and removed the marker, since this copy was read.
            options = {"preconditions": _guard(plan_run)}
            async with _unless_outdated(manager, plan_run):
                await manager.client.request("DELETE", _path(plan_run), options)
            manager.caches.plan_runs.discard(plan_run)


def _cached_for(manager: Manager, instance: Metadata) -> list[CachedPlanRun]:
    """Return the Instance's PlanRuns, except those of an earlier Instance of this name."""
    cached = manager.caches.plan_runs.for_instance((instance.namespace, instance.name))
    return [each for each in cached if _owning_instances(each) <= {instance.uid}]


def _missing_metadata(cached: CachedPlanRun, instance: Metadata) -> Json:
    """Return the missing metadata that links it to its Instance and keeps a copy from running."""
    missing: Json = {}
    reference = owner_reference(instance, controller=False)
    needs_owner = _needs_owner(cached, reference)
    if needs_owner and instance.uid not in (each["uid"] for each in cached.owners):
        missing["ownerReferences"] = [*cached.owners, reference]
    elif cached.owners and not needs_owner:
        missing["ownerReferences"] = None
    if not (label := instance_label(instance)).items() <= cached.plan_run.metadata.labels.items():
        missing["labels"] = label
    checkpoint = checkpoints.plan_run_annotation(
        cached.plan_run, "" if needs_owner else instance.uid
    )
    if cached.plan_run.metadata.annotations.get(well_known.CHECKPOINT) != checkpoint:
        missing["annotations"] = {well_known.CHECKPOINT: checkpoint}
    return missing


def _needs_owner(cached: CachedPlanRun, reference: Json) -> bool:
    """Return whether the garbage collector is to delete it, and not the controller."""
    has_other_owner = any(each != reference for each in cached.owners)
    return cached.made_by_hand or has_other_owner or checkpoints.is_unended_copy(cached.plan_run)


def _owning_instances(cached: CachedPlanRun) -> set[str]:
    wanted = Instance.KIND, cached.plan_run.spec.instance
    owners = {each["uid"] for each in cached.owners if (each["kind"], each["name"]) == wanted}
    return (owners | {cached.instance_uid}) - {""}


async def _write_metadata(manager: Manager, cached: CachedPlanRun, instance: Instance) -> None:
    if instance.deleting or not (missing := _missing_metadata(cached, instance.metadata)):
        return
    reference = owner_reference(instance.metadata, controller=False)
    if not (cached.instance_uid or _needs_owner(cached, reference)):
        await orphan_marker.create(manager.client, instance.metadata, orphan_marker.FOR_PLAN_RUNS)
    await _patch_metadata(manager, cached.plan_run, missing)


async def _patch_metadata(manager: Manager, plan_run: PlanRun, changes: Json) -> None:
    patch = {"metadata": changes | _guard(plan_run)}
    await _write(manager, plan_run, manager.client.merge(_path(plan_run), patch))


async def _write_status(
    manager: Manager, plan_run: PlanRun, instance: Instance | None, ahead: str = ""
) -> None:
    path, generation = _path(plan_run), plan_run.metadata.generation
    if plan_run.has_ended:
        if plan_run.status.observed_generation != generation:
            seen = {"metadata": _guard(plan_run), "status": {"observedGeneration": generation}}
            await _write(manager, plan_run, manager.client.merge(f"{path}/status", seen))
    elif (status := plan_runs.status_of(plan_run, instance, now(), ahead)) != plan_run.status:
        await set_status(manager, plan_run, status)


async def _write(manager: Manager, plan_run: PlanRun, request: Awaitable[Json]) -> None:
    async with _unless_outdated(manager, plan_run):
        manager.caches.plan_runs.put(await request)


@asynccontextmanager
async def _unless_outdated(manager: Manager, plan_run: PlanRun) -> AsyncIterator[None]:
    """Raise `OutdatedError` if the copy is old: the PlanRun may be cancelled, or have run."""
    try:
        yield
    except ApiError as error:
        if not (error.conflict or error.not_found):
            raise
        body = await manager.client.find(_path(plan_run))
        if body is None or body["metadata"]["uid"] != plan_run.metadata.uid:
            manager.caches.plan_runs.discard(plan_run)
        else:
            manager.caches.plan_runs.put(body)
        manager.queue.add((plan_run.metadata.namespace, plan_run.spec.instance))
        raise OutdatedError from None


def _guard(plan_run: PlanRun) -> Json:
    return {"resourceVersion": plan_run.metadata.resource_version}


def _path(plan_run: PlanRun) -> str:
    return PLAN_RUNS.path(plan_run.metadata.namespace, plan_run.metadata.name)
