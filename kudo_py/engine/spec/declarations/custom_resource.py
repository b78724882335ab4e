"""What a `customResource` says, and the mistakes that it can have."""

import re
from collections.abc import Iterator

from kudo_py.api.crds import RESOURCES
from kudo_py.api.custom_resource import CustomResource, Scale
from kudo_py.engine.parameters.text_values import COLLECTIONS
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import LABEL_VALUE, Fault, repeats
from kudo_py.errors import suggest

OWN_FIELD = "kudo"
"""The one key of a typed object's spec that is not a parameter."""

_FIELD = "customResource"
_OUTPUT_PREFIX = "outputs."
_KIND = re.compile(r"[A-Z][A-Za-z0-9]{0,58}")  # With "List", it must fit a DNS label.
_PLURAL = re.compile(r"[a-z][a-z0-9]{0,62}")
_IN_A_PATH = re.compile(r"[A-Za-z_][-\w]*", re.ASCII)
_LABEL_KEY = re.compile(
    r"([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII
)


def custom_resource_of(parsed_version: ParsedVersion) -> CustomResource:
    """Return the version's `customResource`, with its plural filled in."""
    request = parsed_version.spec.custom_resource or CustomResource()
    return request.replace(plural=request.plural or _plural_of(request.kind.lower()))


def output_in(column: str, parsed_version: ParsedVersion) -> str | None:
    """Return the name of the output that a column shows, or None if it shows a parameter."""
    if column.startswith(_OUTPUT_PREFIX):
        return column.removeprefix(_OUTPUT_PREFIX)
    return None if column in parsed_version.parameters else column


def _plural_of(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"


def faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    request = custom_resource_of(parsed_version)
    for key, problem in _name_problems(request):
        yield Fault((_FIELD, key), f"The `{key}` of `{_FIELD}` {problem}")
    if not parsed_version.spec.operator.name:
        yield Fault(("operator", "name"), f"A `{_FIELD}` needs an operator. Set its name.")
    for index, parameter in enumerate(parsed_version.spec.parameters):
        if parameter.name in (OWN_FIELD, ""):
            message = f'With a `{_FIELD}`, no parameter can be named "{parameter.name}". Rename it.'
            yield Fault(("parameters", index, "name"), message)
    for index, name in enumerate(request.columns):
        if problem := _column_problem(parsed_version, name):
            yield Fault((_FIELD, "columns", index), f'The column "{name}" {problem}')
    for name, index in repeats(request.columns).items():
        yield Fault((_FIELD, "columns", index), f'The column "{name}" is listed twice. Remove one.')
    if request.scale:
        for key, problem in _scale_problems(parsed_version, request.scale):
            yield Fault((_FIELD, "scale", key), f"The `{key}` of `scale` {problem}")


def _name_problems(request: CustomResource) -> Iterator[tuple[str, str]]:
    if not _KIND.fullmatch(request.kind):
        rule = "Use at most 59 letters and digits, the first a capital, as in Postgres."
        yield "kind", f"cannot be {shown(request.kind)}. {rule}"
    elif request.kind.lower() in (each.KIND.lower() for each in RESOURCES):
        yield "kind", f'cannot be "{request.kind}", which is a kind of kudo.dev. Choose another.'
    elif not _PLURAL.fullmatch(request.plural):
        rule = "Use at most 63 lower-case letters and digits, the first a letter."
        yield "plural", f"cannot be {shown(request.plural)}. {rule}"


def _column_problem(parsed_version: ParsedVersion, column: str) -> str:
    if (output := output_in(column, parsed_version)) is None:
        return _why_not_shown(parsed_version, column)
    names = [each.name for each in parsed_version.spec.outputs]
    for task in parsed_version.spec.tasks:
        names += parsed_version.kind_of(task).output_names(task)
    if output in filter(outputs.is_name, names):
        return ""
    if output != column:
        return f"names no output. {suggest(output, names)}"
    return f"names no parameter or output. {suggest(column, [*parsed_version.parameters, *names])}"


def _why_not_shown(parsed_version: ParsedVersion, name: str) -> str:
    parameter = parsed_version.parameters.get(name)
    if parameter is None:
        return f"names no parameter. {suggest(name, parsed_version.parameters)}"
    if parameter.is_secret:
        return "names a secret parameter, which must not be shown. Remove it."
    if parameter.value_type in COLLECTIONS:
        return f"names a parameter of the type {parameter.value_type}. Choose a single value."
    if not _IN_A_PATH.fullmatch(name):
        return 'needs a parameter whose name has only letters, digits, "-" and "_". Rename it.'
    return ""


def _scale_problems(parsed_version: ParsedVersion, scale: Scale) -> Iterator[tuple[str, str]]:
    if problem := _why_not_shown(parsed_version, scale.parameter):
        yield "parameter", problem
    elif (parameter := parsed_version.parameters[scale.parameter]).value_type != "integer":
        yield "parameter", f'names "{parameter.name}", which is no integer. Add `type: integer`.'
    elif parameter.immutable:
        yield "parameter", f'names "{parameter.name}", which is immutable. Choose another.'
    for key, value in scale.selector.items():
        if not (_LABEL_KEY.fullmatch(key) and LABEL_VALUE.fullmatch(value)):
            yield "selector", f"has {shown(key)}: {shown(value)}, which cannot be a label."
