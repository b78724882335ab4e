"""Whether a large Instance costs in proportion: 50 and 500 objects, 20 and 200 steps."""

import statistics

from benchmarks import rig
from benchmarks.fleet import warm_up
from benchmarks.rig import Rig
from benchmarks.workload import FLEET, install, prepare
from kudo_py.api.base import Json

ROUNDS = 5
# A step and an item of a loop each make one ConfigMap.
TEMPLATE = """\
{% for each in range(params.objects) %}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ name }}-{{ step }}-{{ each }}"}
data: {number: "{{ each }}"}
{% endfor %}
"""


def operator_version(steps: int) -> Json:
    phase = {"name": "all", "steps": [{"name": f"s{n}", "tasks": ["maps"]} for n in range(steps)]}
    return FLEET | {
        "spec": FLEET["spec"]
        | {
            "parameters": [{"name": "objects", "value-type": "integer"}],
            "plans": {"deploy": {"phases": [phase]}},
            "tasks": [{"name": "maps", "kind": "Apply", "spec": {"resources": ["maps.yaml"]}}],
            "templates": {"maps.yaml": TEMPLATE},
        }
    }


async def cost(rig: Rig, steps: int, objects: int) -> tuple[float, float, float]:
    """Return wall and controller CPU milliseconds per ConfigMap, and requests per install."""
    namespace, count = f"size-{steps}-{objects}", steps * objects
    await prepare(rig.client, namespace, operator_version(steps))
    await install(rig.client, namespace, range(1), objects=objects)
    await rig.requests()
    with rig.cpu_meter() as used:
        times = [
            await install(rig.client, namespace, range(number, number + 1), objects=objects)
            for number in range(1, ROUNDS + 1)
        ]
        made = await rig.requests()
    cpu = used["controller"] / ROUNDS
    return statistics.median(times) * 1000 / count, cpu * 1000 / count, made.total() / ROUNDS


async def measure(rig: Rig) -> None:
    await warm_up(rig)
    for unit, sizes in {"objects": [(1, 50), (1, 500)], "steps": [(20, 1), (200, 1)]}.items():
        each = []
        for steps, objects in sizes:
            each.append(await cost(rig, steps, objects))
            wall, cpu, requests = each[-1]
            print(
                f"{steps * objects} {unit}: {requests:.0f} requests; for each {wall:.1f} ms, "
                f"and {cpu:.1f} ms of the controller's CPU"
            )
        small, large = each
        print(f"  the ratios: {large[0] / small[0]:.2f} and {large[1] / small[1]:.2f}")


if __name__ == "__main__":
    rig.run(measure)
