"""What a parameter's or an input's value must satisfy besides its type.

No message quotes the value, which may be a secret.
"""

from hashlib import sha256
from textwrap import shorten
from typing import Any

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.parameters.patterns import WorkBudget, compiled, matches
from kudo_py.engine.parameters.values import BadValueError, shown, typed_value

_NUMBERS = ("integer", "number")
_MAX_DECLARATIONS = 500
_STEPS_FOR_ONE, _STEPS_FOR_ALL = 20_000, 200_000
_MAX_CACHED = 2000


def is_constrained(parameter: Parameter) -> bool:
    return _is_costly(parameter) or (parameter.minimum, parameter.maximum) != (None, None)


class Constraints:
    """Checks values against the constraints of one OperatorVersion, within one work budget."""

    def __init__(self, spec: OperatorVersionSpec) -> None:
        inputs = (each for plan in (spec.plans or {}).values() for each in plan.inputs)
        self._costly = sum(map(_is_costly, (*spec.parameters, *inputs)))
        self._problems: dict[bytes, str] = {}

    def check(self, parameter: Parameter, value: Any) -> None:
        """Raise BadValueError for a bad value, or for a bad declaration even with no value."""
        if not is_constrained(parameter):
            return
        key = sha256(canonical([parameter.to_json(), value]).encode()).digest()
        if key not in self._problems:
            if len(self._problems) >= _MAX_CACHED:
                self._problems.clear()
            self._problems[key] = self._problem(parameter, value)
        if self._problems[key]:
            raise BadValueError(self._problems[key])

    def _problem(self, parameter: Parameter, value: Any) -> str:
        if self._costly > _MAX_DECLARATIONS:
            limit = f"the limit is {_MAX_DECLARATIONS}. Remove some."
            return f"is constrained, but there are {self._costly} patterns and schemas, and {limit}"
        effort = WorkBudget(min(_STEPS_FOR_ONE, _STEPS_FOR_ALL // max(self._costly, 1)))
        try:
            _check_declaration(parameter, effort)
            if value is not None and value != "":
                _check_value(parameter, _as_checked(parameter, value), effort)
        except BadValueError as error:
            return str(error)
        return ""


def _as_checked(parameter: Parameter, value: Any) -> Any:
    """Return the value in the type that it is checked as.

    A KUDO package's numbers are text. A chart's value with no type may be anything.
    """
    if parameter.chart_value and not (parameter.value_type or parameter.pattern):
        return value
    return typed_value(Parameter(value_type=parameter.value_type), value)


def _is_costly(parameter: Parameter) -> bool:
    return bool(parameter.pattern) or parameter.json_schema is not None


def _check_declaration(parameter: Parameter, effort: WorkBudget) -> None:
    low, high, type_name = parameter.minimum, parameter.maximum, parameter.value_type or "string"
    for field, declared, types in (
        ("minimum", low, _NUMBERS),
        ("maximum", high, _NUMBERS),
        ("pattern", parameter.pattern or None, ("string",)),
    ):
        if declared is not None and type_name not in types:
            raise BadValueError(
                f"has a `{field}`, which needs the type {' or '.join(types)}, not {type_name}."
            )
    if low is not None and high is not None and low > high:
        raise BadValueError("has a `minimum` above its `maximum`. Swap them.")
    if parameter.pattern:
        compiled(parameter.pattern, effort)
    if parameter.json_schema is not None:
        from kudo_py.engine.parameters import json_schemas

        json_schemas.check_schema(parameter.json_schema, effort)


def _check_value(parameter: Parameter, value: Any, effort: WorkBudget) -> None:
    if parameter.minimum is not None and value < parameter.minimum:
        raise BadValueError(f"must be at least {parameter.minimum:.15g}.")
    if parameter.maximum is not None and value > parameter.maximum:
        raise BadValueError(f"must be at most {parameter.maximum:.15g}.")
    if parameter.pattern and not matches(parameter.pattern, value, effort):
        # Few can read a pattern, and the description may have an example.
        hint = parameter.description and f" Its description: {shorten(parameter.description, 200)}"
        raise BadValueError(f"must match the pattern {shown(parameter.pattern)}.{hint}")
    if parameter.json_schema is not None:
        from kudo_py.engine.parameters import json_schemas

        json_schemas.check_value(parameter.json_schema, value, effort)
