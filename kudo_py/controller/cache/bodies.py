"""Whole copies of the few managed objects that a health rule reads."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from kudo_py.api.base import Json
from kudo_py.engine.objects.health import Health


@dataclass
class CachedBody:
    """One version of an object, and what each health rule made of it."""

    body: Json = field(default_factory=dict)
    version: int = 0
    health: dict[Hashable, Health] = field(default_factory=dict)


class Bodies:
    """The bodies of one kind, each kept from `hold` until `release`."""

    def __init__(self, api_version: str) -> None:
        self._api_version = api_version
        self._held: dict[tuple[str, str], CachedBody] = {}

    def hold(self, place: tuple[str, str]) -> CachedBody:
        """Keep this object from now on, and return its entry, which at first is empty."""
        return self._held.setdefault(place, CachedBody())

    def release(self, place: tuple[str, str]) -> None:
        self._held.pop(place, None)

    def offer(self, place: tuple[str, str], body: Json) -> bool:
        """Store the body if it is held and is newer; return whether it was stored."""
        held, version = self._held.get(place), int(body["metadata"]["resourceVersion"])
        if held is None or version <= held.version or body["apiVersion"] != self._api_version:
            return False
        self._held[place] = CachedBody(body, version)
        return True
