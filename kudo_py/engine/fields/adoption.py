"""Taking over the fields of whoever deployed an object before we did."""

import re

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.decoding import decode
from kudo_py.engine.base.trees import dig
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.managed_fields import (
    ManagedFields,
    Path,
    is_deploy_tool,
    owns,
    paths_of,
)

_ANNOTATIONS = ("f:metadata", "f:annotations")
_LAST_APPLIED = (*_ANNOTATIONS, f"f:{well_known.KUBECTL_LAST_APPLIED}")
_CONTROLLER = re.compile(r"controller|operator|manager|inject|^kube-|^kubectl|^kubelet")
# The server's name for all who wrote an object that had no record of its fields.
_UNKNOWN_WRITERS = "before-first-apply"
_BOUND = (("", "PersistentVolume"), ("", "PersistentVolumeClaim"))


def deployers_of(root: Field, managed: ManagedFields, *, is_new: bool) -> list[Json]:
    """Return the entries of those who deployed the object.

    `is_new` says that we are adopting it now. Otherwise a deployer must show that it came before
    us, since what someone has added to an object of ours stays.
    """
    return [
        each
        for each in managed.others
        if not each.get("subresource")
        and _is_deployer(each, root, managed, is_new=is_new)
        and (is_new or _came_before_us(each, managed))
    ]


def inherited(
    root: Field, managed: ManagedFields, deployers: list[Json], spared: set[Path]
) -> list[tuple[Json, set[Path]]]:
    """Return each deployer's entry, with the paths that become ours."""
    entries = [each for each in managed.others if not each.get("subresource")]
    theirs = {path for each in entries if each not in deployers for path in paths_of(each)}
    kind, shares = group_kind(root.live), [(each, paths_of(each)) for each in deployers]
    spared = spared | {
        path for each, paths in shares for path in paths if _is_never_taken(each, kind, path)
    }
    # To drop a map is to drop all that is in it. An item of a list goes with whatever it holds.
    holders = {
        path[:end]
        for path in theirs | spared
        for end in range(1, len(path))
        if all(step.startswith("f:") for step in path[:end])
        and dig(root.wanted, [step[2:] for step in path[:end]]) is None
    }
    return [(each, paths - spared - holders) for each, paths in shares]


def _is_deployer(entry: Json, root: Field, managed: ManagedFields, *, is_new: bool) -> bool:
    if is_deploy_tool(entry["manager"]) or owns(entry, _LAST_APPLIED):
        return True
    was_offered = well_known.ADOPT in root.live["metadata"].get("annotations", {})
    if _CONTROLLER.search(entry["manager"]) or not (is_new or was_offered):
        return False
    # A program that we do not know has deployed it, if it wrote most of what the template writes.
    written = {path for child in root.children for path in _leaves(child) if _is_content(path)}
    written = written or set(filter(_is_content, managed.all_paths))
    shared = written & paths_of(entry)
    return 2 * len(shared if is_new else shared & managed.ours) > len(written)


def _came_before_us(entry: Json, managed: ManagedFields) -> bool:
    paths = paths_of(entry)
    if entry["manager"].startswith("helm"):  # It writes to no object that it has not deployed.
        return True
    if entry["operation"] == "Update":  # It owns only what it has itself created or changed.
        return any(managed.is_ours(path) for path in paths if _is_content(path))
    return any(_is_content(path) and not _only_locates(path) for path in paths & managed.ours)


def _is_content(path: Path) -> bool:
    return path[0] not in ("f:apiVersion", "f:kind", "f:metadata", "f:status")


def _only_locates(path: Path) -> bool:
    """Return whether the path is only a list's item, or its key.

    Whoever applies a field of a list's item also owns the item and its keys.
    """
    is_key = len(path) > 1 and path[-2][0] == "k" and path[-1][2:] in decode(path[-2][2:])
    return is_key or path[-1][0] == "k"


def _leaves(field: Field) -> list[Path]:
    if field.wanted is ABSENT or field.live is ABSENT:
        return []
    if field.is_atomic or not field.children:
        return [field.path]
    return [path for child in field.children for path in _leaves(child)]


def _is_never_taken(entry: Json, kind: tuple[str, str], path: Path) -> bool:
    if path[0] != "f:metadata":
        if entry["manager"] == _UNKNOWN_WRITERS and kind in (("", "Secret"), ("", "ConfigMap")):
            return True
        # A volume cannot lose the class or the binding that it was made with.
        return path[0] == "f:status" or (kind in _BOUND and len(path) > 1)
    if entry["manager"] == _UNKNOWN_WRITERS:
        return path != _LAST_APPLIED
    is_our_annotation = path[:2] == _ANNOTATIONS and path[-1] in (
        f"f:{well_known.KEEP}",
        f"f:{well_known.ADOPT}",
    )
    return is_our_annotation or path[1:2] in (("f:finalizers",), ("f:ownerReferences",))
