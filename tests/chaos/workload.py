"""The users. Each has one Instance, and reaches the API server without the proxy.

They read status to know when to go on, as people do. No verdict rests on it.
"""

import asyncio
import itertools
import json
import random
from collections import Counter
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM, SECRET
from tests.chaos.packages import FULL, GATED, NAMESPACES, PLAIN, VERSIONS, spec_of
from tests.support.manifests import plan_run, resource

MOVES = ("update", "upgrade", "plan_run", "plan_execution", "delete", "change_shard", "purge")
_ODDS = (4, 2, 3, 3, 1, 2, 1)
SHARDS = ("", "blue")
_POLL_SECONDS = 0.5
_ENDED = ("COMPLETE", "FATAL_ERROR")
_UNKNOWN = "has an unknown outcome"


class Part(NamedTuple):
    name: str
    operator: str = FULL
    is_blocked: bool = False
    """A stranger's object is in its way, so it never gets beyond its first step."""
    user: type | None = None
    """A subclass of `Tenant`."""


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
        self.preempted = set()
        """Requests that say that they were preempted."""
        self.restores = []
        self.incidents = []
        self.lags = []
        self.tickets = []
        """One for each requested run that has a `finally`."""
        self.tenants = [(part.user or Tenant)(self, part, at) for at, part in enumerate(cast)]


