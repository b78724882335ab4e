"""Package folders: reading them, checking them, and the resources that they become."""

from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.package import Package, load_package

__all__ = ["Package", "PackageError", "load_package"]
