"""The whole of the few managed objects that a health rule reads, as their watch last saw them."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from kudo_py.api.base import Json
from kudo_py.engine.objects.health import Health


@dataclass
class Held:
    body: Json = field(default_factory=dict)
    version: int = 0
    verdicts: dict[Hashable, Health] = field(default_factory=dict)


class Bodies:
    def __init__(self, api_version: str) -> None:
        self._api_version = api_version
        self._held: dict[tuple[str, str], Held] = {}

    def hold(self, place: tuple[str, str]) -> Held:
        """It is kept from now on. At first it is empty."""
        return self._held.setdefault(place, Held())

    def release(self, place: tuple[str, str]) -> None:
        self._held.pop(place, None)

    def offer(self, place: tuple[str, str], body: Json) -> bool:
        """Whether it was wanted, and is news."""
        held, version = self._held.get(place), int(body["metadata"]["resourceVersion"])
        if held is None or version <= held.version or body["apiVersion"] != self._api_version:
            return False
        self._held[place] = Held(body, version)
        return True