class Tenant:
    has_accidents = True

    def __init__(self, workload, part, index):
        self.name, self.operator, self.is_blocked, _ = part
        self.spec = None
        """Its version and stamp, while it is installed."""
        self.namespace = NAMESPACES[0]
        self.shard = SHARDS[index // 2 % 2]
        self.attention = asyncio.Lock()
        """Held while the user makes a move, or deals with an accident."""
        self.turn = asyncio.Lock()
        """Held while its Instance is written."""
        self.accidents = 0
        self.has_been_ready = False
        self.awaited = ""
        """What it is waiting for."""
        self._workload = workload
        self._client = workload.client
        self._random = random.Random(f"{workload.seed} {self.name}")
        self._numbers = itertools.count(1)
        self._opening = ["delete" if self.is_blocked else MOVES[index % len(MOVES)]]
        self._plan_runs = []
        self._restored_plan_runs = []
        self._execution = None

    @property
    def path(self):
        return INSTANCES.path(self.namespace, self.name)

    @property
    def claim(self):
        return CLAIM.path(self.namespace, f"{self.name}-data")

    async def play(self, storm):
        """Until the storm has passed and all that it asked for is done, by the status."""
        while not storm.done() or self._opening:
            is_patient, pause = self._random.random() < 0.6, self._random.uniform(0, 2)
            async with self.attention:
                await self.make(*self._next_move().split())
                if is_patient or self.is_blocked or self._execution:
                    await self.settle()
            await asyncio.sleep(0 if storm.done() else pause)
        await self.settle()

    async def leave(self):
        if self.spec:
            await self.make("delete")
        await self.settle()

    async def make(self, move, *arguments):
        await getattr(self, f"_{move}")(*arguments)
        self._workload.tally[move] += 1

    def with_new_stamp(self):
        return self.spec[0], f"s{next(self._numbers)}"

    async def write(self, spec):
        """The caller holds `turn`."""
        self.spec = version, stamp = spec
        await insist(self._client.apply, self.path, self._manifest(self.name, version, stamp=stamp))

    async def take_up(self, namespace, objects):
        """Goes on with a restored Instance, and applies its spec again as Git would."""
        for body in objects:
            metadata = body["metadata"]
            if body["kind"] == "PlanRun":
                self._restored_plan_runs.append(PLAN_RUNS.path(namespace, metadata["name"]))
            elif body["kind"] == "Instance":
                self.shard = metadata.get("labels", {}).get(well_known.SHARD_KEY, "")
                spec = tuple(spec_of(body).split("."))
        async with self.turn:
            self.namespace = namespace
            await self.write(spec)

    async def is_mistake_refused(self):
        """Tries an Instance with a misspelt parameter, as a dry run."""
        body = self._manifest(f"{self.name}-mistake", VERSIONS[0], stamp="s0", stmp="s0")
        path = INSTANCES.path(self.namespace)
        try:
            await insist(self._client.request, "POST", path, body, query={"dryRun": "All"})
        except ApiError as error:
            return "stmp" in str(error)
        return False

    async def annotate(self, name, value):
        await insist(self._client.merge, self.path, {"metadata": {"annotations": {name: value}}})

    def _manifest(self, name, version, **parameters):
        metadata = {
            "name": name,
            "labels": {well_known.SHARD_KEY: self.shard} if self.shard else {},
        }
        spec = {"operatorVersion": {"name": f"{self.operator}-{version}"}, "parameters": parameters}
        return resource("Instance", name, metadata=metadata, spec=spec)

    def _next_move(self):
        if self.spec is None:
            return "install"
        if self._opening:
            return self._opening.pop()
        return "delete" if self.is_blocked else self._random.choices(MOVES, _ODDS)[0]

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

    async def _change_shard(self):
        async with self.turn:
            self.shard = next(each for each in SHARDS if each != self.shard)
            patch = {"metadata": {"labels": {well_known.SHARD_KEY: self.shard or None}}}
            await insist(self._client.merge, self.path, patch)

    async def _plan_run(self, plan="", **spec):
        name = f"{self.name}-{next(self._numbers)}"
        self._plan_runs.append(path := PLAN_RUNS.path(self.namespace, name))
        body = plan_run(plan or self._any_plan(), name, self.name, **spec)
        await insist(self._client.apply, path, body)

    async def _plan_execution(self, plan=""):
        self._execution = f"{self.name}-{next(self._numbers)}"
        request = {"planName": plan or self._any_plan(), "uid": self._execution}
        await insist(self._client.merge, self.path, {"spec": {"planExecution": request}})

    def _any_plan(self):
        return self._random.choices(("backup", "reset"), (2, 1))[0]

    async def _delete(self):
        if self._plan_runs:  # Or it would be withdrawing them, and one that is lost would not show.
            await self.settle()
        async with self.turn:
            self.spec = None
            cascade = self._random.choice(("Background", "Background", "Foreground"))
            await insist(self._client.delete, self.path, cascade=cascade)

    async def _purge(self):
        """Deletes the Instance and then its data, so that the next one starts afresh."""
        await self._delete()
        await self.settle()
        await insist(self._client.delete, self.claim)
        await self._wait("its claim to go", self._is_claim_gone)
        await insist(self._client.delete, SECRET.path(self.namespace, f"{self.name}-kudo-kept"))

    async def settle(self):
        await self._wait("all that it asked for", self._is_at_rest)

    async def wait_stalled(self, reason):
        async def is_stalled():
            instance = await insist(self._client.get, self.path)
            return _holding(instance["status"]).get("Stalled", {}).get("reason") == reason

        await self._wait(f"the reason {reason}", is_stalled)

    async def _wait(self, what, has_come):
        self.awaited = what
        while not await has_come():
            await asyncio.sleep(_POLL_SECONDS)
        self.awaited = ""

    async def _is_claim_gone(self):
        return await insist(self._client.find, self.claim) is None

    async def _is_at_rest(self):
        instance = await insist(self._client.find, self.path)
        if self.spec is None:
            return instance is None
        status = instance.get("status", {})
        await self._approve(instance)
        if status.get("observedGeneration") != instance["metadata"]["generation"]:
            return False
        holding = _holding(status)
        if self.is_blocked:
            return "Stalled" in holding or "Ready" in holding
        await self._strike_off_requests(instance)
        if _UNKNOWN in holding.get("Stalled", {}).get("message", ""):
            self._workload.tally["unknown outcome"] += 1
            await self._update()  # The one failure that is left to a person by design.
            return False
        self.has_been_ready |= "Ready" in holding
        is_owed = self._plan_runs or self._restored_plan_runs or self._execution
        return "Ready" in holding and not is_owed and not self._is_busy(instance)

    def _is_busy(self, instance):
        """Whether there is more to wait for than `Ready` and its own requests."""
        return False

    async def _approve(self, instance):
        """Whatever waits for it. Whether that should have been asked is for the verdicts."""
        status = instance.get("status", {})
        phases = status.get("planStatus", {}).get("reset", {}).get("phases", ())
        if not any(step.get("awaitsApproval") for phase in phases for step in phase["steps"]):
            return
        uid = status["planStatus"]["reset"]["uid"]
        run = next(each.to_json() for each in _runs(instance) if each.uid == uid)
        if name := run.get("planRun"):
            spec = {"approved": [GATED], "instanceUID": instance["metadata"]["uid"]}
            await insist(self._client.merge, PLAN_RUNS.path(self.namespace, name), {"spec": spec})
        else:
            await self.annotate(well_known.APPROVE, json.dumps({run["uid"]: [GATED]}))

    async def _strike_off_requests(self, instance):
        for run in (each.to_json() for each in _runs(instance)):
            if self._execution and run.get("uid") == self._execution:
                self._execution = None if self._has_ended(run, run["uid"]) else self._execution
        for path in list(self._plan_runs):
            body = await insist(self._client.get, path)
            if self._has_ended(body.get("status", {}), body["metadata"]["uid"]):
                self._plan_runs.remove(path)
        for path in list(self._restored_plan_runs):
            body = await insist(self._client.find, path)  # One with a stale owner is collected.
            if body is None or body.get("status", {}).get("status") in _ENDED:
                self._restored_plan_runs.remove(path)

    def _has_ended(self, run, request):
        if run.get("reason") == "OutcomeUnknown":
            self._workload.tally["unknown outcome"] += 1
            self._workload.cut_short.add(request)
        elif run.get("reason") == "Preempted":
            self._workload.preempted.add(request)
        return run.get("status") in _ENDED


def _runs(instance):
    return Instance.model_validate(instance).status.runs


def _holding(status):
    return {each["type"]: each for each in status["conditions"] if each["status"] == "True"}
