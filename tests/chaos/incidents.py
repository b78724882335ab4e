"""The users of the reactive operator, who also play their application and make it go wrong."""

import asyncio
import time
from dataclasses import dataclass
from math import inf

from kudo_py.api.instance import Instance
from kudo_py.kube.kinds import CONFIG_MAP
from kudo_py.sandbox.scripts.reports import wait_until_followed
from kudo_py.sandbox.scripts.resource import SCRIPT
from tests.chaos.packages import REACTIVE
from tests.chaos.reactive_package import HOLDS, LAG_CHECK, application
from tests.chaos.workload import Part, Tenant, insist

MOVES = ("lose_primary", "lag", "switch", "snapshot", "pass_gate")
_ODDS = {
    **dict(zip(MOVES, (8, 2, 2, 2, 2), strict=True)),
    **dict.fromkeys(("update", "upgrade", "plan_run", "change_shard"), 2),
    "delete": 1,
}
_INTERRUPTED = (*HOLDS, "backup", "nothing")
_OPENINGS = (
    ("lose_primary deploy", "pass_gate", "switch"),
    ("lose_primary snapshot", "lag"),
    ("lose_primary switch", "snapshot"),
)


@dataclass
class Incident:
    """A time in which an application had no primary, or lagged."""

    instance: str
    name: str
    began: float
    cured: float = inf
    """When the user was about to end it."""


@dataclass
class Lag(Incident):
    seen: float = inf
    """When the user saw that the check had failed."""
    ready: str = ""
    """What `Ready` said then."""


class ReactiveTenant(Tenant):
    has_accidents = False

    def __init__(self, workload, part, index):
        super().__init__(workload, part, index)
        self._opening = list(reversed(_OPENINGS[index % len(_OPENINGS)]))
        self._last_run = 0
        """The number of the latest run when it last looked whether all was done."""

    async def begin_incident(self, interrupted):
        """Loses the primary during a run of that plan."""
        await self.settle()
        if interrupted != "nothing":
            await self.hold(interrupted)
        await asyncio.sleep(self._random.uniform(0, 2))
        name = f"incident-{next(self._numbers)}"
        self._workload.incidents.append(incident := Incident(self.name, name, time.time()))
        await self._script(incident=name, held=HOLDS.get(interrupted, ""))
        return incident

    async def wait_promoted(self, incident):
        await self._wait("a failover", lambda: self._is_promoted(incident))

    async def begin_lag(self):
        """Lags until the check has failed."""
        await self.settle()
        self._workload.lags.append(lag := Lag(self.name, LAG_CHECK, time.time()))
        await self._script(lags=True)
        status = await self.wait_status("its check to fail", _shows_lag)
        lag.seen, lag.ready = time.time(), status.condition("Ready").status
        return lag

    async def cure(self, incident=None):
        """Makes the application well again, and lets a held command end."""
        if incident:
            incident.cured = time.time()
        await self._script()

    async def hold(self, plan):
        """Starts a run of the plan, which cannot get past its command in `HOLDS`."""
        await self._script(held=HOLDS.get(plan, ""))
        await self._begin_run(plan)

    async def wait_status(self, what, holds):
        read = []

        async def has_come():
            read.append(Instance.model_validate(await insist(self._client.get, self.path)).status)
            return holds(read[-1])

        await self._wait(what, has_come)
        return read[-1]

    def _next_move(self):
        if self.spec is None or self._opening:
            return super()._next_move()
        return self._random.choices(list(_ODDS), list(_ODDS.values()))[0]

    async def _install(self):
        await self._script()
        await insist(wait_until_followed, self._client, self.namespace)
        await super()._install()

    async def _delete(self):
        await self.settle()  # Or a `finally` would give way to the deletion.
        await super()._delete()

    async def _lose_primary(self, interrupted=""):
        incident = await self.begin_incident(interrupted or self._random.choice(_INTERRUPTED))
        await self.wait_promoted(incident)
        await self.cure(incident)
        await self.settle()

    async def _lag(self):
        lag = await self.begin_lag()
        await asyncio.sleep(self._random.uniform(0, 3))
        await self.cure(lag)
        await self.settle()

    async def _snapshot(self):
        await self._plan_run("snapshot")

    async def _switch(self):
        ticket = f"{self.name}-ticket-{next(self._numbers)}"
        self._workload.tickets.append(ticket)
        await self._plan_run("switch", inputs={"ticket": ticket})

    async def _pass_gate(self):
        """Approves a reset only when a backup, asked for later, has passed it."""
        await self.settle()
        await self._begin_run("reset")
        await self._plan_run("backup")
        await self._wait("its backup to pass its reset", self._has_last_request_ended)

    async def _begin_run(self, plan):
        if plan == "deploy":
            await self._update()
        elif plan in ("switch", "settle"):
            await self._switch()
        else:
            await self._plan_run(plan)

        def has_begun(status):
            return any(run.plan == plan and run.number > last for run in status.runs)

        last = self._last_run
        await self.wait_status(f"its {plan} to begin", has_begun)

    async def _script(self, **state):
        path = SCRIPT.path(self.namespace, self.name)
        await insist(self._client.apply, path, application(self.name, **state))

    async def _is_promoted(self, incident):
        path = CONFIG_MAP.path(self.namespace, f"{self.name}-promote")
        body = await insist(self._client.find, path)
        return body and f'"{incident.name}"' in body["data"]["answers"]

    async def _has_last_request_ended(self):
        body = await insist(self._client.get, self._plan_runs[-1])
        return "finishedAt" in body.get("status", {})

    def _is_busy(self, instance):
        status = Instance.model_validate(instance).status
        self._last_run = max((run.number for run in status.runs), default=0)
        return any(not run.status.terminal or run.next_follow_up for run in status.runs)


CAST = tuple(Part(f"{REACTIVE}{index}", REACTIVE, user=ReactiveTenant) for index in range(3))


def _shows_lag(status):
    return any(each.name == LAG_CHECK and each.state.is_failing for each in status.checks)
