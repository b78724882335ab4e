"""What probes cost, beside the same Instances with none, and how soon a stream starts a plan."""

import asyncio
import json
import statistics
import time
from collections import Counter
from typing import NamedTuple

import click

from benchmarks import rig
from benchmarks.rig import Rig, writes_in
from benchmarks.workload import FLEET, install, prepare
from kudo_py.api.base import Json
from kudo_py.controller.cache.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.kube import Client
from kudo_py.kube.watch import list_all
from kudo_py.sandbox import SimulatedNode
from kudo_py.sandbox.scripts.reports import read_report, wait_until_followed
from kudo_py.sandbox.scripts.resource import SCRIPT

NAMESPACE = "probes"
POLL_EVERY, LINE_EVERY = "30s", "1s"
MODES: dict[str, Json | None] = {
    "no probe": None,
    f"polled every {POLL_EVERY}": {"command": ["poll"], "every": POLL_EVERY},
    f"streamed every {LINE_EVERY}": {"command": ["stream"], "stream": True},
}
ANSWERS = [
    {"command": "poll", "stdout": "up"},
    {"command": "stream", "stdout": "up", "every": LINE_EVERY},
]
_FAILURES = 10
_POLL_SECONDS = 0.2


class Cost(NamedTuple):
    """What a span with nothing to do has cost."""

    cpu: Counter[str]
    memory: float
    requests: Counter[str]


@click.command()
@click.option("--instances", default=300, show_default=True, help="Each has one pod.")
@click.option("--seconds", default=60, show_default=True, help="How long to measure each mode.")
def main(instances: int, seconds: int) -> None:
    async def measure(rig: Rig) -> None:
        await prepare(rig.client, NAMESPACE, with_runnable_image(FLEET))
        with SimulatedNode(rig.cluster.kubeconfig):
            await answer(rig.client, ANSWERS)
            await install(rig.client, NAMESPACE, range(instances), replicas=1)
            costs = {name: await cost_of(rig, probe, seconds) for name, probe in MODES.items()}
            print(f"{instances} Instances for {seconds} s, and each as a multiple of no probe")
            for name, cost in costs.items():
                show(name, cost, costs["no probe"])
            times = [await reaction(rig.client, each) for each in range(min(instances, _FAILURES))]
        median, longest = statistics.median(times) * 1000, max(times) * 1000
        print(
            f"From a stream's failing line to the plan's first command, with no `for`: "
            f"{median:.0f} ms (median); at most {longest:.0f} ms"
        )

    rig.run(measure)


def with_runnable_image(version: Json) -> Json:
    """Return the version without its invalid registry, from which the node would start no pod."""
    runnable: Json = json.loads(json.dumps(version).replace("registry.invalid/", ""))
    return runnable


def version_with(probe: Json) -> Json:
    selector = {"web": "{{ name }}"}
    mend = {"name": "mend", "kind": "Exec", "spec": {"selector": selector, "command": ["mend"]}}
    plan = {"phases": [{"name": "main", "steps": [{"name": "mend", "tasks": ["mend"]}]}]}
    spec = {
        "probes": [{"name": "state", "selector": selector, **probe}],
        "checks": [{"name": "up", "ok": "probes.state.values() | list == ['up']"}],
        "triggers": [{"name": "down", "when": "'down' in probes.state.values()", "plan": "mend"}],
        "tasks": [*FLEET["spec"]["tasks"], mend],
        "plans": FLEET["spec"]["plans"] | {"mend": plan},
    }
    return {"spec": spec}


async def cost_of(rig: Rig, probe: Json | None, seconds: int) -> Cost:
    """Measure a new controller, so that its memory holds nothing from the last mode."""
    if probe:
        path = OPERATOR_VERSIONS.path(NAMESPACE, FLEET["metadata"]["name"])
        revision = min(each["completed"]["number"] for each in await statuses(rig.client)) + 1
        await rig.client.merge(path, version_with(probe))
        while not all(is_ready_at(each, revision) for each in await statuses(rig.client)):
            await asyncio.sleep(1)
    await rig.controller.stop()
    before = await pods_asked(rig.client)
    await rig.controller.start()
    if probe:
        everyone = len(await statuses(rig.client))
        while len(await pods_asked(rig.client) - before) < everyone:
            await asyncio.sleep(1)
    await asyncio.sleep(5)  # For the reconciles that the first results cause.
    rig.audit.take()
    with rig.cpu_meter() as cpu:
        await asyncio.sleep(seconds)
    return Cost(cpu, rig.controller.memory().now, rig.audit.take())


async def statuses(client: Client) -> list[Json]:
    return [each["status"] for each in await list_all(client, INSTANCES, NAMESPACE)]


def is_ready_at(status: Json, revision: int) -> bool:
    ready = next(each["status"] for each in status["conditions"] if each["type"] == "Ready")
    return bool(ready == "True" and status["completed"]["number"] == revision)


async def pods_asked(client: Client) -> Counter[str]:
    """Return how many commands have started in each pod."""
    counts: Counter[str] = Counter()
    for call in (await read_report(client, NAMESPACE)).calls:
        counts[call.command.pod] += call.count
    return counts


def show(name: str, cost: Cost, floor: Cost) -> None:
    def figure(own: float, base: float, unit: str) -> str:
        return f"{own:.2f} {unit}" + (f" ({own / base:.2f}x)" if base else "")

    print(f"  {name}:")
    for program in ("controller", "kube-apiserver"):
        print(f"    CPU of {program}: {figure(cost.cpu[program], floor.cpu[program], 's')}")
    print(f"    memory: {figure(cost.memory, floor.memory, 'MiB')}")
    print(f"    requests: {dict(cost.requests) or 0}; writes: {writes_in(cost.requests)}")


async def answer(client: Client, rules: list[Json]) -> None:
    head = {"apiVersion": SCRIPT.api_version, "kind": SCRIPT.name, "metadata": {"name": "answers"}}
    await client.apply(SCRIPT.path(NAMESPACE, "answers"), head | {"rules": rules})
    await wait_until_followed(client, NAMESPACE)


async def reaction(client: Client, number: int) -> float:
    """Return the seconds until the plan's command. They include writing the script."""
    pods = f"web-{number}-"
    failing = {"pod": f"{pods}*", "command": "stream", "stdout": "down", "every": LINE_EVERY}
    start = time.time()
    await answer(client, [failing, *ANSWERS])
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for call in (await read_report(client, NAMESPACE)).calls:
            if call.command.pod.startswith(pods) and call.command.line == "mend":
                return call.starts[0] - start


if __name__ == "__main__":
    main()
