"""Tracks the commands that are running in pods. Each has an asyncio task, and holds no worker."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.parameters.printed_values import value_of
from kudo_py.engine.runs.step_progress import step_logs
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.kube.execution import Transcript

_MAX_AT_ONCE = 16
_CONNECT_SECONDS = 5


@dataclass
class Poll:
    """What a command with `until` carries from one try to the next."""

    message: str = ""
    """What the step says that it waits for."""
    said_at: datetime | None = None
    due_at: datetime | None = None
    """When the next try starts. It is None until the latest try has been judged."""


@dataclass(eq=False)
class RunningCommand:
    """A command that has been started, with what it has printed so far."""

    title: str
    output: str
    """The name of the output that it sets, if any."""
    redact: Callable[[str], str]
    """Hides the secret values that it started with, which the Instance may have replaced since."""
    idempotent: bool = False
    poll: Poll | None = None
    """Set if the task has `until`."""
    type: str = ""
    """The type as which its standard output is read."""
    transcript: Transcript = field(default_factory=Transcript)
    ending: "asyncio.Task[int | None]" = field(init=False)
    is_logged: bool = False

    @property
    def is_running(self) -> bool:
        return not self.ending.done()

    @property
    def has_succeeded(self) -> bool:
        """Whether its task is known to be done. With `until`, the exit status does not tell."""
        has_status = self.ending.done() and not self.ending.exception()
        return has_status and not (self.ending.result() or self.poll or self.is_mistyped)

    @property
    def must_be_awaited(self) -> bool:
        return self.is_running and not self.idempotent

    @property
    def value(self) -> Any:
        """The value for its output, or None if it printed too much, or something else."""
        text = self.text
        return value_of(text, self.type) if self.type and text is not None else text

    @property
    def is_mistyped(self) -> bool:
        return self.text is not None and self.value is None

    @property
    def text(self) -> str | None:
        """Its trimmed standard output, or None if it printed more than was kept."""
        transcript = self.transcript
        is_whole = transcript.output_bytes <= transcript.kept_bytes
        return transcript.output.decode(errors="replace").strip() if is_whole else None

    def printed(self, redact: Callable[[str], str]) -> tuple[str, str]:
        """Return its standard output and standard error, redacted."""
        streams = self.transcript.output, self.transcript.errors
        output, errors = (redact(self.redact(each.decode(errors="replace"))) for each in streams)
        return output, errors

    def log(self, redact: Callable[[str], str]) -> str:
        """Return its entry for the step's log, and mark it as logged."""
        self.is_logged = True
        how_it_ended = "no longer followed; it may still be running"
        if self.ending.done() and not self.ending.exception():
            how_it_ended = f"exit status {self.ending.result()}"
        heading = redact(self.redact(f"{self.title}: {how_it_ended}"))
        return step_logs.entry(heading, *self.printed(redact))


class Commands:
    """The commands of one Instance. One that has ended stays until the status records that."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self.by_slot: dict[Slot, RunningCommand] = {}
        self.failures: dict[tuple[str, Position], Failed] = {}
        """The failures of steps that wait for these commands to end, by run UID and position."""
        self._starting = 0

    @property
    def is_starting(self) -> bool:
        return self._starting > 0

    def is_failing(self, run: str) -> bool:
        return any(uid == run for uid, _ in self.failures)

    def is_full(self, run: str) -> bool:
        """Return whether the run must wait to start a command. Other runs' do not count."""
        running = sum(slot.run == run and each.is_running for slot, each in self.by_slot.items())
        return running + self._starting >= _MAX_AT_ONCE

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Count a command against the limit while it is being started."""
        self._starting += 1
        try:
            yield
        finally:
            self._starting -= 1

    async def start(
        self,
        slot: Slot,
        command: RunningCommand,
        work: Coroutine[Any, Any, int | None],
        *,
        wait: bool = True,
    ) -> None:
        """Start a command, and `wait` until it connects so that a rejection is backed off from."""
        self.keep_only(self.by_slot.keys() - {slot})
        self.by_slot[slot] = command
        command.ending = asyncio.create_task(work)
        if not wait:
            command.ending.add_done_callback(self._on_end)
            return
        connected = asyncio.create_task(command.transcript.connected.wait())
        try:
            either = [command.ending, connected]
            await asyncio.wait(either, timeout=_CONNECT_SECONDS, return_when="FIRST_COMPLETED")
        finally:
            connected.cancel()
        if command.transcript.connected.is_set() or not command.ending.done():
            command.ending.add_done_callback(self._on_end)

    def keep_only(self, slots: Set[Slot]) -> None:
        """Drop all other commands.

        That closes their connections. Kubernetes offers no way to end the processes.
        """
        for slot in self.by_slot.keys() - slots:
            self.by_slot.pop(slot).ending.cancel()

    def _on_end(self, ending: "asyncio.Task[int | None]") -> None:
        if not ending.cancelled():
            ending.exception()  # Or asyncio complains of it, should the run end first.
        self._wake()
