"""Storms of faults, each followed by a calm in which everything must come right unaided.

Judging only at the end would let the next restart of the controller cure what a fault has broken.
"""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from tests.chaos import verdicts
from tests.chaos.accidents import ACCIDENTS
from tests.chaos.audit import Fate
from tests.chaos.faults import CHEAP, DEAR, until
from tests.chaos.rig import cluster_in, rigged
from tests.support.cluster import PATIENCE

STORM = 25
"""Faults. The first storm has every kind."""
FAULTS = DEAR | ACCIDENTS | CHEAP
_CHEAP_AT_ONCE = 3
_MAX_WRITES_BETWEEN = 50
_POLL_SECONDS = 1


@dataclass
class Report:
    seed: int
    faults: Counter = field(default_factory=Counter)
    moves: Counter = field(default_factory=Counter)
    checked: Counter = field(default_factory=Counter)
    findings: dict = field(default_factory=dict)
    """What is wrong, by the name of the verdict."""
    started: float = field(default_factory=time.monotonic)

    @property
    def progress(self):
        seconds = time.monotonic() - self.started
        return f"Seed {self.seed}: {self.faults.total()} faults in {seconds:.0f} s"

    def __str__(self):
        lines = [self.progress]
        parts = {"Faults": self.faults, "Workload": self.moves, "In the audit log": self.checked}
        for title, tally in parts.items():
            lines += [title, *(f"{count:6} {name}" for name, count in sorted(tally.items()))]
        for name, found in self.findings.items():
            lines += [f"FAILED {name}", *(f"       {each}" for each in found[:10])]
        return "\n".join(lines if self.findings else [*lines, "Every verdict holds."])


def storms(seed, count):
    """The names of the faults of each."""
    random = Random(seed)
    for done in range(0, count, STORM):
        # Some have no restart, which would cure what the other faults leave behind.
        dear = random.sample(list(DEAR), random.choice((0, 3, 3, 4)))
        names = [*dear, *ACCIDENTS] if done else list(FAULTS)
        names += random.choices(list(CHEAP), k=STORM - len(names))
        yield random.sample(names, STORM)[: count - done]


def run(directory, seed, count, *, sabotages=(), say=lambda text: None):
    """It stops at the first storm after which something is wrong."""

    async def main():
        async with rigged(control_plane, seed, sabotages) as rig:
            await _StormRun(rig, report).run(storms(seed, count), say)

    report = Report(seed)
    with cluster_in(directory) as control_plane:
        asyncio.run(main())
    return report


class _StormRun:
    def __init__(self, rig, report):
        self._rig = rig
        self._report = report
        self._due = Counter()
        report.moves = rig.workload.tally

    async def run(self, schedule, say):
        tenants = self._rig.workload.tenants
        for number, names in enumerate(schedule):
            # Users stop when the faults do, so that the accidents are not slowed by idle moves.
            storm, accidents = self._storm(number, names)
            await self._see_out(storm, accidents, *(each.play(storm) for each in tenants))
            say(self._report.progress)
            if self._report.findings:
                return
        await self._see_out(*(each.leave() for each in tenants))

    def _storm(self, number, names):
        """Starts the faults and the accidents, and returns a future for each."""

        async def inject(line):
            for index, name in line:
                random = Random(f"{self._report.seed} {number} {index}")
                if name not in ACCIDENTS:
                    await self._let_work(random.randrange(_MAX_WRITES_BETWEEN))
                await FAULTS[name](self._rig, random)
                self._report.faults[name] += 1
                self._due[name] -= 1

        self._due = Counter(names)
        dear = (each for each in enumerate(names) if each[1] in DEAR)
        cheap = (each for each in enumerate(names) if each[1] in CHEAP)
        accidents = ([each] for each in enumerate(names) if each[1] in ACCIDENTS)
        faults = asyncio.gather(*map(inject, (dear, *[cheap] * _CHEAP_AT_ONCE)))
        return faults, asyncio.gather(*map(inject, accidents))

    async def _let_work(self, writes):
        """Faults are spaced by work, not by time, so a slow machine is hit no harder."""
        proxy = self._rig.proxy
        enough = proxy.writes + writes
        await until(lambda: proxy.writes >= enough)

    async def _see_out(self, *work):
        """Until all is well, or something is broken for good, or no fault has hit for too long."""
        everything = asyncio.gather(*work)
        try:
            self._report.findings = await self._findings(everything)
        finally:
            everything.cancel()
            with suppress(asyncio.CancelledError):
                await everything

    async def _findings(self, everything):
        count, deadline = None, None
        while True:
            if count != self._report.faults.total():
                count, deadline = self._report.faults.total(), time.monotonic() + PATIENCE
            await asyncio.sleep(_POLL_SECONDS)
            is_late, is_over = time.monotonic() > deadline, everything.done()
            if is_over and everything.exception():  # Broken for good, or a fault of the suite.
                return await self._broken() or everything.result()
            if not (is_over or is_late):
                if crashes := self._crashes():
                    return crashes
                continue
            evidence = await self._rig.evidence()
            self._count(evidence.history)
            broken = verdicts.judge(evidence, verdicts.ALWAYS) | self._crashes()
            wanting = verdicts.judge(evidence, verdicts.AT_REST)
            if is_late:
                return broken | wanting | self._unfinished()
            if broken or not wanting:
                return broken

    async def _broken(self):
        return verdicts.judge(await self._rig.evidence(), verdicts.ALWAYS)

    def _crashes(self):
        replicas = self._rig.replicas
        found = [f"It has exited; see {each.log}" for each in replicas if each.has_died()]
        found += [f"{each.log} has a traceback" for each in replicas if each.has_traceback()]
        return {"no_crash": found} if found else {}

    def _unfinished(self):
        tenants = self._rig.workload.tenants
        found = [
            f"The user of {each.name} waits for {each.awaited}" for each in tenants if each.awaited
        ]
        found += [f'The fault "{name}" has not ended' for name in +self._due]
        return {"work_goes_on": found} if found else {}

    def _count(self, history):
        versions = (each for steps in history.versions.values() for each in steps.values())
        bodies = (each[0].body for each in versions)
        commands = (each for steps in history.commands.values() for each in steps.values())
        writes = (each for writes in history.kept.values() for each in writes)
        self._report.checked = Counter(
            runs=len(history.versions),
            Jobs=sum(body["kind"] == "Job" for body in bodies),
            commands=sum(map(len, commands)),
            requests=len(history.requests),
            approvals=len(history.approvals),
            cleanups=sum(map(len, history.owed_cleanups.values())),
            handovers=history.handovers,
            claims=sum(fate is Fate.MADE for each in history.claims.values() for _, fate in each),
            firings=len(history.firings),
            polls=len(history.probes["--once"]),
            streams=len(history.probes["--stream"]),
            passwords=len({each[2] for each in writes if each[1] == "password"}),
            **{"runs of finally": len(history.tickets)},
        )
