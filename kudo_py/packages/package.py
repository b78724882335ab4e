"""Loads a package for installation, and renders its objects and its Namespace."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages.contents import PackageContents, read_contents
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.flavours.lineage import Lineage
from kudo_py.packages.loading.resources import build_operator
from kudo_py.packages.loading.templates import with_left_out_note
from kudo_py.packages.verify import patch_targets, unused_overrides
from kudo_py.packages.verify.analysis import analyse_templates
from kudo_py.packages.versions import PackageRelease
from kudo_py.render import Context, Renderer, RenderError
from kudo_py.render.helm import CHART
from kudo_py.render.helm.program import NoHelmError
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.parameter_rules import require_valid
from kudo_py.tasks.rendering.template_context import template_set
from kudo_py.tasks.simulation.first_install import restart_error
from kudo_py.tasks.simulation.planned_objects import render_plan


@dataclass(frozen=True)
class LoadedPackage:
    """A package that has loaded without errors, with the resources that it becomes."""

    folder: Folder
    operator: Operator
    operator_version: OperatorVersion
    warnings: list[Finding]
    used_templates: frozenset[str]
    engine_is_guessed: bool = False
    contents: PackageContents | None = None
    """The package's parsed files, or None if it was read from a cluster."""

    @property
    def fields(self) -> dict[str, Finding]:
        return self.contents.fields if self.contents else {}

    @property
    def lineage(self) -> Lineage:
        return self.contents.lineage if self.contents else Lineage(self.folder)

    @property
    def release(self) -> PackageRelease:
        return PackageRelease.from_spec(self.operator_version.spec)

    def parsed_version(self, namespace: str) -> ParsedVersion:
        """Return the OperatorVersion as it would be once installed in the namespace."""
        manifest = self.operator_version.manifest()
        manifest["metadata"]["namespace"] = namespace
        return ParsedVersion(manifest, KINDS, engine_is_guessed=self.engine_is_guessed)

    async def check_templates(self, renderer: Renderer) -> "LoadedPackage":
        """Check the syntax of every template, and return the package with any new warnings.

        An unused file with a syntax error is dropped, or the webhook would reject the package.
        """
        errors = await renderer.check(template_set(self.parsed_version("")))
        needed = {*self.used_templates, *self.fields}
        if blocking := [error for error in errors if error.template in needed]:
            raise PackageError(map(self._located, blocking))
        broken, spec = {error.template for error in errors}, self.operator_version.spec
        sound = {name: text for name, text in spec.templates.items() if name not in broken}
        dropped = [with_left_out_note(self._located(error)) for error in errors]
        return replace(
            self,
            operator_version=self.operator_version.replace(spec=spec.replace(templates=sound)),
            warnings=[*self.warnings, *dropped, *await self._check_changes(renderer)],
        )

    async def find_unmatched_patches(
        self, renderer: Renderer, name: str, values: Json
    ) -> list[Finding]:
        """Return the patches that usually have a target, but have none in this Instance."""
        if not (self.contents and self.operator_version.spec.patches):
            return []
        analysis = await analyse_templates(self.contents, renderer)
        return self.lineage.attributed(
            await patch_targets.find_unmatched_in_instance(analysis, renderer, name, values)
        )

    async def _check_changes(self, renderer: Renderer) -> list[Finding]:
        """Reject a patch that matches nothing, and return the overrides that have no effect."""
        if not (self.contents and (self.folder.base or self.operator_version.spec.patches)):
            return []
        analysis = await analyse_templates(self.contents, renderer)
        errors, warnings = list[Finding](), list[Finding]()
        with suppress(NoHelmError):  # Whatever renders the chart next will say so.
            errors, warnings = await patch_targets.find_unmatched(analysis, renderer)
        if errors:
            raise PackageError(self.lineage.attributed(errors))
        return self.lineage.attributed(
            [*warnings, *unused_overrides.errors(analysis), *unused_overrides.warnings(analysis)]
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
        """Return the objects that the plan would apply, without using a cluster."""
        await require_valid(renderer, instance, target)
        try:
            if instance.status.run is None and (
                restart := await restart_error(renderer, instance, target)
            ):
                raise restart
            return await render_plan(renderer, instance, target, plan, inputs, on_omission)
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


def load_package(root: Path | Folder) -> LoadedPackage:
    """Load a package, or raise `PackageError` with every error that needs no rendering to find."""
    folder = root if isinstance(root, Folder) else Folder.at(root)
    contents = read_contents(folder)
    if contents.errors:
        raise PackageError(contents.lineage.attributed(contents.errors))
    operator = build_operator(contents.operator.content)
    own = [each for each in contents.warnings if not contents.lineage.is_inherited(each)]
    warnings = contents.lineage.attributed(sorted([*contents.tolerated_errors, *own]))
    used, guessed = contents.templates.used, contents.parsed_version.engine_is_guessed
    return LoadedPackage(folder, operator, contents.version, warnings, used, guessed, contents)


_NAMESPACE_TYPE = {"apiVersion": "v1", "kind": "Namespace"}


async def render_namespace(
    package: LoadedPackage, renderer: Renderer, namespace: str, instance: str, parameters: Json
) -> Json:
    """Return the Namespace that `install --create-namespace` creates.

    It comes from the package's `namespaceManifest`, if there is one, with the name replaced.
    """
    body: Json = _NAMESPACE_TYPE
    if template := package.operator.spec.namespace_manifest:
        context = Context(
            name=instance,
            namespace=namespace,
            params=parameters,
            previous=None,
            operator_name=package.release.name,
            base_name=package.operator_version.spec.base_name,
            operator_version=package.release.operator_version,
            app_version=package.release.app_version,
            plan="",
            phase="",
            step="",
            run=1,
        )
        body = await _render_namespace_manifest(package, renderer, template, context)
    body = merged(body, ("metadata",), {"name": namespace})
    return merged(body, ("metadata", "annotations"), {"created-by": "kudo-cli"})


async def _render_namespace_manifest(
    package: LoadedPackage, renderer: Renderer, template: str, context: Context
) -> Json:
    templates = template_set(package.parsed_version(context.namespace))
    line, problem = 0, "namespaceManifest names this file, and there is no such template."
    if template in templates.files:
        try:
            body: Json = await renderer.document(templates, template, context)
        except RenderError as error:
            line, problem = error.line or 0, error.problem
        else:
            if _is_namespace(body):
                return body
            problem = "A namespaceManifest must hold one Namespace of apiVersion v1."
    raise PackageError([Finding(package.lineage.template_path(template), line, problem)])


def _is_namespace(body: object) -> bool:
    if not (
        isinstance(body, dict)
        and all(body.get(key) == _NAMESPACE_TYPE[key] for key in _NAMESPACE_TYPE)
    ):
        return False
    maps = ("metadata",), ("metadata", "annotations")
    return all(isinstance(dig(body, path), dict | None) for path in maps)
