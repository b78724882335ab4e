"""Resolves the name that a caller typed to one of the cluster's kinds."""

from collections.abc import Iterable
from http import HTTPStatus

from kudo_py.discovery.query import RouteError
from kudo_py.errors import listing, suggest
from kudo_py.kube import Kind
from kudo_py.kube.discovery import ServedKind

_GROUP_PARAMETER = '"group" (for a command, --group)'


class KindIndex:
    """The kinds that can be listed, each in its group's preferred version."""

    def __init__(self, served: Iterable[ServedKind]) -> None:
        self._served: dict[tuple[str, str], ServedKind] = {}
        for each in served:
            if "list" in each.verbs:
                self._served.setdefault((each.kind.group, each.kind.name), each)

    def find(self, api_version: str, name: str) -> Kind | None:
        """Return the named kind of that API group, in whichever version is preferred."""
        served = self._served.get((api_version.rpartition("/")[0], name))
        return served.kind if served else None

    def matching(self, word: str) -> list[Kind]:
        """Return the kinds of this name in any case, or else of this plural or short name."""
        folded, served = word.casefold(), self._served.values()
        return [each.kind for each in served if each.kind.name.casefold() == folded] or [
            each.kind for each in served if folded in (each.kind.plural, *each.short_names)
        ]

    def ownable(self) -> list[Kind]:
        """Return the kinds that the garbage collector follows, except Events and stale ones."""
        return [
            each.kind
            for each in self._served.values()
            if {"watch", "delete"} <= set(each.verbs) and each.kind.name != "Event"
            if not each.stale
        ]

    def suggestion(self, word: str) -> str:
        """Return a sentence that suggests the kinds with a similar name."""
        return suggest(word, (name for _, name in self._served))

    def resolve(self, word: str, group: str = "") -> Kind:
        """Return the one kind that `word` names. Fail if there is none, or more than one."""
        found = self.matching(word)
        head, _, tail = word.partition(".")
        if not found and (meant := [each for each in self.matching(head) if each.group == tail]):
            raise RouteError(
                HTTPStatus.NOT_FOUND,
                f'The cluster has no kind "{word}". Give the kind "{meant[0].name}", and '
                f'"{_group_name(meant[0])}" as its {_GROUP_PARAMETER}.',
            )
        if not found:
            message = f'The cluster has no kind "{word[:100]}". {self.suggestion(word)}'
            raise RouteError(HTTPStatus.NOT_FOUND, message)
        groups = listing(sorted(map(_group_name, found)))
        found = [kind for kind in found if group in ("", _group_name(kind))]
        if not found:
            message = f'The kind "{word}" is not in the group "{group[:253]}", but in {groups}.'
            raise RouteError(HTTPStatus.NOT_FOUND, message)
        if len(found) > 1:
            message = (
                f'The kind "{word}" is in several groups: {groups}. Say which {_GROUP_PARAMETER}.'
            )
            raise RouteError(HTTPStatus.BAD_REQUEST, message)
        return found[0]


def _group_name(kind: Kind) -> str:
    return kind.group or "core"
