"""Reads the files of a package's folder, and writes files atomically."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from kudo_py.errors import KudoError, listing
from kudo_py.packages.files.findings import Finding, PackageError

TEMPLATES = "templates"
# A package becomes one object, and etcd stores at most 1.5 MiB of that and its bookkeeping.
MAX_BYTES = 1024 * 1024
MAX_BASES = 100
TOO_LARGE = (
    f"is larger than {MAX_BYTES // 1024} KiB, which is the limit for a whole package. "
    "Put large data in an image or a ConfigMap of its own."
)
_IF_MISSING = {
    "operator": "It names the operator and holds its plans. Is this a package's folder?",
    "params": "Create it, with `parameters: []` if there are none.",
}


@dataclass(frozen=True)
class Folder:
    """A package's folder. Templates are named by their path below `templates/`."""

    root: Path
    base: "Folder | None" = field(default=None, kw_only=True)
    """The folder that a flavour extends, once it has been resolved."""

    @classmethod
    def at(cls, root: Path) -> "Folder":
        """Open the folder at a path, or raise an error that says why it is not a package."""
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

    @property
    def chain(self) -> list["Folder"]:
        """This folder, its base, the base of that, and so on."""
        return [self, *self.base.chain] if self.base else [self]

    def main_file(self, stem: str) -> Path:
        """Return the path of operator.yaml or params.yaml. A flavour's params.yaml may be
        absent."""
        usual, other = self.root / f"{stem}.yaml", self.root / f"{stem}.yml"
        match [path for path in (usual, other) if self.has(path)]:
            case [path]:
                return path
            case [] if misnamed := self._misnamed(stem):
                problem = f"The file is missing, and {misnamed} is not read. Rename that."
            case [] if self.base and stem == "params":
                return usual
            case []:
                problem = f"The file is missing. {_IF_MISSING[stem]}"
            case _:
                problem = f"There is also {other.name}. Keep only one of the two."
        raise PackageError([Finding(usual, 0, problem)])

    def has(self, path: Path) -> bool:
        return path.exists()

    def top_names(self) -> list[str]:
        return sorted(path.name for path in self.root.iterdir())

    def template_path(self, name: str) -> Path:
        return self.root / TEMPLATES / name

    def template_names(self) -> Iterator[str]:
        """Yield the templates' names, without hidden files and `~` backups.

        A folder that cannot be entered is listed as if it were a file.
        """
        top = self.root / TEMPLATES
        if top.is_dir():
            for path in self._files_in(top, through_link=False):
                yield path.relative_to(top).as_posix()

    def every_file(self) -> Iterator[Path]:
        """Return all files but hidden ones, `~` backups and links that lead out of the package."""
        paths = self._files_in(self.root, through_link=False)
        return (path for path in paths if path.is_file() and self._contains(path))

    def size_of(self, path: Path) -> int:
        return path.stat().st_size

    def read_bytes(self, path: Path) -> bytes:
        return path.read_bytes()

    def read(self, path: Path) -> str:
        if path.exists() and not self._contains(path):
            # Or installing a package could upload any of the user's files.
            problem = "It is a link that leads out of the package. Copy what it leads to in."
        elif path.is_symlink() and path.is_dir():
            problem = "It links to a folder above it, or is inside a linked one. Copy the files in."
        elif not path.is_file():
            problem = "It is not a regular file. Replace it with one."
        else:
            return read_text(path)
        raise PackageError([Finding(path, 0, problem)])

    def _misnamed(self, stem: str) -> str:
        """Return the name of a file that was probably meant to be this main file.

        Some file systems ignore case, and Notepad adds an extension that it then hides.
        """
        near = re.compile(rf"{stem}\.ya?ml(\.txt)?", re.I)
        return next(filter(near.fullmatch, self.top_names()), "")

    def _files_in(self, folder: Path, through_link: bool) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if is_hidden(path.name):
                continue
            if path.is_dir() and self._can_enter(path, through_link):
                yield from self._files_in(path, through_link or path.is_symlink())
            else:
                yield path

    def _can_enter(self, folder: Path, through_link: bool) -> bool:
        """Return whether to descend. Only one link is followed, so that links cannot loop."""
        if not folder.is_symlink():
            return os.access(folder, os.R_OK | os.X_OK)
        leads_up = folder.parent.resolve().is_relative_to(folder.resolve())
        return self._contains(folder) and not (through_link or leads_up)

    def _contains(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.root.resolve())


def link_bases(folders: Sequence[Folder]) -> Folder:
    """Return the first folder, with each of the others as the base of the one before."""
    first, *rest = folders
    return replace(first, base=link_bases(rest)) if rest else first


def _packages_below(root: Path) -> list[str]:
    """Return the packages one or two levels down: in a folder of versions, or a folder of those."""
    if any(root.glob("operator.y*ml")):
        return []
    files = [*root.glob("*/operator.y*ml")] or root.glob("*/*/operator.y*ml")
    return sorted({str(file.parent) for file in files})


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.endswith("~")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size <= MAX_BYTES:
            return decode_text(path, path.read_bytes())
        problem = f"The file {TOO_LARGE}"
    except OSError as error:
        problem = f"Cannot read the file: {error.strerror}. Check its path and permissions."
    raise PackageError([Finding(path, 0, problem)])


def decode_text(path: Path, content: bytes) -> str:
    """Decode UTF-8, dropping a byte-order mark and normalising newlines."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "The file is not UTF-8 text. Save it as UTF-8."
        raise PackageError([Finding(path, line, problem)]) from None


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Write a file so that a reader, or a crash, finds the whole old or the whole new content."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(mode)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise KudoError(f"Cannot write {path}: {error.strerror}.") from None
