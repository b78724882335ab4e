"""Computes an Instance's parameters from flags and files, and reports errors by file and line."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.engine.parameters.chart_values import NULL
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, suggest
from kudo_py.kyaml.layering import overlaid
from kudo_py.packages.files.document import SourceFile
from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.files.folder import read_text
from kudo_py.packages.loading.parameters import (
    octal_ambiguity,
    plain_value,
    stored_value,
    yaml_warnings,
)
from kudo_py.packages.values.chart_extras import has_extra, is_extra, with_extras, with_integers
from kudo_py.packages.values.chart_flags import (
    containing_parameter,
    extract_secrets,
    parse_flag_value,
    with_nested,
    without_nested,
)


@dataclass(frozen=True)
class FileValue:
    """A value that came from a file. A value from a flag is a plain string."""

    written: Any
    source: SourceFile
    earlier: "FileValue | None" = None
    """What an earlier file gave for the same name."""


class FlagOverFile(str):
    """A flag's text, for a name that a file gives too."""


def with_flags(from_files: Json, flags: dict[str, str]) -> Json:
    """Return the files' values, overridden by the flags."""
    return from_files | {
        name: FlagOverFile(text) if name in from_files else text for name, text in flags.items()
    }


def read_parameter_files(paths: Iterable[Path]) -> dict[str, FileValue]:
    """Return the value of each name in the files. Later files win."""
    values: dict[str, FileValue] = {}
    for path in paths:
        source = SourceFile(path, read_text(path))
        content = source.parse()
        if content is None:
            continue
        if not isinstance(content, dict):
            problem = "A parameter file is a map. Write one `name: value` to a line."
            raise PackageError([source.finding((), problem)])
        for name, value in content.items():
            values[str(name)] = FileValue(value, source, values.get(name))
    return values


def reject_missing_values(given: Json) -> None:
    if findings := [
        value.source.finding((name,), f'"{name}" has no value. Give one, or "" for empty text.')
        for name, value in given.items()
        if isinstance(value, FileValue) and value.written is None
    ]:
        raise PackageError(findings)


def updated_parameters(
    parsed_version: ParsedVersion, stored: Json, given: Json, unset: Collection[str]
) -> Json:
    """Return an Instance's parameters after setting `given` and removing `unset`.

    A name may lead into a map that merges, as `image.tag` does.
    """
    others = {name: value for name, value in given.items() if is_extra(parsed_version, name)}
    from_files = {
        name: plain_value(_merged_across_files(value))
        for name, value in others.items()
        if isinstance(value, FileValue)
    }
    values = with_extras(stored, from_files, {}, unset)
    into_extras = {
        name: str(value)
        for name, value in others.items()
        if isinstance(value, FlagOverFile) or (isinstance(value, str) and has_extra(values, name))
    }
    values = with_extras(values, {}, into_extras, ())
    declared = {name: given[name] for name in given if name not in from_files | into_extras}
    flags = [name for name, value in given.items() if isinstance(value, str)]
    values = _with_declared(parsed_version, values, declared, unset)
    return with_integers(parsed_version, values, flags, [*given, *unset])


def _with_declared(
    parsed_version: ParsedVersion, stored: Json, given: Json, unset: Collection[str]
) -> Json:
    kept = {name: value for name, value in stored.items() if name not in unset}
    inner = {
        name: _written(value)
        for name, value in given.items()
        if containing_parameter(parsed_version, name)
    }
    whole = {name: value for name, value in given.items() if name not in inner}
    values = without_nested(parsed_version, kept, unset) | values_to_store(parsed_version, whole)
    flags = {name for name in inner if isinstance(given[name], str)}
    values = with_nested(parsed_version, values, inner, flags)
    containers = (
        container[0].name
        for name in inner
        if (container := containing_parameter(parsed_version, name))
    )
    return extract_secrets(parsed_version, values, {*whole, *containers})


