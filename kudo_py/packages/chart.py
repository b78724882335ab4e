"""The Helm chart in a package: a folder, read as Helm would, or an archive."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from kudo_py.api.operator_version import OperatorVersion, Parameter
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.chart_values import path_of
from kudo_py.kyaml.layering import overlaid
from kudo_py.packages.files.archive import ArchivedFolder
from kudo_py.packages.files.document import Document
from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.flavours.lineage import Lineage
from kudo_py.packages.loading.layer import Layer
from kudo_py.packages.loading.schema import OperatorFile
from kudo_py.render.helm import files
from kudo_py.render.helm.files import ChartError, Files

_IGNORE = ".helmignore"
_ALWAYS_IGNORED = "templates/.?*"


def with_chart(
    version: OperatorVersion, lineage: Lineage, operator: Document[OperatorFile]
) -> OperatorVersion:
    """With the chart's values as defaults, so that a newer chart brings its own."""
    name = operator.content.chart
    folder = next(each.folder for each in lineage.layers[::-1] if each.operator.content.chart)
    try:
        chart = chart_in(folder, name)
        text, values = files.stored(chart), files.default_values(chart)
    except ChartError as error:
        finding = operator.source.finding(("chart",), f'The chart "{name}" {error}')
        raise PackageError([finding]) from None
    parameters = tuple(_with_default(each, values) for each in version.spec.parameters)
    return version.replace(spec=version.spec.replace(chart=text, parameters=parameters))


def _with_default(parameter: Parameter, values: dict[str, object]) -> Parameter:
    if not parameter.chart_value:
        return parameter
    own, declared = dig(values, path_of(parameter.chart_value)), parameter.default
    return parameter.replace(default=own if declared is None else overlaid(own, declared))


def paths_of_chart(layer: Layer) -> list[Path]:
    """Unlike the rest of a package, a chart counts its hidden files."""
    if not (name := layer.operator.content.chart):
        return []
    paths = (layer.folder.root / name / each for each in chart_in(layer.folder, name))
    return list(filter(layer.folder.has, paths))


def chart_in(folder: Folder, name: str) -> dict[str, bytes]:
    if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).parts:
        raise ChartError("is not a folder or an archive inside the package. Copy it in.")
    path = folder.root / name
    if not isinstance(folder, ArchivedFolder):
        return read_chart(path, within=folder.root)
    if folder.has(path):
        return _checked(files.unpacked(folder.files[path]))
    inside = (each for each in folder.files if path in each.parents)
    return _checked({each.relative_to(path).as_posix(): folder.files[each] for each in inside})


def read_chart(path: Path, within: Path) -> dict[str, bytes]:
    """A link is followed only `within` that, or installing could upload any of the user's files."""
    try:
        _require_inside(path, within)
        if path.is_file():
            return _checked(files.unpacked(_bytes_of(path, files.MAX_UNPACKED)))
        ignore = path / _IGNORE
        rules = _bytes_of(ignore, files.MAX_UNPACKED) if ignore.is_file() else b""
        return _checked(
            _read_folder(path, within, _rules(files.text_of({_IGNORE: rules}, _IGNORE)))
        )
    except OSError as error:
        raise ChartError(f"cannot be read: {error.strerror} ({error.filename}).") from None


def _checked(chart: Files) -> dict[str, bytes]:
    if "Chart.yaml" not in chart:
        raise ChartError("has no Chart.yaml. Give a chart's folder, or its archive.")
    return dict(chart)


def _read_folder(root: Path, within: Path, rules: list[str]) -> dict[str, bytes]:
    chart, room = {}, files.MAX_UNPACKED
    for count, path in enumerate(_paths_in(root, root, within, rules)):
        if path.is_file():
            chart[path.relative_to(root).as_posix()] = content = _bytes_of(path, room)
            room -= len(content)
        if count > files.MAX_FILES:
            raise ChartError(files.TOO_LARGE)
    return chart


def _paths_in(folder: Path, root: Path, within: Path, rules: list[str]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not _is_ignored(PurePosixPath(path.relative_to(root)), path.is_dir(), rules):
            _require_inside(path, within)
            yield path
            if path.is_dir():
                yield from _paths_in(path, root, within, rules)


def _require_inside(path: Path, within: Path) -> None:
    path.stat()
    if not path.resolve().is_relative_to(within.resolve()):
        raise ChartError(
            f"has a link that leads out of it, {path}. Copy what it leads to in, or use the "
            "archive that `helm package` makes."
        )


def _bytes_of(path: Path, most: int) -> bytes:
    if path.stat().st_size > most:
        raise ChartError(files.TOO_LARGE)
    return path.read_bytes()


def _rules(text: str) -> list[str]:
    lines = (line.strip() for line in text.splitlines())
    return [*(line for line in lines if line.strip("!/") and line[0] != "#"), _ALWAYS_IGNORED]


def _is_ignored(path: PurePosixPath, is_folder: bool, rules: list[str]) -> bool:
    """Unlike Git, Helm takes `!pattern` to ignore everything that does not match."""

    def matches(rule: str) -> bool:
        pattern = rule.removesuffix("/").replace("[^", "[!")
        rooted = f"/{pattern.removeprefix('/')}" if "/" in pattern else pattern
        return ("/" / path).match(rooted) and (is_folder or not rule.endswith("/"))

    return any(matches(rule.removeprefix("!")) != rule.startswith("!") for rule in rules)
