"""Walking a wanted object and the live one side by side, field by field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.decoding import decode
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.objects.managed_fields import ManagedFields, Path

ABSENT: Any = object()
_KEY_DEFAULTS = {"protocol": "TCP"}


@dataclass(frozen=True, eq=False)
class Field:
    """One place in both objects. Either value may be `ABSENT`."""

    path: Path
    wanted: Any
    live: Any
    shape: Json | None
    """This field's part of `ManagedFields.shape`."""
    parent: "Field | None" = None

    @classmethod
    def root(cls, wanted: Json, live: Json, managed: ManagedFields) -> "Field":
        return cls((), wanted, live, managed.shape or None)

    @property
    def name(self) -> str:
        """The field's name, which is empty for an item of a list."""
        return self.path[-1][2:] if self.path and self.path[-1].startswith("f:") else ""

    @property
    def keys(self) -> Json:
        """The keys of an item of a keyed list."""
        keys: Json = decode(self.path[-1][2:]) if self.path[-1].startswith("k:") else {}
        return keys

    @property
    def names(self) -> tuple[str, ...]:
        """The path without its list items."""
        return tuple(step[2:] for step in self.path if step.startswith("f:"))

    @property
    def is_atomic(self) -> bool:
        """Whether it is owned and replaced as a whole."""
        return self.shape == {} or (isinstance(self.live, list) and not self.shape)

    @property
    def unit(self) -> "Field":
        """What its owner owns: the outermost atomic value that holds it, or else itself."""
        outer = self.parent.unit if self.parent else None
        return outer if outer and outer.is_atomic else self

    @property
    def is_in_atomic_list(self) -> bool:
        return any(step.startswith("i:") for step in self.path)

    @property
    def is_extra(self) -> bool:
        return self.wanted is ABSENT

    @cached_property
    def children(self) -> list["Field"]:
        """The fields inside it: the wanted ones in order, then the others.

        There are none unless both objects have it.
        """
        if isinstance(self.wanted, dict) and isinstance(self.live, dict):
            pairs = [
                (f"f:{name}", self.wanted.get(name, ABSENT), self.live.get(name, ABSENT))
                for name in self.wanted | self.live
                if self.path or name != "status"
            ]
        elif isinstance(self.wanted, list) and isinstance(self.live, list):
            pairs = _items(self.wanted, self.live, self.shape or {})
        else:
            return []
        return [
            Field((*self.path, step), wanted, live, (self.shape or {}).get(step), self)
            for step, wanted, live in pairs
        ]

    def child(self, name: str) -> "Field | None":
        return next((each for each in self.children if each.name == name), None)

    def differing(self) -> Iterator["Field"]:
        """Yield itself and every field below it whose two values are not equal."""
        if self.wanted != self.live:
            yield self
            for child in self.children:
                yield from child.differing()

    def rewritten(self, values: Mapping[Path, Any]) -> Any:
        """Return the wanted value with these in their places. `ABSENT` leaves a field out."""
        if self.path in values:
            return values[self.path]
        depth = len(self.path)
        below = {path: value for path, value in values.items() if path[:depth] == self.path}
        if not below or not self.children:
            return self.wanted
        return self.assembled([(child, child.rewritten(below)) for child in self.children])

    def assembled(self, parts: list[tuple["Field", Any]]) -> Any:
        """Return a map or a list, as this field is, of a value for each child."""
        present = [(child, value) for child, value in parts if value is not ABSENT]
        if isinstance(self.wanted, list):
            return [value for _, value in present]
        return {child.name: value for child, value in present}


def _items(wanted: list[Any], live: list[Any], shape: Json) -> list[tuple[str, Any, Any]]:
    sample = next((step for step in shape if step != "."), "")
    spelling = {canonical(decode(step[2:])): step for step in shape if step[:2] in ("k:", "v:")}

    def steps(items: list[Any]) -> list[str]:
        if sample.startswith("k:"):
            names = decode(sample[2:])
            keys = [canonical(_keys_of(item, names, live)) for item in items]
        elif sample.startswith("v:"):
            keys = [canonical(item) for item in items]
        elif _are_named(wanted) and _are_named(live):
            return [f"i:{item['name']}" for item in items]
        else:
            return [f"i:{index}" for index in range(len(items))]
        return [spelling.get(key, sample[:2] + key) for key in keys]

    present, ours = dict(zip(steps(live), live, strict=True)), steps(wanted)
    pairs = [
        (step, item, present.get(step, ABSENT)) for step, item in zip(ours, wanted, strict=True)
    ]
    return pairs + [(step, ABSENT, item) for step, item in present.items() if step not in ours]


def _keys_of(item: Any, names: Json, live: list[Any]) -> Json:
    """Return an item's keys.

    A key that a template leaves out has the server's default, which the live item shows.
    """
    if not isinstance(item, dict):
        return {}
    keys = {name: item.get(name) or _KEY_DEFAULTS.get(name, item.get(name)) for name in names}
    given = {name: value for name, value in keys.items() if value is not None}
    if len(given) == len(keys):
        return keys
    twins = (each for each in live if isinstance(each, dict) and given.items() <= each.items())
    twin = next(twins, item) if given else item
    return {name: twin[name] for name in names if name in twin} | given


def _are_named(items: list[Any]) -> bool:
    names = [item.get("name") if isinstance(item, dict) else None for item in items]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def editors_of(wanted: Json, live: Json, *, is_whole: bool) -> tuple[str, ...]:
    """Return the managers that own a value which differs. Who only removed a field is unknown.

    `is_whole`: `wanted` is the server's object, so a field that it lacks is an edit too.
    """
    managed = ManagedFields(live)
    differing = Field.root(wanted, live, managed).differing()
    leaves = (each for each in differing if not each.children)
    paths = {each.unit.path for each in leaves if is_whole or not each.unit.is_extra}
    owners = (
        entry["manager"]
        for path in paths
        if not managed.is_ours(path)
        for entry in managed.other_owners(path)
    )
    return tuple(sorted(set(owners) - {well_known.FIELD_MANAGER}))
