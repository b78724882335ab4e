"""Finds packages among the OperatorVersions that a namespace already has."""

from dataclasses import dataclass
from pathlib import Path

from kudo_py.api.base import Json, Metadata
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.package import LoadedPackage
from kudo_py.packages.versions import ANY_VERSION, PackageRelease, VersionFilter


@dataclass(frozen=True)
class InstalledPackages:
    namespace: str
    operators: list[Json]
    operator_versions: list[Json]

    async def find(
        self, reference: str, versions: VersionFilter = ANY_VERSION, parent: Folder | None = None
    ) -> LoadedPackage:
        packages = {each.release: each for each in map(self._package, self.operator_versions)}
        if release := versions.newest(reference, packages):
            return packages[release]
        names = {release.name for release in packages if release.name}
        raise KudoError(
            f'Namespace "{self.namespace}" has no OperatorVersion of "{reference}". '
            f"{suggest(reference, names)} Install it there with `kudo install --skip-instance`."
        )

    def _package(self, body: Json) -> LoadedPackage:
        version = OperatorVersion.model_validate(body)
        name = PackageRelease.from_spec(version.spec).name
        stored = next((each for each in self.operators if each["metadata"]["name"] == name), None)
        operator = Operator.model_validate(stored or {}).replace(metadata=Metadata(name=name))
        return LoadedPackage(
            Folder(Path(version.metadata.name)), operator, version, [], frozenset()
        )
