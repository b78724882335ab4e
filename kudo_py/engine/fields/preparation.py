"""What to apply over a live object, and who must own which of its fields beforehand."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.trees import merged
from kudo_py.engine.fields import adoption, conflicts, placeholders, replicas
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.fields.replicas import Autoscaler
from kudo_py.engine.kudo_compat.field_ownership import migrated_entries
from kudo_py.engine.objects.managed_fields import ManagedFields, Path, entries_of, is_within


@dataclass(frozen=True)
class ApplyInputs:
    """The circumstances of one apply."""

    is_plan: bool = False
    """Whether a plan applies the object. A repair or a rollback only puts it back."""
    is_adoption: bool = False
    is_edited: bool = False
    last_applied: Json | None = None
    """Given when a plan changes an object whose edits have not been put back."""
    autoscalers: Sequence[Autoscaler] = ()


@dataclass(frozen=True)
class PreparedApply:
    """An apply that is ready to be sent."""

    body: Json
    live: Json
    """The live object, with the `managedFields` that it must have before the apply."""
    copied: tuple[str, ...]
    """The digests of the placeholders whose live values are in `body`."""
    autoscaled: bool

    @property
    def annotated_body(self) -> Json:
        """The body with a record of what is copied.

        That goes in the same request, so no crash can lose it.
        """
        note = {well_known.FILLED: ",".join(self.copied)}
        return merged(self.body, ("metadata", "annotations"), note) if self.copied else self.body

    @property
    def managed_fields(self) -> list[Json]:
        return list(entries_of(self.live["metadata"]))

    def suspects(self) -> list[list[Path]]:
        """Return ever wider sets of live fields, of which one may have caused a rejection."""
        managed = ManagedFields(self.live)
        return list(conflicts.suspects(Field.root(self.body, self.live, managed), managed))

    def removing(self, paths: Collection[Path]) -> "PreparedApply":
        """Return the same apply, made to remove these live fields too."""
        live = _owned_as(self.live, ManagedFields(self.live).reassigned((), paths, set()))
        return PreparedApply(self.body, live, self.copied, self.autoscaled)


def prepare(wanted: Json, live: Json, apply_inputs: ApplyInputs) -> PreparedApply:
    """Decide what to apply over the live object, and how to reassign its fields first."""
    if entries := migrated_entries(live):
        live = _owned_as(live, entries)
    managed = ManagedFields(live)
    root = Field.root(wanted, live, managed)
    may_inherit = apply_inputs.is_plan or apply_inputs.is_adoption
    deployers = (
        adoption.deployers_of(root, managed, is_new=apply_inputs.is_adoption) if may_inherit else []
    )
    filled = list(placeholders.filled(root, managed, deployers))
    values: dict[Path, Any] = {
        each.path: placeholders.value_to_apply(each, managed) for each in filled
    }
    released: set[Path] = set()
    count = replicas.path_in(live)
    if replicas.is_left_alone(wanted, live, apply_inputs.autoscalers, is_plan=apply_inputs.is_plan):
        released.add(count)
    if released or replicas.is_null(wanted, live):
        values[count] = ABSENT
    unwanted = conflicts.to_remove(root, managed, is_edited=apply_inputs.is_edited)
    if apply_inputs.last_applied:
        unwanted |= conflicts.edited_and_dropped(root, apply_inputs.last_applied, managed)
    removed = {path for path in unwanted if not any(is_within(path, kept) for kept in values)}
    given = []
    if deployers:
        spared = _spared(root, managed, [each.path for each in filled])
        given = adoption.inherited(root, managed, deployers, spared)
    if not conflicts.is_custom(wanted):  # In a custom resource null may be a value.
        values |= dict.fromkeys(removed, ABSENT)
    return PreparedApply(
        root.rewritten(values),
        _owned_as(live, managed.reassigned(given, removed, released)),
        tuple(placeholders.digest(each) for each in filled if placeholders.is_copied(each)),
        autoscaled=bool(released) and replicas.count_at(wanted, count) is not None,
    )


def _spared(root: Field, managed: ManagedFields, filled: list[Path]) -> set[Path]:
    """Return the paths that adoption leaves alone.

    What a deployer has put in a placeholder stays, even in a map that the template has empty.
    """
    tops = [*filled, *(each.path for each in placeholders.open_ended(root))]
    everyones = managed.all_paths if tops else ()
    return {path for path in everyones if any(is_within(path, top) for top in tops)}


def _owned_as(live: Json, entries: list[Json]) -> Json:
    return merged(live, ("metadata",), {"managedFields": entries}) if entries else live
