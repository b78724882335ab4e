"""Reads, checks, fetches and creates packages.

`package` is the entry point: it loads a folder into the resources that are installed. `contents`
reads the same folder without raising for its errors. They build on `files`, `loading`, `flavours`
and `verify`. `sources` finds packages, `authoring` and `importers` create them, and `values` parses
what users give them.
"""

from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.package import LoadedPackage, load_package

__all__ = ["LoadedPackage", "PackageError", "load_package"]
