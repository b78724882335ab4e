"""The kinds that an object of a third-party operator may own."""

import re
from dataclasses import dataclass, field
from http import HTTPStatus

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.discovery.composition.nodes import TreeNode, unknown
from kudo_py.discovery.kinds import KindIndex
from kudo_py.discovery.query import RouteError
from kudo_py.engine.base.trees import dig
from kudo_py.kube import Kind

MAX_DECLARED = 100

_KIND = re.compile(r"[A-Za-z][A-Za-z0-9-]{0,62}")


@dataclass(frozen=True)
class OwnedKinds:
    """The kinds to search for the children of one kind of owner."""

    kinds: list[Kind] = field(default_factory=list)
    warnings: list[TreeNode] = field(default_factory=list)
    """Mistakes in the CRD's annotation.

    They are shown as children of each such owner, since the response has no other place for them.
    """


def find_owned_kinds(
    owner: Kind, definition: Json | None, kinds: KindIndex, *, is_root: bool
) -> OwnedKinds:
    """Return the kinds that the CRD's annotation names, or else all that `owner` could own.

    A malformed annotation fails the query only at the root. Lower down it becomes a warning.
    """
    subject = f'The annotation {well_known.COMPOSITION} of the CRD "{owner.plural}.{owner.group}"'
    text = dig(definition, ("metadata", "annotations", well_known.COMPOSITION)) or ""
    words = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
    found, warnings = [], []
    if problem := _problem(words):
        message = f'{subject} {problem}. Write kinds with commas between, as in "Job, Service".'
        if is_root:
            raise RouteError(HTTPStatus.UNPROCESSABLE_ENTITY, message)
        words, warnings = [], [unknown(_unserved("*"), message)]
    for word in words:
        found += (matching := kinds.matching(word))
        if not matching:
            message = f"{subject} names a kind that the cluster lacks. {kinds.suggestion(word)}"
            warnings.append(unknown(_unserved(word), message))
    # Kubernetes collects no cluster-scoped object of a namespaced owner, but operators do give a
    # PersistentVolume one. So such a kind is searched, though only where it is asked for.
    ownable = (each for each in kinds.ownable() if each.namespaced or not owner.namespaced)
    return OwnedKinds(list(dict.fromkeys(found) if words else ownable), warnings)


def _problem(words: list[str]) -> str:
    if len(words) > MAX_DECLARED:
        return f"names more than {MAX_DECLARED} kinds"
    wrong = next((word for word in words if not _KIND.fullmatch(word)), None)
    return f'holds "{wrong[:100]}", which cannot be a kind' if wrong else ""


def _unserved(name: str) -> Kind:
    return Kind("", name, "")
