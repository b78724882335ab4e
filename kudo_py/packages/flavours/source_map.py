"""From a place in a flattened file to the line of the layer that wrote it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kudo_py.packages.files.document import Location, SourceFile
from kudo_py.packages.files.findings import Finding

FieldPath = tuple[str | int, ...]


class SourceLocation(NamedTuple):
    source: SourceFile
    at: FieldPath

    def inside(self, *steps: str | int) -> "SourceLocation":
        return SourceLocation(self.source, (*self.at, *steps))

    def finding(self, message: str) -> Finding:
        return self.source.finding(self.at, message)


class SourceMap:
    """The origin of each part of a file. What has none of its own shares that of its parent."""

    def __init__(self, source: SourceFile) -> None:
        self._origins: dict[FieldPath, SourceLocation] = {(): SourceLocation(source, ())}

    def origin_of(self, at: FieldPath) -> SourceLocation:
        known = next(length for length in range(len(at), -1, -1) if at[:length] in self._origins)
        return self._origins[at[:known]].inside(*at[known:])

    def note(self, at: FieldPath, origin: SourceLocation) -> None:
        """For that part and all inside it."""
        self._origins = {key: each for key, each in self._origins.items() if key[: len(at)] != at}
        self._origins[at] = origin

    def make_room(self, at: FieldPath, index: int, count: int, length: int) -> None:
        """In the list of that length, for `count` new items from `index` on."""
        for old in reversed(range(index, length)):
            item, moved = (*at, old), (*at, old + count)
            inside = {key: each for key, each in self._origins.items() if key[: len(item)] == item}
            self.note(moved, self.origin_of(item))
            self._origins |= {(*moved, *key[len(item) :]): each for key, each in inside.items()}


@dataclass(frozen=True)
class MappedSourceFile(SourceFile):
    """The flavour's own file, which also answers for what it inherits."""

    trace: SourceMap = field(kw_only=True)

    def finding(self, location: Location, message: str) -> Finding:
        return self.trace.origin_of(tuple(location)).finding(message)
