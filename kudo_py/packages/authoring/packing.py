"""Builds a package's archive from its folder."""

from collections.abc import Iterator
from pathlib import Path

from kudo_py.engine.spec.task_declaration import declaration_of
from kudo_py.errors import KudoError
from kudo_py.packages.files.archive import BASES, MAX_UNPACKED, MIB, archive_name, pack, unpack
from kudo_py.packages.files.chart import read_packaged_chart
from kudo_py.packages.files.folder import MAX_BASES, Folder
from kudo_py.packages.loading.layer import Layer, parse_main_file
from kudo_py.packages.loading.schema import OperatorFile
from kudo_py.packages.package import LoadedPackage, load_package
from kudo_py.packages.sources.resolver import is_path, open_folder, open_relative
from kudo_py.tasks.registry import KINDS


def build_archive(package: LoadedPackage, destination: Path | None = None) -> bytes:
    """Return the package's archive.

    Its own earlier archives in `destination`, or anywhere if that is None, are left out, or each
    would contain the last. A flavour's bases are included, so that it installs anywhere, and always
    as it was verified.
    """
    folder, tasks = package.folder, package.operator_version.spec.tasks
    own = archive_name(package.release.name, "", "*")
    named = destination.glob(own) if destination else folder.root.rglob(own)
    earlier = {path.resolve() for path in named if _package_name_in(path) == package.release.name}
    earlier -= {(folder.root / task.spec.package).resolve() for task in tasks}
    files = {
        Path(f"{BASES}/{depth}" if depth else "", path.relative_to(layer.root)): (layer, path)
        for depth, (layer, paths) in enumerate(map(_files_of, package.lineage.layers[::-1]))
        for path in paths
        if path.resolve() not in earlier
    }
    if sum(layer.size_of(path) for layer, path in files.values()) > MAX_UNPACKED:
        raise KudoError(
            f"The files in {folder.root} take more than the limit of {MAX_UNPACKED // MIB} MiB. "
            "Move what the package does not need out of the folder."
        )
    return pack({name.as_posix(): layer.read_bytes(path) for name, (layer, path) in files.items()})


def _package_name_in(archive: Path) -> str:
    """Return the name of the package in an archive, or empty text if there is none.

    The file's name is not enough: web-common-1.0.tgz may be another package, or a chart.
    """
    try:
        return parse_main_file(open_folder(archive), "operator", OperatorFile).content.name
    except (KudoError, OSError):
        return ""


def _files_of(layer: Layer) -> tuple[Folder, list[Path]]:
    """Return a layer's folder and files. Of a chart's folder, exactly what Helm reads is
    included."""
    folder, in_chart = layer.folder, _chart_paths(layer)
    chart = folder.root / layer.operator.content.chart
    others = (path for path in folder.every_file() if not (in_chart and chart in path.parents))
    return folder, [*others, *in_chart]


def _chart_paths(layer: Layer) -> list[Path]:
    """Return the files of a layer's chart, which unlike other files include hidden ones."""
    if not (name := layer.operator.content.chart):
        return []
    paths = (layer.folder.root / name / each for each in read_packaged_chart(layer.folder, name))
    return list(filter(layer.folder.has, paths))


def check_archive(packed: bytes, name: Path) -> Iterator[str]:
    """Load the archive as `install` would, and yield a warning for each dependency it lacks."""
    package = load_package(unpack(packed, name))
    for task in package.operator_version.spec.tasks:
        if declaration_of(task, KINDS).installs_child and is_path(task.spec.package):
            try:
                _open_with_bases(package.lineage.folder_of_task(task.name), task.spec.package)
            except KudoError as error:
                yield f'Task "{task.name}" will keep it from being installed. {error}'


def _open_with_bases(parent: Folder, reference: str) -> None:
    """Open a dependency and its bases, which are not packed for it if it is a flavour."""
    for _ in range(MAX_BASES):
        parent = open_relative(parent, reference)
        base = parse_main_file(parent, "operator", OperatorFile).content.extends
        if parent.base or not (base and is_path(reference := base.package)):
            return
