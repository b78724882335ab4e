"""The probers of each Instance, and what is remembered so that steady ones cost no request."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.controller.cache.pod_changes import Epoch
from kudo_py.controller.cache.stores import Instances
from kudo_py.controller.probes.pod_client import PodClient
from kudo_py.controller.probes.prober import Prober
from kudo_py.controller.runtime.queue import Key, WorkQueue
from kudo_py.engine.probes.pods import Container, Targets
from kudo_py.engine.probes.rendered import Query, RenderedProbe
from kudo_py.engine.probes.reports import Reporter
from kudo_py.engine.probes.results import NOT_ASKED, ProbeResult, ProbeResults, Result

_MIN_RECONCILE_GAP_SECONDS = 0.4
_FIRST_STARTS_PER_SECOND = 50


class Assignment(NamedTuple):
    """What one probe is to ask, and where."""

    query: Query
    targets: Targets


class InstanceProbes:
    """The probers of one Instance, which run under one identity."""

    def __init__(
        self,
        identity: Hashable,
        requeue: Callable[[], None],
        wait_for_turn: Callable[[], Awaitable[None]],
        count: Callable[[Result], None],
    ) -> None:
        self.identity = identity
        self.rendered_for: tuple[str, Json] | None = None
        """The revision's digest and the outputs from which `rendered` was made."""
        self.rendered: dict[str, RenderedProbe] = {}
        self.found: dict[str, tuple[Epoch, Targets | None]] = {}
        """Each probe's pods. None stands for a named pod that is not among the Instance's own."""
        self.reporter = Reporter()
        self.assignments: Mapping[str, Assignment | Result] = {}
        self.probers: dict[tuple[str, str], Prober] = {}
        """By probe and pod."""
        self._requeue = requeue
        self._wait_for_turn = wait_for_turn
        self._count = count
        self._requeued_at = -math.inf
        self._timer: asyncio.TimerHandle | None = None

    @property
    def results(self) -> ProbeResults:
        return ProbeResults({name: self._result_of(name) for name in self.assignments})

    def assign(
        self, assignments: Mapping[str, Assignment | Result], client_of: Callable[[str], PodClient]
    ) -> None:
        """Start and stop probers to match. A `Result` says why a probe is not to run."""
        probers = {}
        for name, pod, query, container in _containers(assignments):
            prober = self.probers.get((name, pod))
            if not (prober and _serves(prober, query, container)):
                first = self._until_asked(name, pod, query)
                client = client_of(pod)
                prober = Prober(query, container, client, first, self._on_change, self._count)
                prober.start(self._wait_for_turn)
            elif prober.container.is_ready != container.is_ready:
                prober.container = container
                prober.ask_soon()
            probers[name, pod] = prober
        for place, prober in self.probers.items():
            if probers.get(place) is not prober:
                prober.stop()
        self.assignments, self.probers = assignments, probers

    def stop(self) -> None:
        for prober in self.probers.values():
            prober.stop()
        if self._timer:
            self._timer.cancel()

    def _result_of(self, name: str) -> ProbeResult:
        if isinstance(assignment := self.assignments[name], Result):
            return ProbeResult(problem=assignment)
        return ProbeResult(
            {
                pod: target if isinstance(target, Result) else self.probers[name, pod].result
                for pod, target in assignment.targets.items()
            }
        )

    def _until_asked(self, name: str, pod: str, query: Query) -> Result:
        """Return a new prober's result. A pod that was failing goes on so, however it restarts."""
        earlier = self.assignments.get(name)
        if isinstance(earlier, Assignment) and earlier.query == query:
            result = self._result_of(name).pods.get(pod, NOT_ASKED)
            return result if result.reason else NOT_ASKED
        return NOT_ASKED

    def _on_change(self) -> None:
        """Queue the Instance at once, or after a short while if that has just been done."""
        if not self._timer:
            wait = self._requeued_at + _MIN_RECONCILE_GAP_SECONDS - time.monotonic()
            self._timer = asyncio.get_running_loop().call_later(max(wait, 0), self._on_timer)

    def _on_timer(self) -> None:
        self._timer, self._requeued_at = None, time.monotonic()
        self._requeue()


def _containers(
    assignments: Mapping[str, Assignment | Result],
) -> Iterator[tuple[str, str, Query, Container]]:
    for name, assignment in assignments.items():
        if isinstance(assignment, Assignment):
            for pod, target in assignment.targets.items():
                if isinstance(target, Container):
                    yield name, pod, assignment.query, target


def _serves(prober: Prober, query: Query, container: Container) -> bool:
    own = prober.container
    return (prober.query, own.name, own.life) == (query, container.name, container.life)


class AllProbes:
    """The probes that this process runs, by Instance. One that has none has no entry."""

    def __init__(
        self, queue: WorkQueue, instances: Instances, count: Callable[[Result], None]
    ) -> None:
        self.by_instance: dict[Key, InstanceProbes] = {}
        self._queue = queue
        self._instances = instances
        self._count = count
        self._turn = asyncio.Lock()

    def for_instance(self, key: Key, identity: Hashable) -> InstanceProbes:
        """Return an Instance's probes. Any that began under another identity are stopped."""
        if key not in self.by_instance or self.by_instance[key].identity != identity:
            self.stop(key)
            requeue = partial(self._queue.add, key)
            self.by_instance[key] = InstanceProbes(
                identity, requeue, self._wait_for_turn, self._count
            )
        return self.by_instance[key]

    def stop(self, key: Key) -> None:
        if own := self.by_instance.pop(key, None):
            own.stop()

    def sweep(self, key: Key) -> None:
        """Stop the probes of an Instance that is gone, being deleted, or with another shard."""
        if key in self.by_instance:
            instance = self._instances.get(key)
            if instance is None or instance.deleting:
                self.stop(key)

    def stop_all(self) -> None:
        for key in list(self.by_instance):
            self.stop(key)

    async def _wait_for_turn(self) -> None:
        """Space out first starts, or a new leader's own load would make them time out."""
        await self._turn.acquire()
        asyncio.get_running_loop().call_later(1 / _FIRST_STARTS_PER_SECOND, self._turn.release)
