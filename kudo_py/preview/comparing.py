"""Shows two states of an object as a unified diff, without noise or secret values."""

import difflib
from collections.abc import Collection, Iterator
from typing import Any

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.base.canonical import same
from kudo_py.engine.base.trees import Path, parts_of
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import SERVER_SET

HIDDEN, HIDDEN_AND_CHANGED = "(hidden)", "(hidden, changed)"
_SECRET_DATA = (("data",), ("stringData",))
_NOISE = (
    well_known.PLAN,
    well_known.PHASE,
    well_known.STEP,
    well_known.RUN,
    well_known.FILLED,
    well_known.LAST_APPLIED,
    well_known.KUBECTL_LAST_APPLIED,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
)


def without_noise(body: Json) -> Json:
    """Return the object without the fields that differ from one run or moment to the next."""
    metadata = {key: value for key, value in body["metadata"].items() if key not in SERVER_SET}
    notes, owners = metadata.pop("annotations", {}), metadata.pop("ownerReferences", ())
    if notes := {key: value for key, value in notes.items() if key not in _NOISE}:
        metadata["annotations"] = notes
    if owners := [each for each in owners if each["kind"] != Instance.KIND]:
        metadata["ownerReferences"] = owners
    return {key: value for key, value in body.items() if key != "status"} | {"metadata": metadata}


def unified(before: Json | None, after: Json, secret: Collection[Path]) -> Iterator[str]:
    """Yield the lines of the diff, with the `secret` paths and a Secret's data hidden."""
    old, new = without_noise(before) if before else None, without_noise(after)
    if group_kind(after) == ("", "Secret"):
        keys = (
            (*at, key)
            for at in _SECRET_DATA
            for body in (old or {}, new)
            for key in body.get(at[0], ())
        )
        secret = {*keys, *secret}
    old_text = kyaml.dump(_masked(old, old, secret)) if old else ""
    new_text = kyaml.dump(_masked(new, old or new, secret))
    lines = difflib.unified_diff(old_text.splitlines(), new_text.splitlines(), lineterm="")
    return (line for index, line in enumerate(lines) if index > 1)  # Past the two file names.


def masked(value: Json, secret: Collection[Path]) -> Json | str:
    """Return the value with each of these paths hidden."""
    result: Json | str = _masked(value, value, secret)
    return result


def _masked(value: Any, earlier: Any, secret: Collection[Path], path: Path = ()) -> Any:
    # Items with no name cannot be told apart, so one secret among them hides the whole list.
    if path in secret or any(each[: len(path) + 1] == (*path, "*") for each in secret):
        return HIDDEN if same(value, earlier) else HIDDEN_AND_CHANGED
    if not isinstance(value, dict | list):
        return value
    was = dict(parts_of(earlier)) if isinstance(earlier, dict | list) else {}
    parts = [
        (key, _masked(part, was.get(key), secret, (*path, key))) for key, part in parts_of(value)
    ]
    return dict(parts) if isinstance(value, dict) else [part for _, part in parts]
