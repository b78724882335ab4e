"""Who made the edits that set a live object apart from a wanted one."""

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.fields.managers import ManagedFields
from kudo_py.engine.fields.pairing import Field


def editors_of(wanted: Json, live: Json, *, is_whole: bool) -> tuple[str, ...]:
    """Return the managers that own a value which differs. Who only removed a field is unknown.

    `is_whole`: `wanted` is the server's object, so a field that it lacks is an edit too.
    """
    managed = ManagedFields(live)
    differing = Field.root(wanted, live, managed).differing()
    leaves = (each for each in differing if not each.children)
    paths = {each.unit.path for each in leaves if is_whole or not each.unit.is_extra}
    owners = (
        entry["manager"]
        for path in paths
        if not managed.is_ours(path)
        for entry in managed.other_owners(path)
    )
    return tuple(sorted(set(owners) - {well_known.FIELD_MANAGER}))
