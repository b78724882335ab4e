"""The working copy of an Instance, whose status changes as work is done."""

from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs.step_progress import item_outputs
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec import outputs

P = ParamSpec("P")
Inventory = Mapping[tuple[str, str, str], InventoryEntry]


class InstanceState:
    """An Instance as it was read, with the status that it has reached since. It does no I/O.

    The status changes by a pure function of the current one, so steps that run side by side
    cannot overwrite each other's progress. A crash loses what `StatusStore` has not written.
    """

    def __init__(self, instance: Instance, redactor: Redactor) -> None:
        self.metadata = instance.metadata
        self.as_read = instance
        self._redactor = redactor
        self._status = instance.status
        # Kept apart from the status, so that recording each of many objects copies nothing.
        self._inventory = {entry.key: entry for entry in instance.status.inventory}
        self._inventory_has_changed = False

    @property
    def instance(self) -> Instance:
        return self.as_read.replace(status=self.status)

    @property
    def status(self) -> InstanceStatus:
        if self._inventory_has_changed:
            self._status = self._status.replace(inventory=tuple(self._inventory.values()))
            self._inventory_has_changed = False
        return self._status

    @property
    def inventory(self) -> Inventory:
        return self._inventory

    @property
    def outputs(self) -> Json:
        return self._status.outputs

    @property
    def active_run(self) -> Run | None:
        return self._status.active_run

    def update(
        self,
        transition: Callable[Concatenate[InstanceStatus, P], InstanceStatus],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Replace the status with `transition(status, ...)`."""
        self.reset(transition(self.status, *args, **kwargs))

    def update_from_instance(
        self,
        transition: Callable[Concatenate[Instance, P], InstanceStatus],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Replace the status with `transition(instance, ...)`."""
        self.reset(transition(self.instance, *args, **kwargs))

    def reset(self, status: InstanceStatus) -> None:
        """Replace the whole status, as when undoing changes. Prefer `update`.

        It is safe only while no other step can have changed the status.
        """
        if status.inventory is not self.status.inventory:
            self._inventory = {entry.key: entry for entry in status.inventory}
        self._status = status

    def record_object(self, entry: InventoryEntry) -> None:
        """Add the entry to the inventory, or replace the one for the same object."""
        self._inventory[entry.key] = entry
        self._inventory_has_changed = True

    def forget_object(self, ref: ObjectRef) -> None:
        self._inventory.pop(ref.key, None)
        self._inventory_has_changed = True

    def record_output(
        self, name: str, value: Any, *, derived: bool = False, slot: Slot | None = None
    ) -> Failed | None:
        """Set an output, or return why not: it holds a secret value, or it is too large.

        With the task's `slot`, the value is one entry of a map by item if its step has `need`.
        """
        if self._redactor.holds_secret(value):
            return outputs.not_public(name)
        result = (
            item_outputs.with_output(self.status, slot, name, value)
            if slot
            else outputs.with_output(self.status, name, value, derived=derived)
        )
        if isinstance(result, Failed):
            return result
        self.reset(result)
        return None
