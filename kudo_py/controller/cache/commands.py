"""The in-flight commands of every Instance, and dropping those that no run waits for."""

from collections.abc import Callable
from functools import partial

from kudo_py.api.status import InstanceStatus
from kudo_py.controller.cache.stores import Instances
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key, WorkQueue
from kudo_py.engine.runs import leftover_work
from kudo_py.engine.runs.step_progress import commands, step_logs
from kudo_py.tasks.commands import Commands


class AllCommands:
    """The in-flight commands, by Instance. One that ends queues its Instance."""

    def __init__(self, queue: WorkQueue, instances: Instances) -> None:
        self._queue = queue
        self._instances = instances
        self._by_instance: dict[Key, Commands] = {}

    def can_all_run_again(self, key: Key) -> bool:
        """Return whether another controller may simply start the Instance's commands anew."""
        own = self._by_instance.get(key)
        return own is None or all(each.idempotent for each in own.by_slot.values())

    def for_instance(self, key: Key) -> Commands:
        if key not in self._by_instance:
            self._by_instance[key] = Commands(partial(self._queue.add, key))
        return self._by_instance[key]

    def with_abandoned_output(
        self, key: Key, status: InstanceStatus, redact: Callable[[str], str]
    ) -> InstanceStatus:
        """Return the status with the output so far of each command that it abandons."""
        if key not in self._by_instance:
            return status
        followed = commands.awaited_slots(status)
        awaited = leftover_work.commands_to_await(status, now())
        plans = {plan.uid: name for name, plan in status.plan_status.items()}
        for slot, command in self._by_instance[key].by_slot.items():
            is_needed = slot in followed or (slot.run in awaited and command.must_be_awaited)
            if is_needed or command.is_logged:
                continue
            text = command.log(redact)
            if slot.run in plans:
                status = step_logs.with_entry(status, plans[slot.run], slot.position, text)
        return status

    def sweep(self, key: Key) -> None:
        """Drop the commands that the stored status does not need, so a failed write loses none."""
        if own := self._by_instance.get(key):
            instance = self._instances.get(key) if own.by_slot else None
            status = instance.status if instance else InstanceStatus()
            awaited = leftover_work.commands_to_await(status, now())
            unlogged = {
                slot
                for slot, command in own.by_slot.items()
                if slot.run in awaited and not command.is_logged
            }
            own.keep_only(commands.awaited_slots(status) | unlogged)
            busy = {slot.run for slot in own.by_slot}
            own.failures = {at: each for at, each in own.failures.items() if at[0] in busy}
            if not own.by_slot:
                del self._by_instance[key]

    def drop(self, key: Key) -> None:
        if own := self._by_instance.pop(key, None):
            own.keep_only(set())

    def drop_all(self) -> None:
        for key in list(self._by_instance):
            self.drop(key)
