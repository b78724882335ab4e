"""Parameter values as people write them, in params.yaml, in files and on the command line."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.operator_version import Parameter
from kudo_py.engine.values import BadValueError, typed_value
from kudo_py.packages.document import Source
from kudo_py.packages.findings import PackageError
from kudo_py.packages.folder import read_text


def stored_value(parameter: Parameter, written: Any) -> Any:
    """Typed as declared. A value that does not fit is left for the checks, which report it."""
    is_text = parameter.value_type in ("", "string") and isinstance(written, str)
    value = str(written) if is_text else _with_numbers(written)
    try:
        typed = typed_value(parameter, value)
    except BadValueError:
        return value
    return value if typed is None else typed


def read_parameter_files(paths: Iterable[Path]) -> Json:
    """Later files win, parameter by parameter."""
    values: Json = {}
    for path in paths:
        source = Source(path, read_text(path))
        content = source.parse()
        if content is None:
            continue
        if not isinstance(content, dict):
            problem = "A parameter file is a map. Write one `name: value` to a line."
            raise PackageError([source.finding((), problem)])
        if valueless := [name for name, value in content.items() if value is None]:
            raise PackageError(
                source.finding((name,), f'"{name}" has no value. Give one, or "" for empty text.')
                for name in valueless
            )
        values |= content
    return values


def _with_numbers(value: Any) -> Any:
    if isinstance(value, kyaml.NumberText):
        return value.value
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    return value
