"""Reads a Helm chart's files from a folder or an archive, as Helm does."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from kudo_py.packages.files.archive import ArchivedFolder
from kudo_py.packages.files.folder import Folder
from kudo_py.render.helm import files
from kudo_py.render.helm.files import ChartError, Files

_IGNORE = ".helmignore"
_ALWAYS_IGNORED = "templates/.?*"


def read_packaged_chart(folder: Folder, name: str) -> dict[str, bytes]:
    """Return the files of the chart at `name` inside a package."""
    if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).parts:
        raise ChartError("is not a folder or an archive inside the package. Copy it in.")
    path = folder.root / name
    if not isinstance(folder, ArchivedFolder):
        return read_chart(path, within=folder.root)
    if folder.has(path):
        return _require_chart_yaml(files.unpacked(folder.files[path]))
    inside = (each for each in folder.files if path in each.parents)
    return _require_chart_yaml(
        {each.relative_to(path).as_posix(): folder.files[each] for each in inside}
    )


def read_chart(path: Path, within: Path) -> dict[str, bytes]:
    """Return the files of a chart on disk.

    A link is followed only inside `within`, or installing could upload any of the user's files.
    """
    try:
        _require_inside(path, within)
        if path.is_file():
            return _require_chart_yaml(files.unpacked(_read_limited(path, files.MAX_UNPACKED)))
        ignore = path / _IGNORE
        rules = _read_limited(ignore, files.MAX_UNPACKED) if ignore.is_file() else b""
        return _require_chart_yaml(
            _read_folder(path, within, _ignore_rules(files.text_of({_IGNORE: rules}, _IGNORE)))
        )
    except OSError as error:
        raise ChartError(f"cannot be read: {error.strerror} ({error.filename}).") from None


def _require_chart_yaml(chart: Files) -> dict[str, bytes]:
    if "Chart.yaml" not in chart:
        raise ChartError("has no Chart.yaml. Give a chart's folder, or its archive.")
    return dict(chart)


def _read_folder(root: Path, within: Path, rules: list[str]) -> dict[str, bytes]:
    chart, room = {}, files.MAX_UNPACKED
    for count, path in enumerate(_walk(root, root, within, rules)):
        if path.is_file():
            chart[path.relative_to(root).as_posix()] = content = _read_limited(path, room)
            room -= len(content)
        if count > files.MAX_FILES:
            raise ChartError(files.TOO_LARGE)
    return chart


def _walk(folder: Path, root: Path, within: Path, rules: list[str]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not _is_ignored(PurePosixPath(path.relative_to(root)), path.is_dir(), rules):
            _require_inside(path, within)
            yield path
            if path.is_dir():
                yield from _walk(path, root, within, rules)


def _require_inside(path: Path, within: Path) -> None:
    path.stat()
    if not path.resolve().is_relative_to(within.resolve()):
        raise ChartError(
            f"has a link that leads out of it, {path}. Copy what it leads to in, or use the "
            "archive that `helm package` makes."
        )


def _read_limited(path: Path, most: int) -> bytes:
    if path.stat().st_size > most:
        raise ChartError(files.TOO_LARGE)
    return path.read_bytes()


def _ignore_rules(text: str) -> list[str]:
    lines = (line.strip() for line in text.splitlines())
    return [*(line for line in lines if line.strip("!/") and line[0] != "#"), _ALWAYS_IGNORED]


def _is_ignored(path: PurePosixPath, is_folder: bool, rules: list[str]) -> bool:
    """Return whether .helmignore excludes the path.

    Unlike Git, Helm takes `!pattern` to ignore everything that does not match.
    """

    def matches(rule: str) -> bool:
        pattern = rule.removesuffix("/").replace("[^", "[!")
        rooted = f"/{pattern.removeprefix('/')}" if "/" in pattern else pattern
        return ("/" / path).match(rooted) and (is_folder or not rule.endswith("/"))

    return any(matches(rule.removeprefix("!")) != rule.startswith("!") for rule in rules)
