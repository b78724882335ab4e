"""Releases the PlanRuns that an Instance's `RunPlan` tasks have made and no longer wait for.

One that has not ended is cancelled. It does not matter why the task stopped: its run may have been
cancelled, superseded or preempted, its time may be up, or its Instance may be gone.
"""

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.runs.step_progress import calls
from kudo_py.kube import ApiError


async def release(manager: Manager, key: Key) -> None:
    """Take the caller's label off each such PlanRun. It makes no request if there is none."""
    labelled = manager.caches.plan_runs.awaited_by(key)
    if not (labelled and _abandoned(labelled, manager.caches.instances.get(key))):
        return
    # The watch may be behind, or another shard may have the Instance.
    body = await manager.client.find(INSTANCES.path(*key))
    for plan_run in _abandoned(labelled, Instance.model_validate(body) if body else None):
        metadata = plan_run.metadata
        change: Json = {"metadata": {"labels": {well_known.AWAITED_BY: None}}}
        if not plan_run.has_ended:
            change["spec"] = {"cancel": True}
        try:
            released = await manager.client.merge(PLAN_RUNS.path(key[0], metadata.name), change)
        except ApiError as error:
            if not error.not_found:
                raise
        else:
            manager.caches.plan_runs.put(released)
            manager.queue.add((key[0], plan_run.spec.instance))


def _abandoned(plan_runs: list[PlanRun], caller: Instance | None) -> list[PlanRun]:
    awaited = calls.awaited_plan_runs(caller.status) if caller else set()
    return [each for each in plan_runs if each.metadata.name not in awaited]
