"""From a folder to a package that is fit to install."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages.contents import Contents, read_contents
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.files.versions import Release
from kudo_py.packages.flavours.lineage import Lineage
from kudo_py.packages.loading.resources import operator_of
from kudo_py.packages.loading.templates import left_out
from kudo_py.packages.verify import leftovers, patch_targets
from kudo_py.packages.verify.survey import survey_of
from kudo_py.render import Renderer, RenderError
from kudo_py.render.helm import CHART
from kudo_py.render.helm.program import NoHelmError
from kudo_py.tasks.rendering.plans import template_set
from kudo_py.tasks.simulation.planned_objects import preview


@dataclass(frozen=True)
class Package:
    folder: Folder
    operator: Operator
    operator_version: OperatorVersion
    warnings: list[Finding]
    used_templates: frozenset[str]
    engine_is_guessed: bool = False
    contents: Contents | None = None
    """None if it was read from a cluster."""

    @property
    def fields(self) -> dict[str, Finding]:
        return self.contents.fields if self.contents else {}

    @property
    def lineage(self) -> Lineage:
        return self.contents.lineage if self.contents else Lineage(self.folder)

    @property
    def release(self) -> Release:
        return Release.of(self.operator_version.spec)

    def parsed_version(self, namespace: str) -> ParsedVersion:
        """As it would be once installed there."""
        manifest = self.operator_version.manifest()
        manifest["metadata"]["namespace"] = namespace
        return ParsedVersion(manifest, engine_is_guessed=self.engine_is_guessed)

    async def checked(self, renderer: Renderer) -> "Package":
        """Finds syntax errors, also in the templates of plans that run much later.

        An unused file that has one is dropped, or the webhook would refuse the package for it.
        """
        errors = await renderer.check(template_set(self.parsed_version("")))
        needed = {*self.used_templates, *self.fields}
        if blocking := [error for error in errors if error.template in needed]:
            raise PackageError(map(self._located, blocking))
        broken, spec = {error.template for error in errors}, self.operator_version.spec
        sound = {name: text for name, text in spec.templates.items() if name not in broken}
        dropped = [left_out(self._located(error)) for error in errors]
        return replace(
            self,
            operator_version=self.operator_version.replace(spec=spec.replace(templates=sound)),
            warnings=[*self.warnings, *dropped, *await self._check_changes(renderer)],
        )

    async def patches_lost_by(self, renderer: Renderer, name: str, values: Json) -> list[Finding]:
        """Those that have a target as a rule, and none in this Instance."""
        if not (self.contents and self.operator_version.spec.patches):
            return []
        survey = await survey_of(self.contents, renderer)
        return self.lineage.attributed(await patch_targets.lost_by(survey, renderer, name, values))

    async def _check_changes(self, renderer: Renderer) -> list[Finding]:
        """Refuses a patch that matches nothing, and returns the overrides that have no effect."""
        if not (self.contents and (self.folder.base or self.operator_version.spec.patches)):
            return []
        survey = await survey_of(self.contents, renderer)
        errors, warnings = list[Finding](), list[Finding]()
        with suppress(NoHelmError):  # Whatever renders the chart next will say so.
            errors, warnings = await patch_targets.problems(survey, renderer)
        if errors:
            raise PackageError(self.lineage.attributed(errors))
        return self.lineage.attributed(
            [*warnings, *leftovers.errors(survey), *leftovers.warnings(survey)]
        )

    async def render(
        self,
        renderer: Renderer,
        instance: Instance,
        target: DesiredState,
        plan: str,
        inputs: Json | None = None,
        on_omission: Callable[[str], None] = lambda message: None,
    ) -> list[Json]:
        try:
            return await preview(renderer, instance, target, plan, inputs, on_omission)
        except RenderError as error:
            raise PackageError([self._located(error)]) from None

    def _located(self, error: RenderError) -> Finding:
        if error.template == CHART:
            return Finding(self.folder.root, 0, str(error))
        if place := self.fields.get(error.template):
            finding = replace(place, message=f"{place.message}: {error.problem}")
        else:
            finding = Finding(
                self.lineage.template_path(error.template), error.line or 0, error.problem
            )
        return self.lineage.attributed([finding])[0]


def load_package(root: Path | Folder) -> Package:
    """Raises a `PackageError` with every mistake that shows without rendering."""
    folder = root if isinstance(root, Folder) else Folder.at(root)
    contents = read_contents(folder)
    if contents.mistakes:
        raise PackageError(contents.lineage.attributed(contents.mistakes))
    operator = operator_of(contents.operator.content)
    doubts = [each for each in contents.doubts if not contents.lineage.is_inherited(each)]
    warnings = contents.lineage.attributed(sorted([*contents.flaws, *doubts]))
    used, guessed = contents.templates.used, contents.parsed_version.engine_is_guessed
    return Package(folder, operator, contents.version, warnings, used, guessed, contents)
