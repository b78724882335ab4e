"""What the controller remembers of an Instance between reconciles, and a restart may lose."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from kudo_py.api.base import Json
from kudo_py.controller.cache.automation import AutomationMemory
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.status.drift import DriftState


@dataclass(repr=False)
class SecretMemory:
    """What is known of the Secrets that the controller keeps for one Instance."""

    uid: str
    seen: Json = field(default_factory=dict)
    value_store: dict[str, bytes] = field(default_factory=dict)
    """Stays when its Secret is deleted, so that it can be put back."""


@dataclass(repr=False, slots=True)
class InstanceMemory:
    """Everything that is remembered of one Instance."""

    secrets: SecretMemory | None = None
    drift: DriftState | None = None
    automation: AutomationMemory | None = None
    run_actions: tuple[str, set[Hashable]] | None = None
    """The UID of a run, and the actions that it has taken and must not repeat."""
    awaited_shard: str | None = None
    """The shard that an event has said it is waiting for."""
    offered_version: str | None = None
    """The version at which it was handed over, while it is not known whether that worked."""


_EMPTY = InstanceMemory()


class Memories:
    """The memory of each Instance. Most have none, and take no space between reconciles."""

    def __init__(self) -> None:
        self._by_instance: dict[Key, InstanceMemory] = {}

    def __getitem__(self, key: Key) -> InstanceMemory:
        if key not in self._by_instance:
            self._by_instance[key] = InstanceMemory()
        return self._by_instance[key]

    def forget(self, key: Key) -> None:
        """Drop the memory of an Instance that is gone, or has moved to another shard."""
        self._by_instance.pop(key, None)

    def forget_observations(self) -> None:
        """Drop what checks and triggers have seen, which another leader may outdate."""
        for memory in self._by_instance.values():
            memory.automation = None

    def forget_if_empty(self, key: Key) -> None:
        if self._by_instance.get(key) == _EMPTY:
            del self._by_instance[key]
