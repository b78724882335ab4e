"""Builds the response of `composition` from the children found for each object."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.discovery.composition.leads import PLAN_RUN
from kudo_py.discovery.composition.parts import Key, Part
from kudo_py.discovery.question import RefusalError
from kudo_py.kube.kinds import POD

MAX_NODES = 20_000
MAX_LEVELS = 32


def check_limits(nodes: int, level: int) -> None:
    """Reject a tree that has too many nodes or levels."""
    if nodes > MAX_NODES or level > MAX_LEVELS:
        limit = f"{MAX_NODES:,} objects" if nodes > MAX_NODES else f"{MAX_LEVELS} levels"
        raise RefusalError(
            HTTPStatus.UNPROCESSABLE_ENTITY,
            f"The answer would have more than {limit}. Ask about one object, or one further down.",
        )


def reply(roots: Iterable[Part], below: Mapping[Key, Sequence[Part]], namespace: str) -> list[Json]:
    """Return the tree below each root.

    An object with two owners is shown below both, and none is shown below itself.
    """
    count = itertools.count(1)

    def node(part: Part, above: tuple[Key, ...]) -> Json:
        path = (*above, part.key)
        check_limits(next(count), len(path))
        children = _placed(below[part.key], below) if part.body else []
        return {
            "Level": len(path),
            "Kind": part.kind.name if above else part.kind.name.lower(),
            "Name": part.name,
            "Namespace": namespace if part.kind.namespaced else "",
            "Status": part.status,
            "Children": [node(child, path) for child in children if child.key not in path],
        }

    return [node(root, ()) for root in sorted(roots, key=_order)]


def _placed(children: Sequence[Part], below: Mapping[Key, Sequence[Part]]) -> list[Part]:
    """Return the children in order, without those shown below a sibling PlanRun or Pod."""
    holders = (each for each in children if each.body and each.kind in (PLAN_RUN, POD))
    further_down = {part.key for holder in holders for part in below[holder.key]}
    own = {each.key: each for each in children if each.key not in further_down}
    return sorted(own.values(), key=_order)


def _order(part: Part) -> tuple[str, str, str]:
    """Return a sort key by which `db-10` comes after `db-9`."""
    return part.kind.name, re.sub(r"\d+$", lambda end: end[0].zfill(9), part.name), part.kind.group
