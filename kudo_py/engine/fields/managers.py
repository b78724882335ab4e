"""Who owns which field of an object, by its `managedFields`, and what sort of writer each is."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from kudo_py.api import well_known
from kudo_py.api.base import Json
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


def is_deploy_tool(manager: str) -> bool:
    return _DEPLOY_TOOL.fullmatch(manager) is not None


def is_manual(entry: Json) -> bool:
    """Return whether it is a person's tool, and not a controller."""
    return is_deploy_tool(entry["manager"]) or _EDITOR.fullmatch(entry["manager"]) is not None


class ManagedFields:
    def __init__(self, body: Json) -> None:
        self._api_version = body["apiVersion"]
        self.entries: list[Json] = body["metadata"].get("managedFields", [])
        self._ours: Json = next(filter(_is_ours, self.entries), {})
        self.others = [each for each in self.entries if not _is_ours(each)]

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
        return dig(self._ours.get("fieldsV1"), path) is not None

    def other_owners(self, path: Path) -> list[Json]:
        """Return the entries of those who own the field, or any part of it."""
        return [each for each in self.others if dig(each.get("fieldsV1"), path) is not None]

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
                entries.append(entry | {"fieldsV1": tree_of(kept)})
        ours = (ours | set(removed)) - released
        if ours == self.ours and entries == self.others:
            return self.entries
        blank = {
            "manager": well_known.FIELD_MANAGER,
            "operation": "Apply",
            "apiVersion": self._api_version,
            "fieldsType": "FieldsV1",
        }
        return [blank | self._ours | {"fieldsV1": tree_of(ours)}, *entries]


def paths_of(entry: Json) -> set[Path]:
    return set(_paths(entry.get("fieldsV1", {}), ())) - {()}


def is_within(path: Path, top: Path) -> bool:
    return path[: len(top)] == top


def _is_ours(entry: Json) -> bool:
    return (entry["manager"], entry["operation"]) == (well_known.FIELD_MANAGER, "Apply")


def _paths(tree: Json, path: Path) -> Iterator[Path]:
    if not tree or "." in tree:
        yield path
    for step, below in tree.items():
        if step != ".":
            yield from _paths(below, (*path, step))


def tree_of(paths: Iterable[Path]) -> Json:
    root: Json = {}
    # The longest come first, so a member that has children is known by then to need its dot.
    for path in sorted(paths, key=len, reverse=True):
        node = root
        for step in path:
            node = node.setdefault(step, {})
        if node:
            node["."] = {}
    return root
