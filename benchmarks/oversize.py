"""The memory that a 1 MB Instance or PlanRun holds while its target is missing."""

import asyncio
from functools import partial

from benchmarks import rig
from benchmarks.rig import Rig
from benchmarks.workload import prepare
from kudo_py.api.base import Json
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.cache.stores import INSTANCES

NAMESPACE, COUNT = "oversize", 20
# Empty objects take the most memory for their size as JSON.
VALUES: Json = {"large": [{}] * 333_000}
SPECS = {
    PLAN_RUNS: {"instance": "missing", "plan": "backup", "inputs": VALUES},
    INSTANCES: {"operatorVersion": {"name": "missing"}, "parameters": VALUES},
}


async def settled(rig: Rig) -> None:
    """Wait for the controller alone: the API server stays busy with objects this large."""
    used = -1.0
    while rig.controller.cpu_seconds() - used > 0.1:
        used = rig.controller.cpu_seconds()
        await asyncio.sleep(10)


async def measure(rig: Rig) -> None:
    await prepare(rig.client, NAMESPACE)
    print(f"With none: {rig.controller.memory()}")
    for kind, spec in SPECS.items():
        before, create = rig.controller.memory(), partial(rig.client.create, kind.path(NAMESPACE))
        for number in range(COUNT):
            body = {"apiVersion": kind.api_version, "kind": kind.name, "spec": spec}
            await create(body | {"metadata": {"name": f"large-{number}"}})
        await settled(rig)
        after = rig.controller.memory()
        each = (after.now - before.now) / COUNT
        print(f"With {COUNT} {kind.plural} more: {after}, or {each:.1f} MiB for each")
    await rig.controller.stop()
    await rig.controller.start()
    await settled(rig)
    print(f"After a restart: {rig.controller.memory()}")


if __name__ == "__main__":
    rig.run(measure, by_hand=True)  # The webhook would refuse them, but it fails open.
