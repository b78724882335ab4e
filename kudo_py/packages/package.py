"""From a folder to a package that is fit to install."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.target import Target
from kudo_py.engine.values import canonical
from kudo_py.packages import review
from kudo_py.packages.document import Document, M, Source, read_document
from kudo_py.packages.findings import Finding, PackageError
from kudo_py.packages.folder import MOST_BYTES, TOO_LARGE, Folder
from kudo_py.packages.resources import operator_of, operator_version_of
from kudo_py.packages.schema import OperatorFile, ParamsFile
from kudo_py.packages.templates import left_out, read_templates
from kudo_py.render import Renderer, RenderError
from kudo_py.tasks import preview, template_set

T = TypeVar("T")


@dataclass(frozen=True)
class Package:
    folder: Folder
    operator: Operator
    operator_version: OperatorVersion
    warnings: list[Finding]
    used_templates: frozenset[str]

    def blueprint(self, namespace: str) -> Blueprint:
        """As it would be once installed there."""
        manifest = self.operator_version.manifest()
        manifest["metadata"]["namespace"] = namespace
        return Blueprint(manifest)

    async def checked(self, renderer: Renderer) -> "Package":
        """Finds syntax errors, also in the templates of plans that run much later.

        An unused file that has one is dropped, or the webhook would refuse the package for it.
        """
        errors = await renderer.check(template_set(self.blueprint("")))
        if blocking := [error for error in errors if error.template in self.used_templates]:
            raise PackageError(map(self._located, blocking))
        broken, spec = {error.template for error in errors}, self.operator_version.spec
        sound = {name: text for name, text in spec.templates.items() if name not in broken}
        return replace(
            self,
            operator_version=self.operator_version.but(spec=spec.but(templates=sound)),
            warnings=self.warnings + [left_out(self._located(error)) for error in errors],
        )

    async def render(
        self, renderer: Renderer, instance: Instance, target: Target, plan: str
    ) -> list[Json]:
        try:
            return await preview(renderer, instance, target, plan)
        except RenderError as error:
            raise PackageError([self._located(error)]) from None

    def _located(self, error: RenderError) -> Finding:
        return Finding(self.folder.template_path(error.template), error.line or 0, error.problem)


def load_package(root: Path) -> Package:
    """Raises a `PackageError` with every mistake that shows without rendering."""
    folder = Folder.at(root)
    unreadable: list[Finding] = []
    operator = _attempt(lambda: _document(folder, "operator", OperatorFile), unreadable)
    params = _attempt(lambda: _document(folder, "params", ParamsFile), unreadable)
    if operator is None:  # Without its tasks there is no telling which templates matter.
        raise PackageError(unreadable)
    templates = read_templates(folder, operator.content)
    if templates.mistakes or params is None:
        raise PackageError(unreadable + templates.mistakes)

    version = operator_version_of(
        operator.content, params.content, templates.texts, templates.engine
    )
    manifest = version.manifest()
    if len(canonical(manifest)) > MOST_BYTES:
        raise PackageError([Finding(root, 0, f"The package {TOO_LARGE}")])
    blueprint = Blueprint(manifest)
    if mistakes := list(review.mistakes(operator, params, blueprint)):
        raise PackageError(mistakes)
    warnings = sorted([*review.doubts(operator, params, blueprint), *templates.doubts])
    return Package(folder, operator_of(operator.content), version, warnings, templates.used)


def _document(folder: Folder, stem: str, model: type[M]) -> Document[M]:
    path = folder.main_file(stem)
    return read_document(Source(path, folder.read(path)), model)


def _attempt(read: Callable[[], T], findings: list[Finding]) -> T | None:
    try:
        return read()
    except PackageError as error:
        findings += error.findings
        return None
