"""Resolves the packages that KudoOperator tasks name, recursively."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from kudo_py.api.tasks import Task
from kudo_py.engine.spec.task_declaration import declaration_of
from kudo_py.errors import KudoError
from kudo_py.packages.files.download import without_password
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.package import LoadedPackage
from kudo_py.packages.versions import VersionFilter
from kudo_py.tasks.registry import KINDS

MAX_PACKAGES = 50


class DependencyFinder(Protocol):
    async def find(
        self, reference: str, versions: VersionFilter, parent: Folder
    ) -> LoadedPackage: ...


@dataclass(frozen=True)
class ResolvedPackages:
    """A package and all that it depends on."""

    members: list[LoadedPackage]
    """Each package once, after those that it needs, with its tasks pinned to what was found."""
    in_cluster: bool = False

    @property
    def package(self) -> LoadedPackage:
        return self.members[-1]

    def member(self, operator_version: str) -> LoadedPackage:
        by_name = {each.operator_version.metadata.name: each for each in self.members}
        return by_name[operator_version]


async def resolve_dependencies(
    package: LoadedPackage, finder: DependencyFinder
) -> list[LoadedPackage]:
    """Return all that the package depends on, and then the package, with versions pinned."""
    walk = _Walk(finder)
    await walk.visit(package, ())
    return walk.pinned


@dataclass
class _Walk:
    finder: DependencyFinder
    seen: dict[str, LoadedPackage] = field(default_factory=dict)
    pinned: list[LoadedPackage] = field(default_factory=list)

    async def visit(self, package: LoadedPackage, above: tuple[str, ...]) -> None:
        version = package.operator_version
        chain = (*above, version.metadata.name)
        if first := self.seen.get(version.metadata.name):
            _reject_cycle_or_conflict(package, first, chain)
            return
        self.seen[version.metadata.name] = package
        if len(self.seen) > MAX_PACKAGES:
            raise KudoError(f"{chain[0]} needs more than the limit of {MAX_PACKAGES} packages.")
        tasks = [
            await self._pin(task, package.lineage.folder_of_task(task.name), chain)
            if declaration_of(task, KINDS).installs_child
            else task
            for task in version.spec.tasks
        ]
        spec = version.spec.replace(tasks=tuple(tasks))
        self.pinned.append(replace(package, operator_version=version.replace(spec=spec)))

    async def _pin(self, task: Task, parent: Folder, chain: tuple[str, ...]) -> Task:
        versions = VersionFilter(task.spec.app_version, task.spec.operator_version)
        try:
            child = await self.finder.find(task.spec.package, versions, parent)
        except (KudoError, OSError) as error:
            raise KudoError(
                f'Task "{task.name}" of {" -> ".join(chain)} needs the package '
                f'"{without_password(task.spec.package)}".\n{error}'
            ) from None
        await self.visit(child, chain)
        name, app_version, version = child.release
        spec = task.spec.replace(package=name, app_version=app_version, operator_version=version)
        return task.replace(spec=spec)


def _reject_cycle_or_conflict(
    package: LoadedPackage, first: LoadedPackage, chain: tuple[str, ...]
) -> None:
    if chain[-1] in chain[:-1]:
        raise KudoError(
            f"The dependencies form a cycle: {' -> '.join(chain)}. "
            "Remove one of their KudoOperator tasks."
        )
    if package.operator_version.spec != first.operator_version.spec:
        raise KudoError(
            f"{first.folder.root} and {package.folder.root} are both {chain[-1]}, and they "
            "differ. Make the tasks name the same one, or give one another operatorVersion."
        )
