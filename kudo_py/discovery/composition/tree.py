"""Builds the response of `composition` from the children found for each object."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.discovery.composition.children import PLAN_RUN
from kudo_py.discovery.composition.nodes import NodeKey, TreeNode
from kudo_py.discovery.query import RouteError
from kudo_py.kube.kinds import POD

MAX_NODES = 20_000
MAX_LEVELS = 32


def check_limits(nodes: int, level: int) -> None:
    """Reject a tree that has too many nodes or levels."""
    if nodes > MAX_NODES or level > MAX_LEVELS:
        limit = f"{MAX_NODES:,} objects" if nodes > MAX_NODES else f"{MAX_LEVELS} levels"
        raise RouteError(
            HTTPStatus.UNPROCESSABLE_ENTITY,
            f"The answer would have more than {limit}. Ask about one object, or one further down.",
        )


def build_response(
    roots: Iterable[TreeNode], below: Mapping[NodeKey, Sequence[TreeNode]], namespace: str
) -> list[Json]:
    """Return the tree below each root.

    An object with two owners is shown below both, and none is shown below itself.
    """
    count = itertools.count(1)

    def describe(node: TreeNode, above: tuple[NodeKey, ...]) -> Json:
        path = (*above, node.key)
        check_limits(next(count), len(path))
        children = _direct_children(below[node.key], below) if node.body else []
        return {
            "Level": len(path),
            "Kind": node.kind.name if above else node.kind.name.lower(),
            "Name": node.name,
            "Namespace": namespace if node.kind.namespaced else "",
            "Status": node.status,
            "Children": [describe(child, path) for child in children if child.key not in path],
        }

    return [describe(root, ()) for root in sorted(roots, key=_sort_key)]


def _direct_children(
    children: Sequence[TreeNode], below: Mapping[NodeKey, Sequence[TreeNode]]
) -> list[TreeNode]:
    """Return the children in order, without those shown below a sibling PlanRun or Pod."""
    holders = (each for each in children if each.body and each.kind in (PLAN_RUN, POD))
    further_down = {node.key for holder in holders for node in below[holder.key]}
    own = {each.key: each for each in children if each.key not in further_down}
    return sorted(own.values(), key=_sort_key)


def _sort_key(node: TreeNode) -> tuple[str, str, str]:
    """Return a sort key by which `db-10` comes after `db-9`."""
    return node.kind.name, re.sub(r"\d+$", lambda end: end[0].zfill(9), node.name), node.kind.group
