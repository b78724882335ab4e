"""Watches of single objects that carry no label of ours, such as a Secret that a spec names.

They see metadata alone, and only say when to read again. The reading is done as the Instance.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.kube import Change, Client, Kind, Listed
from kudo_py.kube.watch import Labels

T = TypeVar("T")
Subject = tuple[Kind, str, str | Labels]
"""A kind, a namespace and a name or labels."""

_IDLE_SECONDS = 30


class _Lookout(Watch):
    def __init__(
        self, client: Client, liveness: Liveness, dependents: DependencyIndex, subject: Subject
    ) -> None:
        kind, namespace, which = subject
        name, labels = ("", which.selector) if isinstance(which, Labels) else (which, "")
        super().__init__(
            client, liveness, kind, namespace, name=name, labels=labels, metadata_only=True
        )
        self._dependents = dependents
        self._subject = subject
        self._version = ""
        self.readings: dict[Hashable, Any] = {}
        """Replaced at each change, so a read that was under way is filed with the old ones."""

    def on_change(self, change: Change) -> None:
        self._saw(change.body["metadata"]["resourceVersion"])

    def on_listed(self, listed: Listed) -> None:
        if not listed.uids:
            self._saw("")
        elif self._labels:
            # One of several may have gone in a gap, and left the others as they were.
            self._saw(f"as listed at {listed.version}")

    def on_lost(self) -> None:
        self._saw("unknown")

    def _saw(self, version: str) -> None:
        if version != self._version:
            self._version, had_readers = version, self._settled.is_set()
            self.readings = {}
            if had_readers:
                self._dependents.notify(self._subject)


class ReferenceWatches:
    def __init__(self, client: Client, liveness: Liveness, dependents: DependencyIndex) -> None:
        self._client = client
        self._liveness = liveness
        self._dependents = dependents
        self._posted: dict[Subject, _Lookout] = {}

    async def reading(
        self, subject: Subject, reader: Key, what: Hashable, read: Callable[[], Awaitable[T]]
    ) -> T:
        """What `read` gives, remembered as `what` until the object changes. That wakes `reader`."""
        self._dependents.note(reader, subject)
        if subject not in self._posted:
            self._posted[subject] = _Lookout(
                self._client, self._liveness, self._dependents, subject
            )
            self._dismiss_later(subject)
        lookout = self._posted[subject]
        await lookout.synced()
        readings = lookout.readings
        if what not in readings:
            readings[what] = await read()
        value: T = readings[what]
        return value

    def __contains__(self, subject: Subject) -> bool:
        return subject in self._posted

    def stop(self) -> None:
        while self._posted:
            self._posted.popitem()[1].stop()

    def _dismiss_later(self, subject: Subject) -> None:
        asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._dismiss_if_idle, subject)

    def _dismiss_if_idle(self, subject: Subject) -> None:
        if self._dependents.has_readers(subject):
            self._dismiss_later(subject)
        elif lookout := self._posted.pop(subject, None):
            lookout.stop()
