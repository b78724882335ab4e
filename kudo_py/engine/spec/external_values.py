"""Names and checks the values that are not in the spec: read from other objects, or generated."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.names import OBJECT_NAME
from kudo_py.api.parameters import Parameter
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.parsed_version import ParsedVersion

GENERATED_LENGTH = 32
RETAINED_OUTPUTS_KEY = "kudo.outputs.json"
TAGS = {dict: "!!map ", list: "!!seq ", int: "!!int ", float: "!!float "}

_NOT_IN_A_KEY = re.compile(r"[^-._a-zA-Z0-9]|^\.")
_PLACEHOLDERS = {"integer": 1, "number": 1, "boolean": False, "array": [], "map": {}}


@dataclass(frozen=True)
class ExternalValues:
    """The values that only the controller can read."""

    values: Json = field(default_factory=dict, repr=False)
    key: bytes = field(default=b"", repr=False)
    """Keeps a digest from confirming a guess at a secret value."""


def values_secret_name(instance: str) -> str:
    return f"{instance}-kudo-values"


def retained_secret_name(instance: str) -> str:
    return f"{instance}-kudo-kept"


def chart_secret_name(instance: str) -> str:
    return f"{instance}-kudo-chart"


def retained_key(parameter: str) -> str:
    """Return a parameter's key in the retained Secret: its own name, if that is allowed."""
    key = _NOT_IN_A_KEY.sub("_", parameter)[:200]
    return key if key == parameter != RETAINED_OUTPUTS_KEY else f"{key}-{digest_of(parameter)}"


def secret_names(instance: Instance, parsed_version: ParsedVersion) -> set[str]:
    """Return the parameters that are declared secret or read from a Secret."""
    declared = parsed_version.settable
    read = {each.name for each in instance.spec.parameters_from if each.secret_key_ref}
    return {name for name, each in declared.items() if each.is_secret or name in read}


def names_to_generate(instance: Instance, parsed_version: ParsedVersion) -> list[str]:
    read, given = {each.name for each in instance.spec.parameters_from}, instance.spec.parameters
    return [
        name
        for name, each in parsed_version.parameters.items()
        if each.generate and name not in read and given.get(name) in (None, "")
    ]


def supplied_names(instance: Instance, parsed_version: ParsedVersion) -> list[str]:
    """Return the parameters whose values are read from other objects or generated."""
    read = (each.name for each in instance.spec.parameters_from)
    return [*read, *names_to_generate(instance, parsed_version)]


def value_in_use(status: InstanceStatus, name: str) -> Any:
    """Return the value that a generated parameter must keep, if any. It may be sealed."""
    fixed = status.immutable_parameters.get(name)
    candidates = (
        fixed and fixed.value,
        status.generated.get(name),
        status.completed and status.completed.parameters.get(name),
    )
    usable = (each for each in candidates if each and (isinstance(each, str) or is_sealed(each)))
    return min(usable, key=is_sealed, default=None)


def from_secret(parameter: Parameter, text: str) -> Any:
    """Convert a Secret's text to the parameter's value.

    `echo 3 > file` ends in a newline, which can be meant only in a string. A chart's value often
    has no declared type, so a YAML tag may say that it is not text.
    """
    if parameter.chart_value and text.startswith(tuple(TAGS.values())):
        with suppress(kyaml.YamlError):
            return kyaml.load(text, source="")
    is_word = parameter.enum or parameter.value_type in ("integer", "number", "boolean")
    return text.strip() if is_word else text


def placeholder_value(parsed_version: ParsedVersion, name: str, status: InstanceStatus) -> Any:
    """Return a value of the right type, for checking or rendering without the real one."""
    parameter, completed = parsed_version.settable[name], status.completed
    if completed and name in completed.parameters and name not in completed.secret:
        return completed.parameters[name]
    is_blank = parameter.chart_value and parameter.default == ""  # `required` would reject that.
    has_default = parameter.default is not None and name in parsed_version.defaults
    if has_default and not (parameter.generate or is_blank):
        return parsed_version.defaults[name]
    if parameter.enum:
        return parameter.enum[0]
    return _PLACEHOLDERS.get(parameter.value_type, "x" * GENERATED_LENGTH)


def source_problems(instance: Instance) -> Iterator[str]:
    """Yield the problems of `spec.parametersFrom`."""
    sources = instance.spec.parameters_from
    for name, count in Counter(each.name for each in sources).items():
        if count > 1:
            yield f'Parameter "{name}" is in parametersFrom {count} times. Keep one.'
        if instance.spec.parameters.get(name) is not None:
            yield f'Parameter "{name}" is in both parameters and parametersFrom. Remove one.'
    for source in sources:
        secret, output = source.secret_key_ref, source.output_ref
        subject = f'In parametersFrom, "{source.name}"'
        names = [*([secret.name] if secret else ()), *([output.instance] if output else ())]
        if len(names) != 1:
            yield f"{subject} needs either secretKeyRef or outputRef. Give exactly one."
        elif not OBJECT_NAME.fullmatch(names[0]):
            yield f'{subject} refers to "{names[0]}". Give the name of an object in this namespace.'
        elif output and output.instance == instance.metadata.name:
            yield f"{subject} refers to this Instance itself. Use `outputs` in the template."
