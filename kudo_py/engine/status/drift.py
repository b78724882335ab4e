"""Which objects must stay as they were applied, and the back-off between repairs."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.operator_version import DriftMode
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.fields.normalizing import with_live_claim_labels
from kudo_py.engine.fields.pairing import Field
from kudo_py.engine.fields.preparation import ApplyInputs, prepare
from kudo_py.engine.objects.authorship import differences
from kudo_py.engine.objects.managed_fields import ManagedFields
from kudo_py.engine.runs.origins import is_half_changed
from kudo_py.engine.spec.parsed_version import ParsedVersion

ObjectKey = tuple[str, str, str]

_FREE_REPAIRS = 5
_RESET_AFTER = timedelta(minutes=1)
_FIRST_PAUSE, _MAX_PAUSE = timedelta(seconds=10), timedelta(minutes=10)


def mode_of(instance: Instance, parsed_version: ParsedVersion | None) -> DriftMode:
    if parsed_version is None:
        return "report"
    return instance.spec.drift or parsed_version.spec.drift or parsed_version.conventions.drift


def is_reported_by_default(instance: Instance, parsed_version: ParsedVersion | None) -> bool:
    """Return whether drift is reported only by default.

    That is so for a KUDO package, whose tests expect `Ready` to be its only condition.
    """
    is_chosen = instance.spec.drift or (parsed_version and parsed_version.spec.drift)
    return not is_chosen and mode_of(instance, parsed_version) == "report"


def checked_entries(status: InstanceStatus) -> list[InventoryEntry]:
    """Return the objects that are checked for drift.

    There are none in the middle of a change, when a person may have to delete or edit one by hand.
    """
    if is_half_changed(status):
        return []
    return [
        entry
        for entry in status.inventory
        if entry.uid and not (entry.optional or entry.deleted or entry.pending)
    ]


def changed_paths(wanted: Json, live: Json, apply_inputs: ApplyInputs) -> list[str]:
    """Return the paths that a repair would put back. Never the values."""
    wanted = prepare(with_live_claim_labels(wanted, live), live, apply_inputs).body
    managed = ManagedFields(live)
    # To add to a map that is replaced whole, such as a selector, is to change it.
    widened = [
        ".".join(each.names)
        for each in Field.root(wanted, live, managed).differing()
        if isinstance(each.wanted, dict)
        and each.is_atomic
        and any(child.is_extra for child in each.children)
        and not managed.is_ours(each.path)
    ]
    return list(dict.fromkeys([*differences(wanted, live), *widened]))


class RepairBackoff(NamedTuple):
    """The repairs of one object, each soon after the last."""

    repairs: int
    last: datetime

    @property
    def is_throttled(self) -> bool:
        """Whether there have been so many repairs that the next must wait."""
        return self.repairs >= _FREE_REPAIRS

    @property
    def next_repair(self) -> datetime:
        if not self.is_throttled:
            return self.last
        doublings: int = 2 ** min(self.repairs - _FREE_REPAIRS, 16)
        return self.last + min(_FIRST_PAUSE * doublings, _MAX_PAUSE)

    @property
    def ends(self) -> datetime:
        """When the back-off is forgotten, if no further repair happens."""
        return self.next_repair + _RESET_AFTER


def after_repair(backoff: RepairBackoff | None, now: datetime) -> RepairBackoff:
    return RepairBackoff(backoff.repairs + 1 if backoff else 1, now)


@dataclass
class DriftState:
    """What drift correction remembers of one Instance. To lose it costs only a few requests."""

    backoffs: dict[ObjectKey, RepairBackoff] = field(default_factory=dict)
    comparisons: dict[ObjectKey, tuple[object, str]] = field(default_factory=dict)
    """The state in which an object was last compared, and what was found."""
    scaled: set[ObjectKey] = field(default_factory=set)
    """The workloads that were found with another `replicas` than their templates'."""
