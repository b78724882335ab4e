"""The worker loop: take a key from a queue, reconcile it, and retry it if that fails."""

import asyncio
import logging
from abc import ABC, abstractmethod

from kudo_py.controller.runtime.queue import Key, WorkQueue
from kudo_py.engine.base.outcome import Blocked, Outcome, Retry
from kudo_py.errors import KudoError

log = logging.getLogger(__name__)


class Reconciler(ABC):
    """What the workers of a queue do with each key."""

    @abstractmethod
    async def reconcile(self, key: Key) -> Outcome:
        """Reconcile one key. `Retry` and `Blocked` queue it again, with a back-off."""

    @abstractmethod
    async def on_error(self, key: Key, error: Exception) -> Outcome:
        """Report an error that `reconcile` raised, and return the outcome. It must not raise."""

    def is_routine(self, error: KudoError) -> bool:
        """Return whether an error is too ordinary to be logged as a warning."""
        return False

    def after_reconcile(self, key: Key) -> None:  # noqa: B027
        """Clean up after a reconcile, however it ended."""


async def run_workers(queue: WorkQueue, reconciler: Reconciler) -> None:
    """Reconcile each key in a task of its own, until cancelled. The queue limits their number."""
    async with asyncio.TaskGroup() as workers:
        while True:
            workers.create_task(_process(queue, reconciler, await queue.take()))


async def _process(queue: WorkQueue, reconciler: Reconciler, key: Key) -> None:
    try:
        outcome = await reconciler.reconcile(key)
    except KudoError as error:
        log.log(logging.DEBUG if reconciler.is_routine(error) else logging.WARNING, "%s", error)
        outcome = await reconciler.on_error(key, error)
    except Exception as error:  # A bug that one key meets must not stop the others.
        log.exception("The controller met a fault")
        outcome = await reconciler.on_error(key, error)
    reconciler.after_reconcile(key)
    if isinstance(outcome, Retry | Blocked):
        queue.retry(key, outcome.after if isinstance(outcome, Retry) else 0)
    else:
        queue.done(key)
