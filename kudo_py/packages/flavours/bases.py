"""Finds the chain of packages that a flavour extends."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from kudo_py.errors import KudoError
from kudo_py.packages.files.download import without_password
from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.files.folder import MAX_BASES, Folder, link_bases
from kudo_py.packages.loading.layer import parse_main_file
from kudo_py.packages.loading.schema import OperatorFile
from kudo_py.packages.versions import VersionFilter


class BaseOpener(Protocol):
    async def open(self, reference: str, versions: VersionFilter, parent: Folder) -> Folder: ...


async def resolve_bases(folder: Folder, opener: BaseOpener) -> Folder:
    """Return the folder with its bases attached. An archive already contains its own.

    Raise `PackageError` for a base that cannot be opened.
    """
    chain: list[Folder] = [folder]
    names: list[str] = []
    while not chain[-1].base:
        try:
            document = parse_main_file(chain[-1], "operator", OperatorFile)
        except PackageError:
            break  # Reading the package will say so, and more.
        file, source = document.content, document.source
        if not (base := file.extends):
            break
        names.append(f"{file.name} {file.operator_version}")
        try:
            if not base.package:
                raise KudoError("Give its `package`: a name, a URL, or a path such as ../base.")
            versions = VersionFilter(base.app_version, base.operator_version)
            found = await opener.open(base.package, versions, chain[-1])
        except (KudoError, OSError) as error:
            problem = f'The base "{without_password(base.package)}" cannot be used. {error}'
            raise PackageError([source.finding(("extends", "package"), problem)]) from None
        if problem := _chain_problem(chain, names, found):
            raise PackageError([source.finding(("extends", "package"), problem)])
        chain.append(_with_normal_path(found))
    return link_bases(chain)


def _chain_problem(chain: list[Folder], names: list[str], base: Folder) -> str:
    roots = [each.root.resolve() for each in chain]
    if not base.base and base.root.resolve() in roots:
        cycle = " -> ".join([*names, names[roots.index(base.root.resolve())]])
        return f"The flavours form a cycle: {cycle}. Remove one `extends`."
    if len(chain) + len(base.chain) > 1 + MAX_BASES:
        return f"{names[0]} has more than the limit of {MAX_BASES} bases."
    return ""


def _with_normal_path(folder: Folder) -> Folder:
    """Shorten the folder's path, so that messages say base/ and not company/../base/."""
    short = Path(os.path.normpath(folder.root))
    is_same = type(folder) is Folder and short.resolve() == folder.root.resolve()
    return replace(folder, root=short) if is_same else folder
