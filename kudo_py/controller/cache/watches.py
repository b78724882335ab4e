"""Watches that start when something first asks what they know."""

import asyncio
import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import Context

from kudo_py.api.base import Json
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Change, Client, Kind, Listed, follow

log = logging.getLogger(__name__)

_REFUSAL_SECONDS = 120


class Watch(ABC):
    def __init__(
        self,
        client: Client,
        liveness: Liveness,
        kind: Kind,
        namespace: str = "",
        *,
        labels: str = "",
        name: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> None:
        self.kind = kind
        self._client = client
        self._liveness = liveness
        self._namespace = namespace
        self._labels = labels
        self._name = name
        self._fields = fields
        self._metadata_only = metadata_only
        self._task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._error: KudoError | None = None
        self._first_refused = self._last_refused = -math.inf

    async def synced(self) -> None:
        """Raises if the kind cannot be listed. The next call then tries again."""
        if self._task is None:
            self._settled, self._error = asyncio.Event(), None
            # In a new context, or its log lines would be about the Instance that asked first.
            self._task = asyncio.create_task(self._run(), context=Context())
        await self._settled.wait()
        if self._error:
            raise self._error.with_traceback(None)

    def stop(self) -> None:
        """If it is asked again, it lists afresh."""
        if self._task:
            self._task.cancel()
            self._task = None

    @abstractmethod
    def on_change(self, change: Change) -> None: ...

    @abstractmethod
    def on_listed(self, listed: Listed) -> None: ...

    @abstractmethod
    def on_lost(self) -> None:
        """What was known can no longer be kept true."""

    async def _run(self) -> None:
        events = follow(
            self._client,
            self.kind,
            self._namespace,
            labels=self._labels,
            name=self._name,
            fields=self._fields,
            metadata_only=self._metadata_only,
            on_error=self._give_up_if_hopeless,
        )
        try:
            async for event in events:
                if isinstance(event, Listed):
                    self.on_listed(event)
                    self._settled.set()
                else:
                    self.on_change(event)
        except Exception as error:
            if not isinstance(error, KudoError):
                log.exception("The watch of %s failed", self.kind.plural)
            self._error = error if isinstance(error, KudoError) else KudoError(repr(error))
            self._task = None
            self._settled.set()
            self.on_lost()

    def _give_up_if_hopeless(self, error: KudoError) -> None:
        if not (self._settled.is_set() and isinstance(error, ApiError)):
            raise error
        # A tenant chooses the kinds, and must not get the controller restarted. So this counts
        # only a right that was there and has gone, to a kind that no extension can serve.
        if error.forbidden and "." not in self.kind.group:
            self._liveness.watch_broke(self.kind.plural, error)
        if error.not_found or error.invalid or (error.forbidden and self._refusal_lasts()):
            raise error

    def _refusal_lasts(self) -> bool:
        """An API server that is starting refuses everyone, until it has read its roles."""
        now = time.monotonic()
        if now - self._last_refused > _REFUSAL_SECONDS:
            self._first_refused = now
        self._last_refused = now
        return now - self._first_refused > _REFUSAL_SECONDS


class PredicateCache(Watch):
    """Which objects of a cluster-scoped kind pass a test.

    `assumed` is the answer if the kind may not be listed. Without it, that is an error.
    """

    def __init__(
        self,
        client: Client,
        liveness: Liveness,
        dependents: DependencyIndex,
        kind: Kind,
        test: Callable[[Json], bool],
        assumed: bool | None,
    ) -> None:
        super().__init__(client, liveness, kind)
        self._dependents = dependents
        self._test = test
        self._assumed = assumed
        self._refused = False
        self._passing: dict[str, str] = {}

    async def holds(self, name: str, reader: Key) -> bool:
        self._dependents.note(reader, (self.kind, name))
        if self._refused:
            return bool(self._assumed)
        try:
            await self.synced()
        except ApiError as error:
            if self._assumed is None or not error.forbidden:
                raise
            self._refused = True
            return self._assumed
        return name in self._passing

    def on_change(self, change: Change) -> None:
        metadata = change.body["metadata"]
        passes = not change.deleted and self._test(change.body)
        self._set(metadata["name"], metadata["uid"] if passes else None)

    def on_listed(self, listed: Listed) -> None:
        for name in [name for name, uid in self._passing.items() if uid not in listed.uids]:
            self._set(name, None)

    def on_lost(self) -> None:
        self.on_listed(Listed(frozenset(), 0))

    def _set(self, name: str, uid: str | None) -> None:
        if self._passing.pop(name, None) != uid:
            self._dependents.notify((self.kind, name))
        if uid:
            self._passing[name] = uid
