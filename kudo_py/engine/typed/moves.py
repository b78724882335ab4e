"""The one thing to do next for a typed object."""

from dataclasses import dataclass

from kudo_py.api import marks
from kudo_py.api.instance import Instance
from kudo_py.engine.canonical import same
from kudo_py.engine.ownership import ORPHAN
from kudo_py.engine.target import Obstacle
from kudo_py.engine.typed import adoption
from kudo_py.engine.typed.mapping import Catalogue, TypedObject, disowned, instance_for


@dataclass(frozen=True)
class SetFinalizer:
    present: bool


@dataclass(frozen=True)
class WriteInstance:
    wanted: Instance


@dataclass(frozen=True)
class DeleteInstance:
    pass


@dataclass(frozen=True)
class Rest:
    """Only the status may be left to write."""

    obstacle: Obstacle | None = None


Move = SetFinalizer | WriteInstance | DeleteInstance | Rest


def next_move(
    typed: TypedObject, instance: Instance | None, catalogue: Catalogue, *, kind_is_going: bool
) -> Move:
    is_held = marks.TYPED_FINALIZER in typed.metadata.finalizers
    if not typed.deleting:
        return align(typed, instance, catalogue) if is_held else SetFinalizer(present=True)
    if instance is None or not typed.owns(instance):
        return SetFinalizer(present=False) if is_held else Rest()
    # Whoever deletes a CRD has not asked for the end of every database of that kind.
    if kind_is_going or ORPHAN in typed.metadata.finalizers:
        return WriteInstance(disowned(typed, instance))
    if not instance.deleting:
        return DeleteInstance()
    # A failed cleanup is tried again when its parameters are put right.
    move = align(typed, instance, catalogue)
    return move if isinstance(move, WriteInstance) else Rest()


def align(
    typed: TypedObject, instance: Instance | None, catalogue: Catalogue
) -> WriteInstance | Rest:
    stranger = None if typed.owns(instance) else instance
    if stranger and (obstacle := adoption.why_not_offered(typed, stranger)):
        return Rest(obstacle)
    version = catalogue.choose(typed, None if stranger else instance)
    if isinstance(version, Obstacle):
        return Rest(version)
    wanted = instance_for(typed, version, instance)
    if stranger and (obstacle := adoption.why_not_alike(stranger, wanted, catalogue)):
        return Rest(obstacle)
    is_aligned = (
        instance is not None
        and instance.metadata == wanted.metadata
        and same(instance.spec.to_json(), wanted.spec.to_json())
    )
    return Rest() if is_aligned else WriteInstance(wanted)
