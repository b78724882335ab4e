"""A package and its values as commands take them: checked, and with the doubts shown."""

from collections.abc import Collection

from kudo_py.api.base import Json
from kudo_py.cli.output.text import warn
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages import LoadedPackage
from kudo_py.packages.values.parameters import updated_parameters, value_warnings
from kudo_py.render import Renderer


async def _check_package(package: LoadedPackage, renderer: Renderer) -> LoadedPackage:
    package = await package.check_templates(renderer)
    for warning in package.warnings:
        warn(str(warning))
    return package


def _merge_values(
    parsed_version: ParsedVersion, stored: Json, given: Json, unset: Collection[str]
) -> Json:
    values = updated_parameters(parsed_version, stored, given, unset)
    for doubt in value_warnings(parsed_version, given):
        warn(doubt)
    return values
