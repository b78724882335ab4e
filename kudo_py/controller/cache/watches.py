"""Watches that start on first use. Handlers that select the same objects share one."""

import asyncio
import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextvars import Context
from typing import Generic, NamedTuple, TypeVar

from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Change, Client, Kind, Listed, follow

log = logging.getLogger(__name__)

_FORBIDDEN_SECONDS = 120
_IDLE_SECONDS = 30


class Selector(NamedTuple):
    """The objects that a watch covers."""

    kind: Kind
    namespace: str = ""
    labels: str = ""
    name: str = ""
    fields: str = ""
    metadata_only: bool = False


class WatchHandler(ABC):
    """Receives the events of a watch, from the first call of `synced` until `stop`."""

    def __init__(self, pool: "WatchPool", selector: Selector) -> None:
        self.selector = selector
        self.kind = selector.kind
        self._pool = pool
        self._is_attached = False
        self._settled = asyncio.Event()
        self._error: KudoError | None = None

    @property
    def is_settled(self) -> bool:
        """Whether its first listing has completed or failed."""
        return self._settled.is_set()

    async def synced(self) -> None:
        """Start the watch if need be, and wait for its first listing.

        Raises if the kind cannot be listed. The next call then tries again.
        """
        if not self._is_attached:
            self._is_attached, self._settled, self._error = True, asyncio.Event(), None
            self._pool.attach(self)
        await self._settled.wait()
        if self._error:
            raise self._error.with_traceback(None)

    def stop(self) -> None:
        """Stop receiving events. The next call of `synced` lists again."""
        if self._is_attached:
            self._is_attached = False
            self._pool.detach(self)

    def handle(self, event: Change | Listed) -> None:
        if isinstance(event, Listed):
            self.on_listed(event)
            self._settled.set()
        else:
            self.on_change(event)

    def fail(self, error: KudoError) -> None:
        """Record that the watch has ended, and pass the error to whoever waits in `synced`."""
        self._is_attached, self._error = False, error
        self._settled.set()
        self.on_lost()

    @abstractmethod
    def on_change(self, change: Change) -> None:
        """Handle an item of a listing, or an event."""

    @abstractmethod
    def on_listed(self, listed: Listed) -> None:
        """Handle the end of a listing."""

    @abstractmethod
    def on_lost(self) -> None:
        """Handle the failure of the watch, after which cached data may become stale."""


class WatchPool:
    """Runs one watch for each selector that has a handler."""

    def __init__(self, client: Client, liveness: Liveness) -> None:
        self._client = client
        self._liveness = liveness
        self._handlers: dict[Selector, tuple[WatchHandler, ...]] = {}
        self._tasks: dict[Selector, asyncio.Task[None]] = {}

    def attach(self, handler: WatchHandler) -> None:
        """Add a handler. A running watch is restarted, since the new handler needs a listing."""
        selector = handler.selector
        self._handlers[selector] = (*self._handlers.get(selector, ()), handler)
        if selector in self._tasks:
            self._tasks[selector].cancel()
        # In a new context, or its log lines would be about the Instance that asked first.
        self._tasks[selector] = asyncio.create_task(self._run(selector), context=Context())

    def detach(self, handler: WatchHandler) -> None:
        """Remove a handler, and stop the watch if it was the last."""
        selector = handler.selector
        if others := tuple(each for each in self._handlers[selector] if each is not handler):
            self._handlers[selector] = others
        else:
            del self._handlers[selector]
            self._tasks.pop(selector).cancel()

    async def _run(self, selector: Selector) -> None:
        handlers, forbidden = self._handlers, _ForbiddenPeriod()

        def raise_if_permanent(error: KudoError) -> None:
            is_listed = all(each.is_settled for each in handlers[selector])
            if not (is_listed and isinstance(error, ApiError)):
                raise error
            # A tenant chooses the kinds, and must not get the controller restarted. So this counts
            # only a permission that has been withdrawn, for a kind that no extension can serve.
            if error.forbidden and "." not in selector.kind.group:
                self._liveness.watch_broke(selector.kind.plural, error)
            if error.not_found or error.invalid or (error.forbidden and forbidden.has_lasted()):
                raise error

        events = follow(
            self._client,
            selector.kind,
            selector.namespace,
            labels=selector.labels,
            name=selector.name,
            fields=selector.fields,
            metadata_only=selector.metadata_only,
            on_error=raise_if_permanent,
        )
        try:
            async for event in events:
                for handler in handlers[selector]:
                    handler.handle(event)
                del event  # A quiet watch would otherwise keep its listing in memory.
        except Exception as error:
            if not isinstance(error, KudoError):
                log.exception("The watch of %s failed", selector.kind.plural)
            if self._tasks.get(selector) is asyncio.current_task():  # It has not been replaced.
                del self._tasks[selector]
                for handler in handlers.pop(selector):
                    handler.fail(error if isinstance(error, KudoError) else KudoError(repr(error)))


class _ForbiddenPeriod:
    """Times a run of 403s. A starting API server forbids everything until it has read its roles."""

    def __init__(self) -> None:
        self._first = self._last = -math.inf

    def has_lasted(self) -> bool:
        """Count one more 403, and return whether they have gone on for too long."""
        now = time.monotonic()
        if now - self._last > _FORBIDDEN_SECONDS:
            self._first = now
        self._last = now
        return now - self._first > _FORBIDDEN_SECONDS


H = TypeVar("H", bound=WatchHandler)


class OnDemandWatches(Generic[H]):
    """One handler for each topic of a dependency index, stopped when the topic has no readers."""

    def __init__(self, dependents: DependencyIndex) -> None:
        self._dependents = dependents
        self._handlers: dict[Hashable, H] = {}

    def __contains__(self, topic: Hashable) -> bool:
        return topic in self._handlers

    def get_or_create(self, topic: Hashable, create: Callable[[], H]) -> H:
        if topic not in self._handlers:
            self._handlers[topic] = create()
            self._check_later(topic)
        return self._handlers[topic]

    def stop(self) -> None:
        while self._handlers:
            self._handlers.popitem()[1].stop()

    def _check_later(self, topic: Hashable) -> None:
        asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._stop_if_idle, topic)

    def _stop_if_idle(self, topic: Hashable) -> None:
        if self._dependents.has_readers(topic):
            self._check_later(topic)
        elif (handler := self._handlers.pop(topic, None)) is not None:
            handler.stop()
