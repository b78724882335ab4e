"""Writing to PlanRuns: their owner and label, their status, and at last their deletion."""

from collections.abc import Awaitable, Mapping

from kudo_py.api import marks
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller.clock import now
from kudo_py.controller.plan_run_store import PLAN_RUNS, Filed
from kudo_py.controller.queue import Key
from kudo_py.controller.stores import INSTANCES
from kudo_py.controller.world import World
from kudo_py.controller.writer import OutdatedError
from kudo_py.engine import checkpoints, plan_runs, retention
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
    # Whoever sees it end may delete the Instance at once, so it needs its owner before that.
    for filed in _filed_for(world, instance.metadata):
        if not _owning_instances(filed):
            await _write_metadata(world, filed, instance)
    for filed in _filed_for(world, instance.metadata):
        await _write_status(world, filed.plan_run, instance)
    for filed in _filed_for(world, instance.metadata):
        await _write_metadata(world, filed, instance)


async def without_instance(world: World, key: Key) -> None:
    unfinished = [each.plan_run for each in world.plan_runs.of(key) if not each.plan_run.has_ended]
    if not unfinished or world.shard:  # One shard is enough to tell them: the default.
        return
    # The watch may be behind, or another shard may have it.
    if is_name(key[1]) and (body := await world.client.find(INSTANCES.path(*key))):
        world.instances.put(body)
        return
    for plan_run in unfinished:
        await _write_status(world, plan_run, None)


async def delete_surplus(world: World, instance: Metadata, keep: Mapping[str, int]) -> None:
    disposable = (each.plan_run for each in _filed_for(world, instance) if each.disposable)
    for plan_run in retention.surplus(disposable, keep):
        if not plan_run.metadata.deletion_timestamp:
            await world.client.delete(_path(plan_run), uid=plan_run.metadata.uid)
            world.plan_runs.discard(plan_run)


def _filed_for(world: World, instance: Metadata) -> list[Filed]:
    """Without those that are going away with an earlier Instance of this name."""
    filed = world.plan_runs.of((instance.namespace, instance.name))
    return [each for each in filed if _owning_instances(each) <= {instance.uid}]


def _lacking(filed: Filed, instance: Metadata) -> Json:
    """Of the metadata that ties it to its Instance, and that keeps a copy of it from running."""
    lacking: Json = {}
    if not _owning_instances(filed):
        lacking["ownerReferences"] = [*filed.owners, owner_reference(instance, controller=False)]
    if not (label := instance_label(instance)).items() <= filed.plan_run.metadata.labels.items():
        lacking["labels"] = label
    checkpoint = checkpoints.of_plan_run(filed.plan_run)
    if filed.plan_run.metadata.annotations.get(marks.CHECKPOINT) != checkpoint:
        lacking["annotations"] = {marks.CHECKPOINT: checkpoint}
    return lacking


def _owning_instances(filed: Filed) -> set[str]:
    wanted = Instance.KIND, filed.plan_run.spec.instance
    return {each["uid"] for each in filed.owners if (each["kind"], each["name"]) == wanted}


async def _write_metadata(world: World, filed: Filed, instance: Instance) -> None:
    if not instance.deleting and (lacking := _lacking(filed, instance.metadata)):
        path, patch = _path(filed.plan_run), {"metadata": lacking | _guard(filed.plan_run)}
        await _write(world, filed.plan_run, world.client.merge(path, patch))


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
    """Nothing goes on from an outdated copy: the PlanRun may be cancelled, or have run."""
    try:
        world.plan_runs.put(await request)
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
