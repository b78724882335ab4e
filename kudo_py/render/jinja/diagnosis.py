"""Converts any exception from Jinja into an error that gives the template, the line and the fix."""

import re
import traceback
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.sandbox import MAX_RANGE

from kudo_py.render import limits
from kudo_py.render.errors import RenderError, UsageError
from kudo_py.render.jinja.advice import bad_syntax, undefined_name
from kudo_py.render.jinja.environment import Environment
from kudo_py.render.jinja.snippets import no_such_template

_UNDEFINED_NAME = re.compile(r"'(\w+)' is undefined")
_OMITTED_ARGUMENT = re.compile(r"parameter '(\w+)' was not provided")


class _Frame(NamedTuple):
    template: str
    line: int
    values: list[Any]
    """The values of its local variables."""


def diagnose(
    error: Exception, rendering: str, environment: Environment, variables: Mapping[str, Any]
) -> RenderError:
    if isinstance(error, RenderError):
        return error
    if isinstance(error, jinja2.TemplateSyntaxError):
        return _syntax_error(error, error.name or rendering, environment)
    frames = list(_template_frames(error))
    template, line = frames[-1][:2] if frames else (rendering, None)
    if omitted := _OMITTED_ARGUMENT.fullmatch(str(error)):
        problem = f'the macro that is called here needs the argument "{omitted[1]}"'
        for call, macro in pairwise(frames):
            if any(_is_undefined_as(each, error) for each in macro.values):
                return RenderError(*call[:2], f"{problem}, at {template}:{line}. Pass it.")
    if isinstance(error, jinja2.UndefinedError) and (name := _UNDEFINED_NAME.fullmatch(str(error))):
        return RenderError(template, line, _undefined(name[1], template, environment, variables))
    return RenderError(template, line, _problem(error, environment))


def _syntax_error(
    error: jinja2.TemplateSyntaxError, template: str, environment: Environment
) -> RenderError:
    problem = error.message or ""
    if not isinstance(error, jinja2.TemplateAssertionError):
        lines = environment.files[template].split("\n")
        problem = bad_syntax(problem, "".join(lines[error.lineno - 1 : error.lineno]))
    return RenderError(template, error.lineno, problem)


def _template_frames(error: Exception) -> Iterator[_Frame]:
    """Yield the templates and macros that were running, the outermost first."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if template := frame.f_globals.get("__jinja_template__"):
            values = list(frame.f_locals.values())
            yield _Frame(template.name, template.get_corresponding_lineno(line), values)


def _is_undefined_as(value: Any, error: Exception) -> bool:
    return isinstance(value, jinja2.Undefined) and value._undefined_hint == str(error)


def _undefined(
    name: str, template: str, environment: Environment, variables: Mapping[str, Any]
) -> str:
    tree = environment.parse(environment.files[template])
    own = {each.name for each in tree.find_all(nodes.Name) if each.ctx != "load"}
    own |= {each.name for each in tree.find_all(nodes.Macro)}
    if name in own and name not in variables["params"]:
        advice = "What is set inside a loop or a macro ends with it: keep it in a namespace()."
        return f'"{name}" is not defined. {advice}'
    return undefined_name(name, variables, [*environment.globals, *sorted(own - {name})])


def _problem(error: Exception, environment: Environment) -> str:
    match error:
        case UsageError() | jinja2.UndefinedError():
            return str(error)
        case MemoryError():
            return limits.TOO_MUCH_MEMORY
        case RecursionError() | SyntaxError():  # Python limits how deep its own blocks nest.
            return limits.TOO_DEEP
        case jinja2.TemplateNotFound():
            return no_such_template(str(error.name)[:100], environment.files)
        case OverflowError() if "MAX_RANGE" in str(error):
            return f"this range is beyond the limit of {MAX_RANGE} items. Use a shorter one."
        case UnicodeEncodeError():
            return "this text has half a surrogate pair. Write the character, or its \\U escape."
        case TypeError() if "NoneType" in str(error):
            return f"{error}. A parameter that is not set is none: test it first, or use default()."
        case TypeError():
            return f"{error}. Check the types of the values: int and string convert, ~ joins text."
        case _:
            return f"{str(error).rstrip('.') or type(error).__name__}. Check the values used here."
