"""Putting an error that escapes a reconcile into the object's status and an event."""

import logging
import traceback
from collections.abc import Callable
from pathlib import Path

from kudo_py.api.base import Json, Metadata
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.events import Recorder
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.status import reconcile_errors
from kudo_py.engine.status.events import Event
from kudo_py.engine.status.reconcile_errors import ErrorStreak
from kudo_py.errors import KudoError
from kudo_py.kube import Client

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[2]


class ErrorReports:
    """The errors of one queue's keys. A bug is shown at once, and any other error if it lasts."""

    def __init__(self, client: Client, events: Recorder) -> None:
        self._client = client
        self._events = events
        self._streaks: dict[Key, ErrorStreak] = {}
        self._readable: set[Key] = set()
        """Those whose object could be read after an error had lasted."""

    def shown(self, key: Key) -> Blocker | None:
        """Return the error that every status must show until a reconcile completes."""
        return streak.shown if (streak := self._streaks.get(key)) else None

    def clear(self, key: Key) -> bool:
        """Forget the key's errors, and return whether one was shown."""
        was_shown = self.shown(key) is not None
        self._streaks.pop(key, None)
        self._readable.discard(key)
        return was_shown

    def clear_all(self) -> None:
        self._streaks.clear()
        self._readable.clear()

    async def report(
        self, key: Key, path: str, error: Exception, is_ours: Callable[[Json], bool] = bool
    ) -> Json | None:
        """Record an error; return the object at `path` if its status was written. Never raises."""
        streak = self._streaks[key] = reconcile_errors.after_failure(self._streaks.get(key), now())
        is_bug = not isinstance(error, KudoError)
        if not (is_bug or streak.has_lasted(now())):
            return None
        try:
            body = await self._read(key, path)
            # This error may be the last of an outage. The next one is known not to be.
            is_confirmed = is_bug or key in self._readable
            if body and is_ours(body):
                self._readable.add(key)
                return await self._show(key, path, body, error) if is_confirmed else None
        except KudoError as refusal:
            log.warning("Cannot put the error into the status: %s", refusal)
        except Exception:
            log.exception("Cannot put the error into the status")
        return None

    async def _read(self, key: Key, path: str) -> Json | None:
        """Read the object. If that fails, the time so far does not count as the error's age."""
        try:
            return await self._client.find(path)
        except KudoError:
            self._readable.discard(key)
            if not self.shown(key):
                self._streaks[key] = ErrorStreak(now())
            raise

    async def _show(self, key: Key, path: str, body: Json, error: Exception) -> Json | None:
        before = self.shown(key)
        streak = self._streaks[key] = reconcile_errors.with_message(
            self._streaks[key], _describe(error), now()
        )
        assert streak.shown
        is_new = before is None or before.message != streak.shown.message
        if is_new:  # First, since it may be the status that cannot be written.
            event = Event(streak.shown.reason, streak.shown.message, warning=True)
            subject = Metadata.model_validate(body["metadata"])
            self._events.record(subject, event, body["kind"], body["apiVersion"])
        elif reconcile_errors.is_shown(body, streak.shown):
            return None
        patch = reconcile_errors.status_patch(body, streak.shown, now())
        return await self._client.merge(f"{path}/status", patch)


def _describe(error: Exception) -> str:
    """Return the message to show, without a bug's own text: it may quote part of a secret."""
    if isinstance(error, KudoError):
        return logs.redact(f"The controller cannot go on, and keeps trying: {error}")
    frames = traceback.extract_tb(error.__traceback__)
    places = [
        f" at {path.relative_to(_PACKAGE)}:{frame.lineno}"
        for frame in frames
        if (path := Path(frame.filename)).is_relative_to(_PACKAGE)
    ]
    bug = type(error).__name__ + "".join(places[-1:])
    advice = "Report it, with the traceback from the controller's log."
    return f"The controller met a bug, and keeps trying: {bug}. {advice}"
