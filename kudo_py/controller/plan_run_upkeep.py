"""Writing to PlanRuns: their owner and label, their status, and at last their deletion.

Argo CD prunes no object that has an owner reference. So a PlanRun that a tool made names its
Instance in its checkpoint instead, and the controller deletes it once that Instance has gone.
"""

from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager

from kudo_py.api import marks
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller import anchor
from kudo_py.controller.clock import now
from kudo_py.controller.plan_run_store import PLAN_RUNS, Filed
from kudo_py.controller.queue import Key
from kudo_py.controller.stores import INSTANCES
from kudo_py.controller.world import World
from kudo_py.controller.writer import OutdatedError
from kudo_py.engine import checkpoints, plan_runs, retention, sharding
from kudo_py.engine.ownership import instance_label, owner_reference
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import is_name


def of_instance(world: World, instance: Metadata) -> list[PlanRun]:
    return [each.plan_run for each in _filed_for(world, instance)]


def applied(world: World, instance: Metadata) -> list[PlanRun]:
    """Return those that a tool may hold, and so create again."""
    return [each.plan_run for each in _filed_for(world, instance) if not each.disposable]


async def mirror(world: World, instance: Instance) -> None:
    """A run's end must be in the Instance's stored status before this is told of it."""
    key = instance.metadata.namespace, instance.metadata.name
    world.plan_runs.in_other_shards.discard(key)
    if others := _tied_instances(world, key) - {instance.metadata.uid}:
        present = await world.client.find(INSTANCES.path(*key))  # Ours may be the earlier one.
        await _collect(world, key, others - {present["metadata"]["uid"]} if present else others)
    # Whoever sees it end may delete the Instance at once, so it needs its owner before that.
    for filed in _filed_for(world, instance.metadata):
        if not _owning_instances(filed):
            await _write_metadata(world, filed, instance)
    for filed in _filed_for(world, instance.metadata):
        await _write_status(world, filed.plan_run, instance)
    for filed in _filed_for(world, instance.metadata):
        await _write_metadata(world, filed, instance)


async def without_instance(world: World, key: Key) -> None:
    """Delete the PlanRuns that go with a deleted Instance, and tell the others that it is gone."""

    def unfinished() -> list[PlanRun]:
        filed = () if world.shard else world.plan_runs.of(key)  # The default shard tells them.
        return [each.plan_run for each in filed if not each.plan_run.has_ended]

    tied = _tied_instances(world, key)
    if not (unfinished() or (tied and key not in world.plan_runs.in_other_shards)):
        return
    # The watch may be behind, or another shard may have it.
    if is_name(key[1]) and (body := await world.client.find(INSTANCES.path(*key))):
        world.instances.put(body)
        if sharding.holder_of(body["metadata"].get("labels", {})) != world.shard:
            world.plan_runs.in_other_shards.add(key)
        return
    await _collect(world, key, tied)
    for plan_run in unfinished():
        await _write_status(world, plan_run, None)


async def delete_surplus(world: World, instance: Metadata, keep: Mapping[str, int]) -> None:
    disposable = (each.plan_run for each in _filed_for(world, instance) if each.disposable)
    for plan_run in retention.surplus(disposable, keep):
        if not plan_run.metadata.deletion_timestamp:
            await world.client.delete(_path(plan_run), uid=plan_run.metadata.uid)
            world.plan_runs.discard(plan_run)


def _tied_instances(world: World, key: Key) -> set[str]:
    """Return the UIDs of Instances of this name that the checkpoints of PlanRuns give."""
    return {each.instance_uid for each in world.plan_runs.of(key)} - {""}


async def _collect(world: World, key: Key, gone: set[str]) -> None:
    """Delete the PlanRuns of Instances that have gone, or untie them after an orphaning."""
    for uid in sorted(gone):
        instance = Metadata(namespace=key[0], name=key[1], uid=uid)
        left = [each.plan_run for each in world.plan_runs.of(key) if each.instance_uid == uid]
        if await anchor.was_orphaned(world.client, instance, anchor.FOR_PLAN_RUNS):
            for plan_run in left:
                notes = {marks.CHECKPOINT: checkpoints.of_plan_run(plan_run)}
                await _patch_metadata(world, plan_run, {"annotations": notes})
            await anchor.remove(world.client, instance, anchor.FOR_PLAN_RUNS)
            world.queue.add(key)  # They now count for the next Instance of this name.
            continue
        for plan_run in left:
            # Another shard may have untied it, and removed the anchor, since this copy was read.
            options = {"preconditions": _guard(plan_run)}
            async with _unless_outdated(world, plan_run):
                await world.client.request("DELETE", _path(plan_run), options)
            world.plan_runs.discard(plan_run)


