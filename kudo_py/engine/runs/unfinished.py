"""Finds the specs that changed objects and never completed, which a step may have to undo."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision, RevisionHistoryEntry
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.abridging import is_stand_in, restored
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.objects.metadata import listed_in
from kudo_py.engine.runs import revision_history


@dataclass(frozen=True)
class UnfinishedSpec:
    """A spec that changed objects and did not complete."""

    label: str
    revision: Revision
    """The spec, with a value for every parameter."""

    @property
    def advice(self) -> str:
        """How to make steps ignore this spec."""
        return (
            f"`previous` is spec {self.label} here, which changed objects and did not complete. "
            "If it left nothing that could be lost, annotate the Instance with "
            f"{well_known.IGNORE_UNFINISHED}={self.label}"
        )


class Item(NamedTuple):
    """An item of a `forEach`."""

    value: Any
    source: str = ""
    """The label of the unfinished spec that gives it, unless the completed one does."""


def unfinished_specs(instance: Instance, present: Revision) -> tuple[UnfinishedSpec, ...]:
    """Return those whose values differ from the completed spec's and the present one's."""
    status, completed = instance.status, instance.status.completed
    ignored = listed_in(instance.metadata, well_known.IGNORE_UNFINISHED)
    specs = [_spec_of(each, completed, present) for each in revision_history.unfinished(status)]
    if not specs:
        return ()
    seen = {canonical(each.parameters) for each in (completed, present) if each}
    distinct = []
    # Oldest first, so that a spec which comes back keeps the label that the user was told.
    for spec in reversed(specs):
        if (values := canonical(spec.revision.parameters)) not in seen:
            seen.add(values)
            distinct.append(spec)
    return tuple(each for each in reversed(distinct) if each.label not in ignored)


def spec_labelled(
    status: InstanceStatus, label: str, completed: Revision | None, present: Revision
) -> UnfinishedSpec | None:
    """Return the spec as the run from `completed` to `present` saw it, if it is still kept."""
    found = (each for each in status.trials if revision_history.label_of(each) == label)
    return next((_spec_of(each, completed, present) for each in found), None)


def merged_items(own: list[Any], others: Mapping[str, list[Any]]) -> list[Item]:
    """Return the completed spec's items, and those that only unfinished specs give.

    A list that holds all the items so far sets their order, so that a countdown stays one.
    """
    items = [Item(value) for value in own]
    for label, values in others.items():
        known = {canonical(item.value): item for item in items}
        given = {canonical(value): Item(value, label) for value in values}
        if given.keys() > known.keys():
            items = [known.get(key, item) for key, item in given.items()]
        else:
            items += [item for key, item in given.items() if key not in known]
    return items


def made_by_unfinished_specs(status: InstanceStatus) -> set[tuple[str, str, str]]:
    """Return the keys of the objects that a step may delete for an unfinished spec's sake.

    In a first install there are none, since its objects may hold the data of an earlier Instance.
    """
    entries = status.inventory if status.completed else ()
    return {entry.key for entry in entries if (entry.fresh or entry.one_off) and not entry.keep}


def _spec_of(
    entry: RevisionHistoryEntry, completed: Revision | None, present: Revision
) -> UnfinishedSpec:
    revision = revision_history.full_revision(entry, completed)
    values = restored(revision.parameters, [present.parameters])
    # A value that was too large to keep counts as unchanged, like one that its version lacked.
    values = {name: value for name, value in values.items() if not is_stand_in(value)}
    secret = {*revision.secret, *(completed.secret if completed else ())}
    revision = revision.replace(
        parameters=present.parameters | values, secret=tuple(sorted(secret))
    )
    return UnfinishedSpec(revision_history.label_of(entry), revision)
