"""From a folder to a package that is fit to install."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion, TemplateEngine
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.dialects import detect_engine
from kudo_py.engine.target import Target
from kudo_py.engine.values import canonical
from kudo_py.packages import review
from kudo_py.packages.document import Document, M, Source, read_document
from kudo_py.packages.findings import Finding, PackageError
from kudo_py.packages.folder import MOST_BYTES, TOO_LARGE, Folder
from kudo_py.packages.resources import operator_of, operator_version_of
from kudo_py.packages.schema import OperatorFile, ParamsFile
from kudo_py.render import Renderer, RenderError
from kudo_py.tasks import preview, template_set

T = TypeVar("T")

_MANIFEST = re.compile(r"\.yaml|\.(yml|j2)$")


@dataclass(frozen=True)
class Package:
    folder: Folder
    operator: Operator
    operator_version: OperatorVersion
    warnings: list[Finding]

    def blueprint(self, namespace: str) -> Blueprint:
        """As it would be once installed there."""
        manifest = self.operator_version.manifest()
        manifest["metadata"]["namespace"] = namespace
        return Blueprint(manifest)

    async def check_templates(self, renderer: Renderer) -> None:
        """Finds syntax errors, also in the templates of plans that run much later."""
        if errors := await renderer.check(template_set(self.blueprint(""))):
            raise PackageError(map(self._located, errors))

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
    declared = operator.content.template_engine if operator else None
    engine, templates = _templates(folder, declared, unreadable)
    if unreadable or operator is None or params is None:
        raise PackageError(unreadable)

    version = operator_version_of(operator.content, params.content, templates, engine)
    manifest = version.manifest()
    if len(canonical(manifest)) > MOST_BYTES:
        raise PackageError([Finding(root, 0, f"The package {TOO_LARGE}")])
    blueprint = Blueprint(manifest)
    if mistakes := list(review.mistakes(operator, params, blueprint)):
        raise PackageError(mistakes)
    warnings = sorted(review.doubts(operator, params, blueprint))
    return Package(folder, operator_of(operator.content), version, warnings)


def _document(folder: Folder, stem: str, model: type[M]) -> Document[M]:
    path = folder.main_file(stem)
    return read_document(Source(path, folder.read(path)), model)


def _templates(
    folder: Folder, declared: TemplateEngine | None, unreadable: list[Finding]
) -> tuple[TemplateEngine, dict[str, str]]:
    """KUDO reads only manifests. Jinja can include any file."""

    def read(name: str) -> str:
        return _attempt(lambda: folder.read(folder.template_path(name)), unreadable) or ""

    names = list(folder.template_names())
    templates = {name: read(name) for name in names if _MANIFEST.search(name)}
    engine = declared or detect_engine(templates)
    if engine == "jinja":
        templates |= {name: read(name) for name in names if name not in templates}
    return engine, templates


def _attempt(read: Callable[[], T], findings: list[Finding]) -> T | None:
    try:
        return read()
    except PackageError as error:
        findings += error.findings
        return None
