"""Decides the next action for a typed object."""

from dataclasses import dataclass
from functools import partial

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.engine.base.canonical import same
from kudo_py.engine.objects.ownership import ORPHAN
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.typed import adoption, stored_defaults
from kudo_py.engine.typed.mapping import (
    Catalogue,
    TypedObject,
    disowned,
    has_status,
    instance_for,
    with_owner_kind,
    without_owner_kind,
)


@dataclass(frozen=True)
class SetFinalizer:
    present: bool


@dataclass(frozen=True)
class Annotate:
    """Changes the typed object's annotations. None removes one."""

    changes: dict[str, str | None]


@dataclass(frozen=True)
class WriteInstance:
    wanted: Instance


@dataclass(frozen=True)
class DeleteInstance:
    pass


@dataclass(frozen=True)
class NoAction:
    """No action. Only the status may be left to write."""

    blocker: Blocker | None = None


TypedAction = SetFinalizer | Annotate | WriteInstance | DeleteInstance | NoAction


def next_action(
    typed: TypedObject, instance: Instance | None, catalogue: Catalogue, *, kind_is_going: bool
) -> TypedAction:
    is_held = well_known.TYPED_FINALIZER in typed.metadata.finalizers
    if typed.deleting:
        return _on_deletion(typed, instance, catalogue, kind_is_going=kind_is_going) or (
            SetFinalizer(present=False) if is_held else NoAction()
        )
    if not is_held:
        return SetFinalizer(present=True)
    if changes := _annotation_changes(typed, instance, catalogue):
        return Annotate(changes)
    if instance and _is_garbage(typed, instance):
        return DeleteInstance()
    return align(typed, instance, catalogue)


def _on_deletion(
    typed: TypedObject, instance: Instance | None, catalogue: Catalogue, *, kind_is_going: bool
) -> TypedAction | None:
    """Return the next action for an object that is being deleted, or None when it is free to go."""
    if instance is None:
        return None
    if kind_is_going:
        # Whoever deletes a CRD has not asked for the end of every database of that kind. The
        # Instance keeps its annotation, for the object that is created again.
        return (
            WriteInstance(with_owner_kind(typed, disowned(typed, instance)))
            if typed.owns(instance)
            else None
        )
    if not typed.owns(instance):
        # The garbage collector may have been first to orphan it.
        is_ours = adoption.was_owned(typed, instance) or adoption.may_have_been_owned(instance)
        is_orphan = is_ours and not instance.metadata.owner_references
        return WriteInstance(without_owner_kind(instance)) if is_orphan else None
    if ORPHAN in typed.metadata.finalizers:
        return WriteInstance(without_owner_kind(disowned(typed, instance)))
    if not instance.deleting:
        return DeleteInstance()
    # A failed cleanup is tried again when its parameters are put right.
    move = align(typed, instance, catalogue)
    return move if isinstance(move, WriteInstance) else NoAction()


def _annotation_changes(
    typed: TypedObject, instance: Instance | None, catalogue: Catalogue
) -> dict[str, str | None]:
    """Return the updates to what the object must know if it is restored ahead of its Instance."""
    notes = typed.metadata.annotations
    ignored = _without_defaults(typed, instance, catalogue).defaults.ignored
    wanted = {well_known.IGNORED_DEFAULTS: stored_defaults.annotation_for(ignored)}
    if instance:
        is_source = typed.owns(instance) and has_status(instance)
        is_only_copy = _is_garbage(typed, instance) and well_known.CHECKPOINT not in notes
        if is_source or is_only_copy:
            wanted[well_known.CHECKPOINT] = instance.metadata.annotations.get(
                well_known.CHECKPOINT, ""
            )
    return {key: text or None for key, text in wanted.items() if text != notes.get(key, "")}


def _is_garbage(typed: TypedObject, instance: Instance) -> bool:
    """Return whether it was restored with its owner's old UID, and has done nothing since.

    The garbage collector may already have chosen to delete it, so it must not be started.
    """
    owners, status = instance.metadata.owner_references, instance.status
    is_stale = len(owners) == 1 and typed.is_named_by(owners[0]) and not typed.owns(instance)
    return is_stale and not (
        instance.deleting or status.run or status.completed or status.inventory
    )


def _without_defaults(
    typed: TypedObject, instance: Instance | None, catalogue: Catalogue
) -> TypedObject:
    """Return the object with each stored default taken as unset that can be."""
    values = typed.spec.parameters
    names = [name for name in typed.defaults.unclaimed if name in values]
    if not (names and instance and typed.owns(instance)):
        return typed
    chosen = catalogue.choose(typed, instance)
    if isinstance(chosen, Blocker):
        return typed
    running = catalogue.versions.get(instance.operator_version_key)
    wanted = catalogue.versions.get((chosen.namespace, chosen.name))
    if running is None or wanted is None:
        return typed
    versions = catalogue.of_kind(typed.kind)
    can_ignore = partial(
        stored_defaults.can_ignore, running=running, wanted=wanted, versions=versions
    )
    return typed.ignoring([name for name in names if can_ignore(name, values[name])])


def _in_use(typed: TypedObject, instance: Instance | None, catalogue: Catalogue) -> Instance | None:
    """Return the Instance, if it is to keep its version.

    A restored one may name one that is gone.
    """
    if instance is None or typed.owns(instance):
        return instance
    is_there = any(
        each.key == instance.operator_version_key for each in catalogue.of_kind(typed.kind)
    )
    return instance if is_there and adoption.was_owned(typed, instance) else None


def align(
    typed: TypedObject, instance: Instance | None, catalogue: Catalogue
) -> WriteInstance | NoAction:
    """Return the write that makes the Instance match the typed object, if one is needed."""
    unowned = None if typed.owns(instance) else instance
    if unowned and (blocker := adoption.why_not_offered(typed, unowned)):
        return NoAction(blocker)
    version = catalogue.choose(typed, _in_use(typed, instance, catalogue))
    if isinstance(version, Blocker):
        return NoAction(version)
    wanted = instance_for(_without_defaults(typed, instance, catalogue), version, instance)
    is_adopted = unowned and not adoption.was_owned(typed, unowned)
    if unowned and is_adopted and (blocker := adoption.why_not_alike(unowned, wanted, catalogue)):
        return NoAction(blocker)
    is_aligned = (
        instance is not None
        and instance.metadata == wanted.metadata
        and same(instance.spec.to_json(), wanted.spec.to_json())
    )
    return NoAction() if is_aligned else WriteInstance(with_owner_kind(typed, wanted))
