"""Package folders: reading them, checking them, and the resources that they become."""

from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.package import LoadedPackage, load_package

__all__ = ["LoadedPackage", "PackageError", "load_package"]