def _filed_for(world: World, instance: Metadata) -> list[Filed]:
    """Without those that are going away with an earlier Instance of this name."""
    filed = world.plan_runs.of((instance.namespace, instance.name))
    return [each for each in filed if _owning_instances(each) <= {instance.uid}]


def _lacking(filed: Filed, instance: Metadata) -> Json:
    """Of the metadata that ties it to its Instance, and that keeps a copy of it from running."""
    lacking: Json = {}
    reference = owner_reference(instance, controller=False)
    needs_owner = _needs_owner(filed, reference)
    if needs_owner and instance.uid not in (each["uid"] for each in filed.owners):
        lacking["ownerReferences"] = [*filed.owners, reference]
    elif filed.owners and not needs_owner:
        lacking["ownerReferences"] = None
    if not (label := instance_label(instance)).items() <= filed.plan_run.metadata.labels.items():
        lacking["labels"] = label
    checkpoint = checkpoints.of_plan_run(filed.plan_run, "" if needs_owner else instance.uid)
    if filed.plan_run.metadata.annotations.get(marks.CHECKPOINT) != checkpoint:
        lacking["annotations"] = {marks.CHECKPOINT: checkpoint}
    return lacking


def _needs_owner(filed: Filed, reference: Json) -> bool:
    """Return whether the garbage collector is to delete it, and not the controller."""
    has_other_owner = any(each != reference for each in filed.owners)
    return filed.made_by_hand or has_other_owner or checkpoints.is_unended_copy(filed.plan_run)


def _owning_instances(filed: Filed) -> set[str]:
    wanted = Instance.KIND, filed.plan_run.spec.instance
    owners = {each["uid"] for each in filed.owners if (each["kind"], each["name"]) == wanted}
    return (owners | {filed.instance_uid}) - {""}


async def _write_metadata(world: World, filed: Filed, instance: Instance) -> None:
    if instance.deleting or not (lacking := _lacking(filed, instance.metadata)):
        return
    reference = owner_reference(instance.metadata, controller=False)
    if not (filed.instance_uid or _needs_owner(filed, reference)):
        await anchor.create(world.client, instance.metadata, anchor.FOR_PLAN_RUNS)
    await _patch_metadata(world, filed.plan_run, lacking)


async def _patch_metadata(world: World, plan_run: PlanRun, changes: Json) -> None:
    patch = {"metadata": changes | _guard(plan_run)}
    await _write(world, plan_run, world.client.merge(_path(plan_run), patch))


async def _write_status(world: World, plan_run: PlanRun, instance: Instance | None) -> None:
    path, generation = _path(plan_run), plan_run.metadata.generation
    if plan_run.has_ended:
        if plan_run.status.observed_generation != generation:
            seen = {"metadata": _guard(plan_run), "status": {"observedGeneration": generation}}
            await _write(world, plan_run, world.client.merge(f"{path}/status", seen))
    elif (status := plan_runs.status_of(plan_run, instance, now())) != plan_run.status:
        version = plan_run.metadata.resource_version
        await _write(world, plan_run, world.client.set_status(path, status.to_json(), version))


async def _write(world: World, plan_run: PlanRun, request: Awaitable[Json]) -> None:
    async with _unless_outdated(world, plan_run):
        world.plan_runs.put(await request)


@asynccontextmanager
async def _unless_outdated(world: World, plan_run: PlanRun) -> AsyncIterator[None]:
    """Nothing goes on from an outdated copy: the PlanRun may be cancelled, or have run."""
    try:
        yield
    except ApiError as error:
        if not (error.conflict or error.not_found):
            raise
        body = await world.client.find(_path(plan_run))
        if body is None or body["metadata"]["uid"] != plan_run.metadata.uid:
            world.plan_runs.discard(plan_run)
        else:
            world.plan_runs.put(body)
        world.queue.add((plan_run.metadata.namespace, plan_run.spec.instance))
        raise OutdatedError from None


def _guard(plan_run: PlanRun) -> Json:
    return {"resourceVersion": plan_run.metadata.resource_version}


def _path(plan_run: PlanRun) -> str:
    return PLAN_RUNS.path(plan_run.metadata.namespace, plan_run.metadata.name)
