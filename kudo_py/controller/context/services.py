"""The manager's events, timers and memory, as the tasks of one Instance use them."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime

from kudo_py.api.base import Metadata
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.clock import RequeueTimers, now
from kudo_py.controller.runtime.events import Recorder
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.status.events import Event
from kudo_py.tasks.commands import Commands


@dataclass(frozen=True)
class InstanceEvents:
    recorder: Recorder
    metadata: Metadata
    redactor: Redactor

    def inform(self, reason: str, message: str) -> None:
        self.recorder.record(self.metadata, Event(reason, self.redactor.redact(message)))

    def warn(self, reason: str, message: str) -> None:
        event = Event(reason, self.redactor.redact(message), warning=True)
        self.recorder.record(self.metadata, event)


@dataclass(frozen=True)
class InstanceClock:
    timers: RequeueTimers
    key: Key

    def now(self) -> datetime:
        return now()

    def requeue_at(self, moment: datetime) -> None:
        self.timers.set(self.key, moment)


@dataclass(frozen=True)
class InstanceRunMemory:
    manager: Manager
    key: Key

    @property
    def commands(self) -> Commands:
        return self.manager.commands.for_instance(self.key)

    def actions(self, run_uid: str) -> set[Hashable]:
        memory = self.manager.memory[self.key]
        if memory.run_actions is None or memory.run_actions[0] != run_uid:
            memory.run_actions = run_uid, set()
        return memory.run_actions[1]
