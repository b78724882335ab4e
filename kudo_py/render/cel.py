"""CEL expressions on an object. The library is large, so it is imported when one is first met."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from kudo_py.render.errors import RenderError
from kudo_py.render.manifests import Document
from kudo_py.render.model import Context
from kudo_py.render.uses import ANY, MAPS, Use

_RULE_VARIABLES = ("self",)
_TASK_VARIABLES = ("self", "params", "inputs", "outputs", "item", "args")
_COMPILE_ERROR = re.compile(r"<input>:(\d+):(\d+): (.*?)(?: \(in container ''\))?$", re.MULTILINE)
_MISSING_KEY = re.compile(r'Key not found in map : "(.*)"')
_NO_OVERLOAD = re.compile(r"No matching overloads found : (.*)")
# Strings and comments are matched only to pass over them.
_MEMBER = re.compile(
    r"""(?<![\w.])(params|inputs|outputs|args)\b(?:\.\??(\w+)\b(?!\()|\[\??["']([^"'\\]+)["']\])?"""
    r"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*"""
)
_NOT_JSON = (
    "the result is not JSON. Put a time, a duration or bytes in `string(…)`, and end an optional "
    "with `.orValue(…)`."
)
_TOO_MANY_ITERATIONS = "its loops pass CEL's limit of 10,000 turns. Nest fewer of them."


class Conditions:
    """The dialect for the spec's CEL fields."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files
        self._programs: dict[str, Any] = {}

    def check(self, name: str) -> None:
        if name not in self._programs:
            self._programs[name] = _compile(name, self._files[name])

    def render(self, name: str, context: Context) -> Iterator[Document]:
        raise RenderError(name, None, "this is a condition, and makes no objects.")

    def uses(self, name: str, context: Context) -> list[Use]:
        self.check(name)
        members = _MEMBER.findall(self._files[name])
        return [Use(MAPS[owner], field or key or ANY, 1) for owner, field, key in members if owner]

    def evaluate_condition(self, name: str, variables: dict[str, Any]) -> bool | str:
        """Return whether the condition is true, or else why it cannot be evaluated yet."""
        result = self._evaluate(name, variables)
        if str(result.type()) == "ERROR":
            return _reason(result.value(), self._files[name])
        if str(result.type()) != "BOOL":
            raise _not_a_boolean(name, result.type())
        return bool(result.value())

    def evaluate_value(self, name: str, variables: dict[str, Any]) -> tuple[Any, str]:
        """Return the result as JSON, or else None and the field or item that the object lacks."""
        result = self._evaluate(name, variables)
        try:
            if str(result.type()) != "ERROR":
                return _as_json(result.plain_value()), ""
            error = result.value()
        except (RuntimeError, SystemError, ValueError):  # The first two are for an optional.
            raise RenderError(name, None, _NOT_JSON) from None
        reason = _reason(error, self._files[name])
        if not (_MISSING_KEY.search(error) or "Index error" in error):
            raise RenderError(name, None, f"{reason}.")
        return None, reason

    def _evaluate(self, name: str, variables: dict[str, Any]) -> Any:
        self.check(name)
        try:
            return self._programs[name].eval(data=variables)
        except RuntimeError as error:
            problem = (
                _TOO_MANY_ITERATIONS if "budget" in str(error) else "CEL could not evaluate this."
            )
            raise RenderError(name, None, problem) from None


def _as_json(value: Any) -> Any:
    """Return a result with its maps in order, which CEL leaves open. Raise unless it is JSON."""
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _as_json(value[key]) for key in sorted(value)}
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError


@cache
def _environment(variables: tuple[str, ...]) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_optional, ext_strings

    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[ext_optional.ExtOptional(), ext_strings.ExtStrings()],
    )


def _compile(name: str, source: str) -> Any:
    variables = _TASK_VARIABLES if name.startswith("(tasks[") else _RULE_VARIABLES
    try:
        program = _environment(variables).compile(source)
    except RuntimeError as error:
        found = _COMPILE_ERROR.search(str(error))
        cause = f"{found[3]}, at line {found[1]}, column {found[2]}" if found else str(error)
        advice = f"It is not Jinja, and its variables are: {', '.join(variables)}."
        raise RenderError(name, None, f"this is not valid CEL: {cause}. {advice}") from None
    if not name.endswith(".value)") and str(program.return_type()) not in ("BOOL", "DYN"):
        raise _not_a_boolean(name, program.return_type())
    return program


def _not_a_boolean(name: str, found: object) -> RenderError:
    problem = f"the result is of type {str(found).lower()}, and must be true or false."
    return RenderError(name, None, f"{problem} Compare it with something, as in `… == 'Ready'`.")


def _reason(error: str, source: str) -> str:
    """Reword CEL's error, which may quote the object, to quote only the expression and types."""
    if key := _MISSING_KEY.search(error):
        return f'there is no field "{key[1]}" yet' if key[1] in source else "a key is not there yet"
    if overload := _NO_OVERLOAD.search(error):
        return f"the types do not fit in {overload[1]}"
    if "Index error" in error:
        return "a list is too short as yet"
    return "a value does not have the form that the expression needs"
