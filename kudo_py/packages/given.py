"""The values that a user gives an Instance, with mistakes traced to the file that holds them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.operator_version import Parameter
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.values import BadValueError
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.document import Source
from kudo_py.packages.findings import PackageError
from kudo_py.packages.folder import read_text
from kudo_py.packages.parameters import ambiguity, stored_value, surprises


@dataclass(frozen=True)
class FileValue:
    """A given value that came from a file. One from a flag is just its text."""

    written: Any
    source: Source


def read_parameter_files(paths: Iterable[Path]) -> dict[str, FileValue]:
    """Later files win, parameter by parameter."""
    values: dict[str, FileValue] = {}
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
        values |= {str(name): FileValue(value, source) for name, value in content.items()}
    return values


def values_to_store(blueprint: Blueprint, given: Json) -> Json:
    """Refuses what the Instance's own checks could not trace to a file, or would not see."""
    if findings := [
        value.source.finding((name,), problem)
        for name, value in given.items()
        if isinstance(value, FileValue) and (problem := _problem(blueprint, name, value.written))
    ]:
        raise PackageError(findings)
    values = {name: _written(value) for name, value in given.items()}
    for name in values.keys() & blueprint.parameters.keys():
        parameter = blueprint.parameters[name]
        if problem := _ambiguity(blueprint, parameter, values[name]):
            raise KudoError(f'Parameter "{name}" {problem}')
        values[name] = stored_value(parameter, values[name], blueprint.conventions.engine)
    return values


def doubts_about(blueprint: Blueprint, given: Json) -> Iterator[str]:
    for name, value in given.items():
        if name not in blueprint.parameters or blueprint.parameters[name].is_secret:
            continue
        for at, surprise in surprises(blueprint.parameters[name], _written(value)):
            doubt = f'Parameter "{name}" {surprise}'
            from_file = isinstance(value, FileValue)
            yield str(value.source.finding((name, *at), doubt)) if from_file else doubt


def _written(value: Any) -> Any:
    return value.written if isinstance(value, FileValue) else value


def _ambiguity(blueprint: Blueprint, parameter: Parameter, written: Any) -> str:
    """To KUDO there is none: a flag is text, and a file is YAML."""
    problem = "" if blueprint.conventions.values_are_text else ambiguity(parameter, written)
    if problem and parameter.is_secret:
        return "has a secret value that YAML may not read as it is written. Quote it."
    return problem


def _problem(blueprint: Blueprint, name: str, written: Any) -> str:
    parameter = blueprint.parameters.get(name)
    if parameter is None:
        return f'{blueprint} has no parameter "{name}". {suggest(name, blueprint.parameters)}'
    if problem := _ambiguity(blueprint, parameter, written):
        return f'Parameter "{name}" {problem}'
    if written == "" and parameter.required and parameter.default is None:
        return f'Parameter "{name}" is required, so it cannot be empty. Give it a value.'
    try:
        blueprint.value(parameter, stored_value(parameter, written, blueprint.conventions.engine))
    except BadValueError as error:
        return f'Parameter "{name}" {error}'
    return ""
