"""Maps each field of a flattened file to the line of the layer that wrote it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kudo_py.packages.files.document import Location, SourceFile
from kudo_py.packages.files.findings import Finding

FieldPath = tuple[str | int, ...]


class SourceLocation(NamedTuple):
    """A field in the file of one layer."""

    source: SourceFile
    at: FieldPath

    def inside(self, *steps: str | int) -> "SourceLocation":
        return SourceLocation(self.source, (*self.at, *steps))

    def finding(self, message: str) -> Finding:
        return self.source.finding(self.at, message)


class SourceMap:
    """The source location of each part of a file. A part with none uses its parent's."""

    def __init__(self, source: SourceFile) -> None:
        self._locations: dict[FieldPath, SourceLocation] = {(): SourceLocation(source, ())}

    def location_of(self, at: FieldPath) -> SourceLocation:
        known = next(length for length in range(len(at), -1, -1) if at[:length] in self._locations)
        return self._locations[at[:known]].inside(*at[known:])

    def record(self, at: FieldPath, location: SourceLocation) -> None:
        """Record the source of that part and of everything inside it."""
        self._locations = {
            key: each for key, each in self._locations.items() if key[: len(at)] != at
        }
        self._locations[at] = location

    def make_room(self, at: FieldPath, index: int, count: int, length: int) -> None:
        """Shift the entries of a list of that length, for `count` new items at `index`."""
        for old in reversed(range(index, length)):
            item, moved = (*at, old), (*at, old + count)
            inside = {
                key: each for key, each in self._locations.items() if key[: len(item)] == item
            }
            self.record(moved, self.location_of(item))
            self._locations |= {(*moved, *key[len(item) :]): each for key, each in inside.items()}


@dataclass(frozen=True)
class MappedSourceFile(SourceFile):
    """A flavour's own file, which reports inherited fields in the files that wrote them."""

    source_map: SourceMap = field(kw_only=True)

    def finding(self, location: Location, message: str) -> Finding:
        return self.source_map.location_of(tuple(location)).finding(message)
