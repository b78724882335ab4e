"""Writes an imported package to disk."""

from collections.abc import Mapping
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.packages.files.archive import ArchivedFolder
from kudo_py.packages.files.folder import write_atomically
from kudo_py.packages.package import load_package


def write_package(destination: Path, files: Mapping[str, str | bytes]) -> None:
    """Write the files, if they load as a package and the folder is new or empty."""
    contents = {
        destination / name: each.encode() if isinstance(each, str) else each
        for name, each in files.items()
    }
    try:
        if destination.exists() and not (destination.is_dir() and not any(destination.iterdir())):
            raise KudoError(
                f'"{destination}" already exists, and an import replaces nothing. '
                "Give a new or empty folder as --destination."
            )
        load_package(ArchivedFolder(destination, destination, contents))
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
    except OSError as error:
        raise KudoError(f"Cannot write to {destination}: {error.strerror}.") from None
