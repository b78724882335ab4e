"""The users. Each has one Instance, and reaches the API server without the proxy.

They read status to know when to go on, as people do. No verdict rests on it.
"""

import asyncio
import itertools
import random
from collections import Counter
from typing import NamedTuple

from kudo_py.controller.plan_run_store import PLAN_RUNS
from kudo_py.controller.stores import INSTANCES
from kudo_py.kube import ApiError
from tests.chaos.packages import FULL, NAMESPACE, PLAIN, VERSIONS
from tests.support.manifests import plan_run, resource

MOVES = ("update", "upgrade", "plan_run", "plan_execution", "delete")
_POLL_SECONDS = 0.5
_ENDED = ("COMPLETE", "FATAL_ERROR")
_UNKNOWN = "has an unknown outcome"


class Part(NamedTuple):
    name: str
    operator: str = FULL
    is_blocked: bool = False
    """A stranger's object is in its way, so it never gets beyond its first step."""


CAST = (
    *(Part(f"{operator}{index}", operator) for index, operator in enumerate((FULL, PLAIN) * 4)),
    *(Part(f"blocked-{operator}", operator, is_blocked=True) for operator in (FULL, PLAIN)),
)


async def insist(request, *arguments, **options):
    """Through a restart of the server. The request must be fit to repeat."""
    while True:
        try:
            return await request(*arguments, **options)
        except ApiError as error:
            if not error.outage:
                raise
        await asyncio.sleep(_POLL_SECONDS)


class Workload:
    def __init__(self, client, seed, cast):
        self.client = client
        self.seed = seed
        self.tally = Counter()
        self.cut_short = set()
        """Requests whose command was cut off by a fault. By design they go no further."""
        self.tenants = [Tenant(self, part, index) for index, part in enumerate(cast)]


class Tenant:
    def __init__(self, workload, part, index):
        self.name, self.operator, self.is_blocked = part
        self.spec = None
        """Its version and stamp, while it is installed."""
        self.turn = asyncio.Lock()
        """Held while its Instance is written."""
        self.is_settled = True
        self._workload = workload
        self._client = workload.client
        self._path = INSTANCES.path(NAMESPACE, self.name)
        self._random = random.Random(f"{workload.seed} {self.name}")
        self._numbers = itertools.count(1)
        self._opening = ["delete" if self.is_blocked else MOVES[index % len(MOVES)]]
        self._plan_runs = []
        self._execution = None

    async def play(self, storm):
        """Until the storm has passed and all that it asked for is done, by the status."""
        self.is_settled = False
        while not storm.done() or self._opening:
            await self.make(self._next_move())
            is_patient, pause = self._random.random() < 0.6, self._random.uniform(0, 2)
            if is_patient or self.is_blocked or self._execution:
                await self.settle()
            await asyncio.sleep(0 if storm.done() else pause)
        await self.settle()
        self.is_settled = True

    async def leave(self):
        self.is_settled = False
        if self.spec:
            await self.make("delete")
        await self.settle()
        self.is_settled = True

    async def make(self, move):
        await getattr(self, f"_{move}")()
        self._workload.tally[move] += 1

    def with_new_stamp(self):
        return self.spec[0], f"s{next(self._numbers)}"

    async def write(self, spec):
        """The caller holds `turn`."""
        self.spec = version, stamp = spec
        wanted = {
            "operatorVersion": {"name": f"{self.operator}-{version}"},
            "parameters": {"stamp": stamp},
        }
        await insist(self._client.apply, self._path, resource("Instance", self.name, spec=wanted))

    def _next_move(self):
        if self.spec is None:
            return "install"
        if self._opening:
            return self._opening.pop()
        return "delete" if self.is_blocked else self._random.choice(("update", *MOVES))

    async def _install(self):
        await self.settle()
        async with self.turn:
            await self.write((self._random.choice(VERSIONS), f"s{next(self._numbers)}"))

    async def _update(self):
        async with self.turn:
            await self.write(self.with_new_stamp())

    async def _upgrade(self):
        async with self.turn:
            other = next(each for each in VERSIONS if each != self.spec[0])
            await self.write((other, self.spec[1]))

    async def _plan_run(self):
        name = f"{self.name}-{next(self._numbers)}"
        self._plan_runs.append(path := PLAN_RUNS.path(NAMESPACE, name))
        await insist(self._client.apply, path, plan_run("backup", name, self.name))

    async def _plan_execution(self):
        self._execution = f"{self.name}-{next(self._numbers)}"
        request = {"planName": "backup", "uid": self._execution}
        await insist(self._client.merge, self._path, {"spec": {"planExecution": request}})

    async def _delete(self):
        if self._plan_runs:  # Or it would be withdrawing them, and one that is lost would not show.
            await self.settle()
        async with self.turn:
            self.spec = None
            cascade = self._random.choice(("Background", "Background", "Foreground"))
            await insist(self._client.delete, self._path, cascade=cascade)

    async def settle(self):
        while not await self._is_at_rest():
            await asyncio.sleep(_POLL_SECONDS)

    async def _is_at_rest(self):
        instance = await insist(self._client.find, self._path)
        if self.spec is None:
            return instance is None
        status = instance.get("status", {})
        if status.get("observedGeneration") != instance["metadata"]["generation"]:
            return False
        holding = {each["type"]: each for each in status["conditions"] if each["status"] == "True"}
        if self.is_blocked:
            return "Stalled" in holding or "Ready" in holding
        await self._strike_off_requests(status)
        if _UNKNOWN in holding.get("Stalled", {}).get("message", ""):
            self._workload.tally["unknown outcome"] += 1
            await self._update()  # The one failure that is left to a person by design.
            return False
        return "Ready" in holding and not (self._plan_runs or self._execution)

    async def _strike_off_requests(self, status):
        for run in (status.get("run", {}), *status.get("history", ())):
            if self._execution and run.get("uid") == self._execution:
                self._execution = None if self._has_ended(run, run["uid"]) else self._execution
        for path in list(self._plan_runs):
            body = await insist(self._client.get, path)
            if self._has_ended(body.get("status", {}), body["metadata"]["uid"]):
                self._plan_runs.remove(path)

    def _has_ended(self, run, request):
        if run.get("reason") == "OutcomeUnknown":
            self._workload.tally["unknown outcome"] += 1
            self._workload.cut_short.add(request)
        return run.get("status") in _ENDED
