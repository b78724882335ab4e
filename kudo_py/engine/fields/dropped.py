"""Fields that a template has dropped, and that an edit took from us beforehand.

An apply removes only what we still own, so these are found from the object as we last applied it.
"""

from collections.abc import Iterator

from kudo_py.api.base import Json
from kudo_py.engine.fields import conflicts
from kudo_py.engine.fields.managers import ManagedFields, Path, is_within, paths_of
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.fields.placeholders import is_empty


def edited_and_dropped(root: Field, last_applied: Json, ownership: ManagedFields) -> set[Path]:
    """Return the live fields that a repair would have taken back, and that are no longer wanted."""
    earlier = Field.root(last_applied, root.live, ownership)
    taken = {*_overwritten(earlier), *conflicts.to_remove(earlier, ownership, is_edited=True)}
    theirs = {path for entry in ownership.others for path in paths_of(entry)}
    leaves = theirs - {path[:end] for path in theirs for end in range(len(path))}
    found: set[Path] = set()
    for extra in root.differing():
        if not extra.is_extra or extra.is_in_atomic_list:
            continue
        inside = {path for path in taken if is_within(path, extra.path)}
        others = (path for path in leaves if is_within(path, extra.path))
        is_all = inside and all(any(is_within(path, top) for top in inside) for path in others)
        is_in_taken_item = any(is_within(extra.path, top) for top in taken)
        is_left = is_in_taken_item and ownership.other_owners(extra.path)
        found |= {extra.path} if is_all or is_left else inside
    return found


def _overwritten(earlier: Field) -> Iterator[Path]:
    """Yield the applied values that have changed, but no placeholder or field left to others."""
    for field in earlier.differing():
        is_set = not (field.is_extra or field.live is ABSENT or is_empty(field.wanted))
        if is_set and field.unit is field and (field.is_atomic or not field.children):
            yield field.path
