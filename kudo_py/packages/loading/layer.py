"""Reads the files of one folder as a layer. A flavour also has a layer for each base."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from kudo_py.api.operator_version import TemplateEngine
from kudo_py.packages.files.document import M, ParsedFile, SourceFile, parse_file
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.loading.schema import OperatorFile, ParamsFile
from kudo_py.packages.loading.templates import Templates, read_templates
from kudo_py.packages.versions import PackageRelease

T = TypeVar("T")


@dataclass(frozen=True)
class Layer:
    """The parsed files of one folder, before they are merged with a base or checked."""

    folder: Folder
    operator: ParsedFile[OperatorFile]
    params: ParsedFile[ParamsFile]
    templates: Templates

    @property
    def release(self) -> PackageRelease:
        file = self.operator.content
        return PackageRelease(file.name, file.app_version, file.operator_version)


def read_layers(folder: Folder) -> list[Layer]:
    """Return the layers, deepest base first. Raise only for an error that prevents checking."""
    layers: list[Layer] = []
    for each in reversed(folder.chain):
        layers.append(_read_layer(each, layers[0].templates.engine if layers else None))
    return layers


def parse_main_file(folder: Folder, stem: str, model: type[M]) -> ParsedFile[M]:
    """Parse the folder's operator.yaml or params.yaml."""
    path = folder.main_file(stem)
    text = folder.read(path) if folder.has(path) else ""
    return parse_file(SourceFile(path, text, forgiving=True), model)


def _read_layer(folder: Folder, base_engine: TemplateEngine | None) -> Layer:
    unreadable: list[Finding] = []
    operator = _attempt(lambda: parse_main_file(folder, "operator", OperatorFile), unreadable)
    if operator and bool(operator.content.extends) != bool(folder.base):
        problem = "The archive does not hold the bases that it names. Use `kudo package create`."
        raise PackageError([operator.source.finding(("extends",), problem)])
    if operator is None and _may_be_a_flavour(folder):
        raise PackageError(unreadable)  # It need not have a params.yaml.
    params = _attempt(lambda: parse_main_file(folder, "params", ParamsFile), unreadable)
    # Without its tasks there is no telling which templates matter.
    templates = read_templates(folder, operator.content, base_engine) if operator else None
    if operator is None or params is None or templates is None or _has_unreadable_folder(templates):
        wrong = [each for file in (operator, params) if file for each in file.wrong_values.values()]
        raise PackageError([*unreadable, *wrong, *(templates.errors if templates else ())])
    return Layer(folder, operator, params, templates)


def _may_be_a_flavour(folder: Folder) -> bool:
    text = _attempt(lambda: folder.read(folder.main_file("operator")), [])
    return "\nextends:" in f"\n{text}"


def _has_unreadable_folder(templates: Templates) -> bool:
    """Return whether a folder could not be entered, so that its files would look absent."""
    return any(finding.file.is_dir() for finding in templates.errors)


def _attempt(read: Callable[[], T], findings: list[Finding]) -> T | None:
    try:
        return read()
    except PackageError as error:
        findings += error.findings
        return None
