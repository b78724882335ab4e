"""The files of a package, as text. All reading from disk is here."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kudo_py.errors import KudoError, listing
from kudo_py.packages.findings import Finding, PackageError

TEMPLATES = "templates"
# A package becomes one object, and etcd stores at most 1.5 MiB of that and its bookkeeping.
MOST_BYTES = 1024 * 1024
TOO_LARGE = (
    f"is larger than {MOST_BYTES // 1024} KiB, which is the limit for a whole package. "
    "Put large data in an image or a ConfigMap of its own."
)
_IF_MISSING = {
    "operator": "It names the operator and holds its plans. Is this a package's folder?",
    "params": "Create it, with `parameters: []` if there are none.",
}


@dataclass(frozen=True)
class Folder:
    """Where a package's files are. Templates go by their path below `templates/`."""

    root: Path

    @classmethod
    def at(cls, root: Path) -> "Folder":
        try:
            next(root.iterdir(), None)
        except OSError as error:
            raise KudoError(
                f"Cannot open the package {root}: {error.strerror}. "
                "Give the path of a folder that holds operator.yaml."
            ) from None
        if below := _packages_below(root):
            raise KudoError(
                f"{root} is not a package: it has no operator.yaml. "
                f"Give one of the packages in it: {listing(below)}."
            )
        return cls(root)

    def main_file(self, stem: str) -> Path:
        usual, other = self.root / f"{stem}.yaml", self.root / f"{stem}.yml"
        match [path for path in (usual, other) if path.exists()]:
            case [path]:
                return path
            case []:
                problem = f"The file is missing. {_IF_MISSING[stem]}"
            case _:
                problem = f"There is also {other.name}. Keep only one of the two."
        raise PackageError([Finding(usual, 0, problem)])

    def template_path(self, name: str) -> Path:
        return self.root / TEMPLATES / name

    def template_names(self) -> Iterator[str]:
        """Without hidden files and `~` backups. A folder that cannot be entered is listed."""
        top = self.root / TEMPLATES
        if top.is_dir():
            for path in self._files_in(top, through_link=False):
                yield path.relative_to(top).as_posix()

    def read(self, path: Path) -> str:
        if path.exists() and not self._holds(path):
            # Or installing a package could upload any of the user's files.
            problem = "It is a link that leads out of the package. Copy what it leads to in."
        elif path.is_symlink() and path.is_dir():
            problem = "It links to a folder above it, or is inside a linked one. Copy the files in."
        elif not path.is_file():
            problem = "It is not a regular file. Replace it with one."
        else:
            return read_text(path)
        raise PackageError([Finding(path, 0, problem)])

    def _files_in(self, folder: Path, through_link: bool) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name.endswith("~"):
                continue
            if path.is_dir() and self._can_enter(path, through_link):
                yield from self._files_in(path, through_link or path.is_symlink())
            else:
                yield path

    def _can_enter(self, folder: Path, through_link: bool) -> bool:
        """One link deep at most, so that links cannot form a loop."""
        if not folder.is_symlink():
            return os.access(folder, os.R_OK | os.X_OK)
        leads_up = folder.parent.resolve().is_relative_to(folder.resolve())
        return self._holds(folder) and not (through_link or leads_up)

    def _holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.root.resolve())


def _packages_below(root: Path) -> list[str]:
    """Two levels down covers a folder of versions, and a folder of those."""
    if any(root.glob("operator.y*ml")):
        return []
    files = [*root.glob("*/operator.y*ml")] or root.glob("*/*/operator.y*ml")
    return sorted({str(file.parent) for file in files})


def read_text(path: Path) -> str:
    """Without a byte-order mark, and with plain newlines."""
    line = 0
    try:
        if path.stat().st_size <= MOST_BYTES:
            return path.read_text(encoding="utf-8-sig")
        problem = f"The file {TOO_LARGE}"
    except OSError as error:
        problem = f"Cannot read the file: {error.strerror}. Check its path and permissions."
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "The file is not UTF-8 text. Save it as UTF-8."
    raise PackageError([Finding(path, line, problem)])
