"""What the simulated node knows of each namespace: its scripts, and the commands asked of it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from kudo_py.api.base import Model
from kudo_py.kube import Change, Client, follow
from kudo_py.kube.kinds import NAMESPACE
from kudo_py.kube.watch import key_of
from kudo_py.sandbox.scripts.answers import Answers
from kudo_py.sandbox.scripts.resource import SCRIPT, Command

_KEPT_STARTS = 100


class Calls(Model):
    """All the requests to run one command, so that a polled probe takes no more room with time."""

    command: Command
    count: int = 0
    """How often it has started. A request to an unreachable pod does not count."""
    running: int = 0
    starts: tuple[float, ...] = ()
    """The Unix times of its latest starts."""


class Report(Model):
    """What the node says of a namespace."""

    revisions: dict[str, str] = {}
    """The revision of each script that it follows, by name."""
    calls: tuple[Calls, ...] = ()


@dataclass(eq=False)
class Waiter:
    """A request that has not ended, and is woken whenever its answer may have changed."""

    pod: str
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    pod_stopped: bool = False


class NamespaceState:
    def __init__(self) -> None:
        self.answers = Answers()
        self._calls: dict[Command, Calls] = {}
        self._waiters: set[Waiter] = set()

    def report(self) -> Report:
        return Report(revisions=self.answers.revisions, calls=tuple(self._calls.values()))

    def record_request(self, command: Command) -> Calls:
        return self._calls.setdefault(command, Calls(command=command))

    @contextmanager
    def running(self, command: Command) -> Iterator[None]:
        """Record that a command runs for the length of the block."""
        calls = self.record_request(command)
        starts = (*calls.starts, time.time())[-_KEPT_STARTS:]
        self._calls[command] = calls.replace(
            count=calls.count + 1, running=calls.running + 1, starts=starts
        )
        try:
            yield
        finally:
            calls = self._calls[command]
            self._calls[command] = calls.replace(running=calls.running - 1)

    @contextmanager
    def waiter(self, pod: str) -> Iterator[Waiter]:
        self._waiters.add(waiter := Waiter(pod))
        try:
            yield waiter
        finally:
            self._waiters.remove(waiter)

    def wake(self) -> None:
        for waiter in self._waiters:
            waiter.woken.set()

    def stop_pod(self, pod: str) -> None:
        for waiter in self._waiters:
            if waiter.pod == pod:
                waiter.pod_stopped = True
                waiter.woken.set()


class NodeState:
    def __init__(self) -> None:
        self.namespaces: defaultdict[str, NamespaceState] = defaultdict(NamespaceState)

    def report(self, namespace: str) -> Report:
        state = self.namespaces.get(namespace)
        return state.report() if state else Report()

    def stop_pod(self, namespace: str, pod: str) -> None:
        """End the commands of a pod whose containers no longer run."""
        if state := self.namespaces.get(namespace):
            state.stop_pod(pod)

    async def follow_scripts(self, client: Client) -> None:
        async for event in follow(client, SCRIPT):
            if isinstance(event, Change):
                namespace, name = key_of(event.body)
                if not event.deleted:
                    self.namespaces[namespace].answers.put(event.body)
                    self.namespaces[namespace].wake()
                elif namespace in self.namespaces:
                    self._remove_script(namespace, name)
                continue
            for namespace, state in self.namespaces.items():
                for name in state.answers.revisions:
                    if (namespace, name) not in event.objects:
                        self._remove_script(namespace, name)

    async def forget_deleted_namespaces(self, client: Client) -> None:
        async for event in follow(client, NAMESPACE, metadata_only=True):
            if isinstance(event, Change) and event.deleted:
                self.namespaces.pop(event.body["metadata"]["name"], None)

    def _remove_script(self, namespace: str, name: str) -> None:
        self.namespaces[namespace].answers.remove(name)
        self.namespaces[namespace].wake()
