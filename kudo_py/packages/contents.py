"""Reads a package and its bases into one OperatorVersion, listing errors instead of raising
them."""

from dataclasses import dataclass
from functools import cached_property

from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.chart_values import path_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.kyaml.layering import overlaid
from kudo_py.packages.files.chart import read_packaged_chart
from kudo_py.packages.files.document import ParsedFile
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import MAX_BYTES, TOO_LARGE, Folder
from kudo_py.packages.flavours import kudo_compat
from kudo_py.packages.flavours.flattening import flatten
from kudo_py.packages.flavours.insertion import install_only_warnings
from kudo_py.packages.flavours.lineage import Lineage
from kudo_py.packages.loading import checks
from kudo_py.packages.loading.layer import read_layers
from kudo_py.packages.loading.resources import build_operator_version
from kudo_py.packages.loading.schema import OperatorFile, ParamsFile
from kudo_py.packages.loading.templates import Templates
from kudo_py.render.helm import files
from kudo_py.render.helm.files import ChartError
from kudo_py.tasks.registry import KINDS


@dataclass(frozen=True)
class PackageContents:
    """A package's parsed files, merged with its bases, and the problems found in them."""

    lineage: Lineage
    operator: ParsedFile[OperatorFile]
    params: ParsedFile[ParamsFile]
    templates: Templates
    version: OperatorVersion
    parsed_version: ParsedVersion
    errors: list[Finding]
    tolerated_errors: list[Finding]
    """Problems that fail `verify` but only warn in `install`, since KUDO installs despite them."""
    warnings: list[Finding]

    @property
    def folder(self) -> Folder:
        return self.lineage.folder

    @cached_property
    def fields(self) -> dict[str, Finding]:
        """The location of each expression in operator.yaml, by its template name."""
        return {
            each.name: self.operator.source.finding(each.path, f"In {each.name.strip('()')}")
            for each in self.parsed_version.inline_fields
        }


def read_contents(folder: Folder) -> PackageContents:
    """Read a package. Raise `PackageError` only for an error that prevents further checks."""
    lineage = Lineage(folder, tuple(read_layers(folder)))
    flat = flatten(lineage.layers)
    operator, params, templates = flat.operator, flat.params, flat.templates
    version = build_operator_version(
        operator.content, params.content, templates.texts, templates.engine
    )
    jinja = tuple(sorted(lineage.jinja_on_go(version.spec, operator.source)))
    base_name = kudo_compat.go_name(lineage.layers)
    version = version.replace(spec=version.spec.replace(jinja_templates=jinja, base_name=base_name))
    if operator.content.chart:
        version = _with_chart(version, lineage, operator)
    manifest = version.manifest()
    if len(canonical(manifest)) > MAX_BYTES:
        raise PackageError([Finding(folder.root, 0, f"The package {TOO_LARGE}")])
    parsed_version = ParsedVersion(
        manifest, KINDS, engine_is_guessed=not operator.content.template_engine
    )
    errors = [
        *checks.find_errors(operator, params, parsed_version),
        *templates.errors,
        *flat.errors,
    ]
    stale = (
        each for at in lineage.layers for each in install_only_warnings(at.operator, parsed_version)
    )
    tolerated_errors = list(checks.find_tolerated_errors(operator, params, parsed_version))
    warnings = sorted(
        [*checks.find_warnings(operator, params, parsed_version), *templates.warnings, *stale]
    )
    return PackageContents(
        lineage,
        operator,
        params,
        templates,
        version,
        parsed_version,
        errors,
        tolerated_errors,
        warnings,
    )


def _with_chart(
    version: OperatorVersion, lineage: Lineage, operator: ParsedFile[OperatorFile]
) -> OperatorVersion:
    """Return the version with the chart embedded, and the chart's values as defaults.

    The defaults are read here so that a newer chart brings its own.
    """
    name = operator.content.chart
    folder = next(each.folder for each in lineage.layers[::-1] if each.operator.content.chart)
    try:
        chart = read_packaged_chart(folder, name)
        text, values = files.encode_chart(chart), files.default_values(chart)
    except ChartError as error:
        finding = operator.source.finding(("chart",), f'The chart "{name}" {error}')
        raise PackageError([finding]) from None
    parameters = tuple(_with_default(each, values) for each in version.spec.parameters)
    return version.replace(spec=version.spec.replace(chart=text, parameters=parameters))


def _with_default(parameter: Parameter, values: dict[str, object]) -> Parameter:
    if not parameter.chart_value:
        return parameter
    own, declared = dig(values, path_of(parameter.chart_value)), parameter.default
    return parameter.replace(default=own if declared is None else overlaid(own, declared))
