"""A package and its values as commands take them: checked, and with the doubts shown."""

from collections.abc import Collection

from kudo_py.api.base import Json
from kudo_py.cli.output.text import warn
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages import Package
from kudo_py.packages.values.given import doubts_about, stored_after
from kudo_py.render import Renderer


async def checked(package: Package, renderer: Renderer) -> Package:
    package = await package.checked(renderer)
    for warning in package.warnings:
        warn(str(warning))
    return package


def accept_values(
    parsed_version: ParsedVersion, stored: Json, given: Json, unset: Collection[str]
) -> Json:
    values = stored_after(parsed_version, stored, given, unset)
    for doubt in doubts_about(parsed_version, given):
        warn(doubt)
    return values
