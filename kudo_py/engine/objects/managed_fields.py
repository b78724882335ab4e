"""Reads and rewrites `managedFields`, the server's record of who owns which field of an object.

Each entry has a `manager`, an `operation`, perhaps a `time` and a `subresource`, and a tree of the
fields that it owns. This is the only module that takes that tree out of an entry or puts one in.

The functions copy nothing, and are cheap enough for every watch event. `ManagedFields` expands the
trees into sets of paths, for the many questions that one apply asks.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.decoding import decode
from kudo_py.engine.base.trees import dig

Path = tuple[str, ...]
"""Steps as FieldsV1 writes them: `f:` and a name, `k:` and an item's keys, or `v:` and a value."""

# The server names a manager after the client's program, unless the client gives a name.
_DEPLOY_TOOL = re.compile(
    r"kubectl(-client-side-apply|-create|-replace|-last-applied|-run|-expose|-autoscale)?(\.exe)?"
    r"|helm(3|file|-controller|-operator|\.exe)?|kustomize-controller|argocd(-.+)?"
    r"|Terraform|HashiCorp|terraform-provider-.+|pulumi-.+|kapp|tanka|timoni|skaffold|werf"
    r"|fleet-?agent|before-first-apply"
)
_EDITOR = re.compile(r"kubectl.*|oc|kudo|k9s|curl|dashboard|headlamp.*|node-fetch|Mozilla")


def entries_of(metadata: Json) -> Sequence[Json]:
    entries: Sequence[Json] = metadata.get("managedFields", ())
    return entries


def fields_of(entry: Json) -> Json:
    """Return the tree of the fields that an entry owns."""
    fields: Json = entry.get("fieldsV1", {})
    return fields


def path_to(*names: str) -> Path:
    """Return the path of a field that is inside no list."""
    return tuple(f"f:{name}" for name in names)


def owns(entry: Json, path: Path) -> bool:
    """Return whether the entry owns the field, or any part of it."""
    return dig(entry.get("fieldsV1"), path) is not None


def owned_names(entry: Json, path: Path = ()) -> set[str]:
    """Return the keys of the map at the path, of which the entry owns any part."""
    return {step[2:] for step in dig(fields_of(entry), path) or () if step.startswith("f:")}


def owners_of(metadata: Json, path: Path) -> list[Json]:
    """Return the entries that own the field, or any part of it."""
    return [entry for entry in entries_of(metadata) if owns(entry, path)]


def managers_of(metadata: Json, path: Path) -> set[str]:
    return {entry["manager"] for entry in entries_of(metadata) if owns(entry, path)}


def is_our_apply(entry: Json) -> bool:
    return (entry["manager"], entry["operation"]) == (well_known.FIELD_MANAGER, "Apply")


def our_fields(metadata: Json) -> Json | None:
    """Return the tree of the fields that we have applied, or None if we have applied none."""
    for entry in entries_of(metadata):
        if is_our_apply(entry):
            return fields_of(entry)
    return None


def last_written(metadata: Json, created: str) -> str:
    """Return when anybody last wrote to the object, or to its status."""
    return max((entry.get("time") or created for entry in entries_of(metadata)), default=created)


def select(step: str, value: Any, *, has_defaults: bool) -> list[Any]:
    """Return the parts of a value that one step of a tree names. The step `.` names all of it.

    Unless the value `has_defaults`, as a stored one does, an item may lack a key that the server
    fills in, such as a port's protocol.
    """
    form, _, name = step.partition(":")
    items = value if isinstance(value, list) else []  # The schema may have changed.
    if form == "f":
        return [value[name]] if isinstance(value, dict) and name in value else []
    if form == "v":
        return [item for item in items if item == decode(name)]
    if form != "k":
        return [value]
    keys = decode(name)
    if has_defaults:
        return [item for item in items if isinstance(item, dict) and keys.items() <= item.items()]
    return [item for item in items if matches_keys(item, keys)]


