"""What a package's files say, with the mistakes in them listed and not raised."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine import inline
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.values import canonical
from kudo_py.packages import review
from kudo_py.packages.document import Document, M, Source, read_document
from kudo_py.packages.findings import Finding, PackageError
from kudo_py.packages.folder import MOST_BYTES, TOO_LARGE, Folder
from kudo_py.packages.resources import operator_version_of
from kudo_py.packages.schema import OperatorFile, ParamsFile
from kudo_py.packages.templates import Templates, read_templates

T = TypeVar("T")


@dataclass(frozen=True)
class Contents:
    folder: Folder
    operator: Document[OperatorFile]
    params: Document[ParamsFile]
    templates: Templates
    version: OperatorVersion
    blueprint: Blueprint
    mistakes: list[Finding]
    flaws: list[Finding]
    """Errors to `verify`, and warnings to `install`, since KUDO installs a package with them."""
    doubts: list[Finding]

    @cached_property
    def fields(self) -> dict[str, Finding]:
        """Where each expression of operator.yaml stands, by its name among the templates."""
        return {
            each.name: self.operator.source.finding(each.path, f"In {each.name.strip('()')}")
            for each in inline.of(self.blueprint.spec)
        }


def read_contents(folder: Folder) -> Contents:
    """Raises a `PackageError` only for what keeps the rest from being judged."""
    unreadable: list[Finding] = []
    operator = _attempt(lambda: main_document(folder, "operator", OperatorFile), unreadable)
    params = _attempt(lambda: main_document(folder, "params", ParamsFile), unreadable)
    # Without its tasks there is no telling which templates matter.
    templates = read_templates(folder, operator.content) if operator else None
    if operator is None or params is None or templates is None or _hides_files(templates):
        wrong = [each for file in (operator, params) if file for each in file.wrong_values.values()]
        raise PackageError([*unreadable, *wrong, *(templates.mistakes if templates else ())])

    version = operator_version_of(
        operator.content, params.content, templates.texts, templates.engine
    )
    manifest = version.manifest()
    if len(canonical(manifest)) > MOST_BYTES:
        raise PackageError([Finding(folder.root, 0, f"The package {TOO_LARGE}")])
    blueprint = Blueprint(manifest, engine_is_guessed=not operator.content.template_engine)
    mistakes = [*review.mistakes(operator, params, blueprint), *templates.mistakes]
    flaws = list(review.flaws(operator, params, blueprint))
    doubts = sorted([*review.doubts(operator, params, blueprint), *templates.doubts])
    return Contents(
        folder, operator, params, templates, version, blueprint, mistakes, flaws, doubts
    )


def _hides_files(templates: Templates) -> bool:
    """Whether a folder could not be entered, so that the files in it would look absent."""
    return any(finding.file.is_dir() for finding in templates.mistakes)


def main_document(folder: Folder, stem: str, model: type[M]) -> Document[M]:
    path = folder.main_file(stem)
    return read_document(Source(path, folder.read(path), forgiving=True), model)


def _attempt(read: Callable[[], T], findings: list[Finding]) -> T | None:
    try:
        return read()
    except PackageError as error:
        findings += error.findings
        return None
