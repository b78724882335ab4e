"""From a package's folder to its archive."""

from collections.abc import Iterator
from pathlib import Path

from kudo_py.engine.children import KIND
from kudo_py.errors import KudoError
from kudo_py.packages.archive import MIB, MOST_UNPACKED, archive_name, pack, unpack
from kudo_py.packages.package import Package, load_package
from kudo_py.packages.sources import is_path, open_beside


def archive_of(package: Package, destination: Path | None = None) -> bytes:
    """Leaves out the package's own archives in `destination`, or each would hold the last.

    With no destination it leaves them out wherever they are.
    """
    folder, tasks = package.folder, package.operator_version.spec.tasks
    own = archive_name(package.release.name, "", "*")
    earlier = set(
        destination.resolve().glob(own) if destination else folder.root.resolve().rglob(own)
    )
    earlier -= {(folder.root / task.spec.package).resolve() for task in tasks}
    paths = [path for path in folder.every_file() if path.resolve() not in earlier]
    if sum(path.stat().st_size for path in paths) > MOST_UNPACKED:
        raise KudoError(
            f"The files in {folder.root} take more than the limit of {MOST_UNPACKED // MIB} MiB. "
            "Move what the package does not need out of the folder."
        )
    return pack({path.relative_to(folder.root).as_posix(): path.read_bytes() for path in paths})


def shortcomings(packed: bytes, name: Path) -> Iterator[str]:
    """Reads it back as `install` would: an error if that fails, a line for a lost dependency."""
    package = load_package(unpack(packed, name))
    for task in package.operator_version.spec.tasks:
        if task.kind == KIND and is_path(task.spec.package):
            try:
                open_beside(package.folder, task.spec.package)
            except KudoError as error:
                yield f'Task "{task.name}" will keep it from being installed. {error}'
