"""The Python interface. Import these names from `kudo_py`: no other name is promised to stay."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from kudo_py import packages
from kudo_py.api.base import Json
from kudo_py.api.names import NAMESPACE_RULE, is_valid_namespace
from kudo_py.cli.arguments import changes
from kudo_py.cli.arguments.options import DEFAULT_HOME
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.flavours.bases import resolve_bases
from kudo_py.packages.sources.resolver import PackageResolver, open_folder
from kudo_py.packages.values.inputs import split_inputs
from kudo_py.packages.verify import PARAM_CHECKS, Report, verify
from kudo_py.render import Renderer

__all__ = ["KudoError", "Package", "Report", "load_package", "render_package", "verify_package"]

T = TypeVar("T")


@dataclass(frozen=True)
class Package:
    """The two resources that a package becomes, as plain data."""

    operator: Json
    operator_version: Json
    warnings: list[Finding]


def load_package(path: str | PathLike[str]) -> Package:
    """Load a folder or an archive. Raise `KudoError` if the package could not be installed."""
    package = _run(lambda renderer: _load_checked(path, renderer))
    return Package(
        package.operator.manifest(), package.operator_version.manifest(), package.warnings
    )


def verify_package(path: str | PathLike[str], *, param_checks: Iterable[str] = ()) -> Report:
    """Verify a package as `kudo package verify` does. Raise `KudoError` only if there is none."""
    checks = [param_checks] if isinstance(param_checks, str) else list(param_checks)
    for name in checks:
        if name not in PARAM_CHECKS:
            raise KudoError(f'There is no check "{name}". {suggest(name, PARAM_CHECKS)}')
    folder = open_folder(Path(path))
    return _run(lambda renderer: verify(folder, renderer, checks, _sources()))


def render_package(
    path: str | PathLike[str],
    parameters: Mapping[str, Any] | None = None,
    *,
    plan: str = DEPLOY,
    instance: str | None = None,
    namespace: str = "default",
) -> list[Json]:
    """Return the objects that a plan would apply, in order, as `kudo package render` does."""
    if not is_valid_namespace(namespace):
        raise KudoError(f'"{namespace}" cannot name a namespace. {NAMESPACE_RULE}')
    given = _as_data(parameters or {})

    async def render(renderer: Renderer) -> list[Json]:
        package = await _load_checked(path, renderer)
        parsed_version = package.parsed_version(namespace)
        values, inputs = split_inputs(parsed_version, plan, given)
        made, desired = changes.prepare_install(instance, parsed_version, values)
        return await package.render(renderer, made, desired, plan, inputs)

    return _run(render)


async def _load_checked(path: str | PathLike[str], renderer: Renderer) -> packages.LoadedPackage:
    folder = await resolve_bases(open_folder(Path(path)), _sources())
    return await packages.load_package(folder).check_templates(renderer)


def _sources() -> PackageResolver:
    """Return a resolver that finds a flavour's base where the command would find it."""
    return PackageResolver(Path(os.path.expanduser(os.environ.get("KUDO_HOME") or DEFAULT_HOME)))  # noqa: PTH111


def _as_data(parameters: Mapping[str, Any]) -> Json:
    try:
        data: Json = json.loads(json.dumps(dict(parameters), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise KudoError(f"Parameters must be data that JSON can hold: {error}.") from None
    return data


def _run(work: Callable[[Renderer], Awaitable[T]]) -> T:
    """Run `work` in a thread of its own, since the caller's may be running an event loop."""

    async def with_renderer() -> T:
        async with Renderer() as renderer:
            return await work(renderer)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, with_renderer()).result()
