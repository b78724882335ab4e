"""Finds the operators that are bundled with the program."""

from pathlib import Path

import kudo_py
from kudo_py.packages.files.document import SourceFile, parse_file
from kudo_py.packages.files.folder import read_text
from kudo_py.packages.loading.schema import OperatorFile
from kudo_py.packages.versions import PackageRelease


def bundled_folder() -> Path:
    """Return the operators' folder: inside the Python package in a wheel, beside it in a
    checkout."""
    package = Path(kudo_py.__file__).parent
    inside = package / "operators"
    return inside if inside.is_dir() else package.parent / "operators"


def bundled_releases() -> dict[PackageRelease, Path]:
    """Return the folder of each bundled release, which is `<name>/<version>/`."""
    releases = {}
    for path in bundled_folder().glob("*/*/operator.yaml"):
        file = parse_file(SourceFile(path, read_text(path)), OperatorFile).content
        releases[PackageRelease(file.name, file.app_version, file.operator_version)] = path.parent
    return releases