def values_to_store(parsed_version: ParsedVersion, given: Json) -> Json:
    """Convert the given values to their stored form.

    Reject what the Instance's own checks would miss, or could not trace to a file.
    """
    given = dict(_as_for_helm(parsed_version, given))
    reject_missing_values(given)
    if findings := [
        value.source.finding((name,), problem)
        for name, value in given.items()
        if isinstance(value, FileValue)
        and (problem := _problem(parsed_version, name, value.written))
    ]:
        raise PackageError(findings)
    values = {name: _written(value) for name, value in given.items()}
    for name in values.keys() & parsed_version.settable.keys():
        parameter = parsed_version.settable[name]
        if problem := _ambiguity(parsed_version, parameter, values[name]):
            raise KudoError(f'Parameter "{name}" {problem}')
        values[name] = stored_value(parameter, values[name], parsed_version.conventions.engine)
    return values


def value_warnings(parsed_version: ParsedVersion, given: Json) -> Iterator[str]:
    """Yield warnings about given values that are probably not what was intended."""
    for name, value in given.items():
        if isinstance(value, FileValue) and is_extra(parsed_version, name):
            for near in get_close_matches(name[:100], parsed_version.parameters, n=1, cutoff=0.8):
                warning = f'The chart declares no value "{name}". Did you mean "{near}"?'
                yield str(value.source.finding((name,), warning))
        if name not in parsed_version.parameters or parsed_version.parameters[name].is_secret:
            continue
        for at, surprise in yaml_warnings(parsed_version.parameters[name], _written(value)):
            warning = f'Parameter "{name}" {surprise}'
            from_file = isinstance(value, FileValue)
            yield str(value.source.finding((name, *at), warning)) if from_file else warning


def _as_for_helm(parsed_version: ParsedVersion, given: Json) -> Iterator[tuple[str, Any]]:
    """Apply Helm's rules to a chart's values: files merge, and null removes a default."""
    for name, value in given.items():
        parameter = parsed_version.parameters.get(name)
        if parameter is None or not parameter.chart_value:
            merges = parameter and parameter.merge and isinstance(value, FileValue)
            yield name, replace(value, written=_merged_across_files(value)) if merges else value
        elif not isinstance(value, FileValue):
            is_typed = parameter.value_type or value == NULL or not isinstance(value, str)
            yield name, value if is_typed else parse_flag_value(value, parameter.default)
        elif value.written is not None:
            yield name, replace(value, written=_merged_across_files(value))
        elif parameter.default is not None:
            yield name, NULL


def _merged_across_files(value: FileValue | None) -> Any:
    return value and overlaid(_merged_across_files(value.earlier), value.written)


def _written(value: Any) -> Any:
    return value.written if isinstance(value, FileValue) else value


def _ambiguity(parsed_version: ParsedVersion, parameter: Parameter, written: Any) -> str:
    """Return why a number is ambiguous. In KUDO none is: a flag is text, and a file is YAML."""
    problem = (
        "" if parsed_version.conventions.values_are_text else octal_ambiguity(parameter, written)
    )
    if problem and parameter.is_secret:
        return "has a secret value that YAML may not read as it is written. Quote it."
    return problem


def _problem(parsed_version: ParsedVersion, name: str, written: Any) -> str:
    parameter = parsed_version.settable.get(name)
    if parameter is None:
        hint = suggest(name, parsed_version.parameters)
        return f'{parsed_version} has no parameter "{name}". {hint}'
    if problem := _ambiguity(parsed_version, parameter, written):
        return f'Parameter "{name}" {problem}'
    if written == "" and parameter.required and parameter.default is None:
        return f'Parameter "{name}" is required, so it cannot be empty. Give it a value.'
    try:
        parsed_version.value(
            parameter, stored_value(parameter, written, parsed_version.conventions.engine)
        )
    except BadValueError as error:
        return f'Parameter "{name}" {error}'
    return ""
