"""The problems found in a package, each with its file and line."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kudo_py.errors import KudoError, listing

_MAX_SHOWN = 50


@dataclass(frozen=True, order=True)
class Finding:
    """A problem in a file. `line` counts from 1, and is 0 for the file as a whole."""

    file: Path
    line: int
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}"


class PackageError(KudoError):
    """An error that lists all findings at once, so that one round of edits can fix them."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = sorted(set(findings))
        lines = listing(map(str, self.findings), _MAX_SHOWN, "\n  ")
        count = len(self.findings)
        super().__init__(lines if count == 1 else f"There are {count} problems.\n  {lines}")