def matches_keys(item: Any, keys: Json) -> bool:
    """Return whether a list's item has these keys. One that it lacks is taken to be defaulted."""
    return isinstance(item, dict) and all(item.get(key, was) == was for key, was in keys.items())


def with_fields(entry: Json, fields: Json) -> Json:
    """Return the entry as the owner of this tree of fields instead."""
    return entry | {"fieldsV1": fields}


def new_entry(manager: str, operation: str, api_version: str, fields: Json) -> Json:
    entry = {"manager": manager, "operation": operation, "apiVersion": api_version}
    return with_fields(entry | {"fieldsType": "FieldsV1"}, fields)


def is_deploy_tool(manager: str) -> bool:
    return _DEPLOY_TOOL.fullmatch(manager) is not None


def is_manual(entry: Json) -> bool:
    """Return whether it is a person's tool, and not a controller."""
    return is_deploy_tool(entry["manager"]) or _EDITOR.fullmatch(entry["manager"]) is not None


class ManagedFields:
    """The owners of one object's fields, divided into us and the others."""

    def __init__(self, body: Json) -> None:
        self._api_version = body["apiVersion"]
        self.entries = list(entries_of(body["metadata"]))
        self._ours: Json = next(filter(is_our_apply, self.entries), {})
        self.others = [each for each in self.entries if not is_our_apply(each)]

    @cached_property
    def ours(self) -> set[Path]:
        return paths_of(self._ours)

    @cached_property
    def all_paths(self) -> set[Path]:
        return {path for entry in self.entries for path in paths_of(entry)}

    @cached_property
    def shape(self) -> Json:
        """All that anyone owns, as one tree. It tells how lists are keyed, and what is atomic."""
        return tree_of(self.all_paths)

    def is_ours(self, path: Path) -> bool:
        """Return whether we own the field, or any part of it."""
        return owns(self._ours, path)

    def other_owners(self, path: Path) -> list[Json]:
        """Return the entries of those who own the field, or any part of it."""
        return [each for each in self.others if owns(each, path)]

    def is_shared(self, path: Path) -> bool:
        """Return whether another owns the field itself, and not only a part of it."""
        return any(path in paths_of(each) for each in self.other_owners(path))

    def reassigned(
        self,
        given: Iterable[tuple[Json, set[Path]]],
        removed: Collection[Path],
        released: set[Path],
    ) -> list[Json]:
        """Return the `managedFields` to put in place before an apply.

        `given` are the paths that each of some entries gives up. `removed` become ours alone, so
        the apply deletes them. `released` are no longer ours, so it leaves their values.
        """
        ours, entries, losses = set(self.ours), [], {id(each): lost for each, lost in given}
        for entry in self.others:
            paths, lost = paths_of(entry), losses.get(id(entry), set())
            below = {path for path in paths if any(is_within(path, top) for top in removed)}
            ours |= lost | below
            if not (lost or below):
                entries.append(entry)
            elif kept := paths - lost - below:
                entries.append(with_fields(entry, tree_of(kept)))
        ours = (ours | set(removed)) - released
        if ours == self.ours and entries == self.others:
            return self.entries
        blank = new_entry(well_known.FIELD_MANAGER, "Apply", self._api_version, {})
        return [with_fields(blank | self._ours, tree_of(ours)), *entries]


def paths_of(entry: Json) -> set[Path]:
    return set(_paths(fields_of(entry), ())) - {()}


def is_within(path: Path, top: Path) -> bool:
    return path[: len(top)] == top


def _paths(tree: Json, path: Path) -> Iterator[Path]:
    if not tree or "." in tree:
        yield path
    for step, below in tree.items():
        if step != ".":
            yield from _paths(below, (*path, step))


def tree_of(paths: Iterable[Path]) -> Json:
    """Return the tree of fields that owns these paths. It undoes `paths_of`."""
    root: Json = {}
    # The longest come first, so a member that has children is known by then to need its dot.
    for path in sorted(paths, key=len, reverse=True):
        node = root
        for step in path:
            node = node.setdefault(step, {})
        if node:
            node["."] = {}
    return root
