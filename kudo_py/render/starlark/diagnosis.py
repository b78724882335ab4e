"""Converts the interpreter's reports into errors that give the template, the line and the fix."""

import re
from collections.abc import Mapping
from typing import NoReturn

from kudo_py.render import limits
from kudo_py.render.errors import RenderError, UsageError
from kudo_py.render.jinja.advice import missing_member
from kudo_py.render.model import Context
from kudo_py.render.starlark.source import StarlarkFile

# A traceback, the message, and an excerpt. Only the message may hold values, and so any text.
_REPORT = re.compile(
    r"(?P<calls>(?:(?!error: )[^\n]*\n)*+)error: (?P<message>.*?)"
    r"(?:\n +--> (?P<file>[^\n]*):(?P<line>\d+):\d+(?:\n *\d* \|[^\n]*|\n\.\.\.[^\n]*)*)?\n*",
    re.DOTALL,
)
_CALL = re.compile(r"^  \* (.*):(\d+), in ", re.MULTILINE)
_TAB = re.compile(r"^ *\t", re.MULTILINE)
_CONTEXT = "|".join(Context("", "", {}, None, "", "", "", "", "", "", 0).variables)
_WRITE_MAIN = 'Write "def main(ctx):", and return a list of objects.'

# The first that matches the whole message replaces it.
_ADVICE = {
    r"(?:fail|UsageError): (.*)": r"\1",
    r"MemoryError.*": limits.TOO_MUCH_MEMORY,
    r"RecursionError.*|Starlark call stack overflow": (
        "this nests too deeply. Look for a function that calls itself without end."
    ),
    r"Parse error: cannot use reserved keyword `while`": (
        "Starlark has no while. Loop over a range(), and leave it with break."
    ),
    r"Parse error: cannot use reserved keyword `(?:import|from)`": (
        'Starlark has no import. For another file of the package, write load("lib.star", "name").'
    ),
    r"Parse error: cannot use reserved keyword `is`": 'Starlark has no "is". Write == None.',
    r"Parse error: cannot use reserved keyword `(\w+)`": r'Starlark has no "\1".',
    r"Parse error: tabs are not allowed": "this line is indented with a tab. Use spaces.",
    r"Parse error: (.*?)(?: here, expected one of .*)?": r"not valid Starlark (\1).",
    r".* must enable f-strings.*": 'Starlark has no f-strings. Write "%s-db" % ctx.name.',
    r"`(\w+)` cannot be used outside `def`.*": r'"\1" must be inside a function.',
    r"Variable `print` not found.*": "there is no print. To see a value, call fail(value).",
    r"Variable `(true|false|null)` not found.*": r'"\1" is not defined. Write True, False or None.',
    rf"Variable `({_CONTEXT})` not found.*": r'"\1" is not defined. Did you mean "ctx.\1"?',
    r"Variable `(\w+)` not found, did you mean `([^_]\w*)`\?": (
        r'"\1" is not defined. Did you mean "\2"?'
    ),
    r"Variable `(\w+)` not found.*": r'"\1" is not defined. Define it, or load it.',
    r"Immutable": "this value is frozen, as all are that a file sets at its top. Change a copy.",
    r"Operation `\.(\w+)=` not supported on type `dict`": (
        r'a dot only reads a key. To set one, write ["\1"] = in its place.'
    ),
    r".*`serde::serialize` not supported on type `(\w+)`": (
        r"this was given a \1. Give text, a number, a boolean, a list or a dict."
    ),
    r"(Operation .* types? .*`NoneType`.*)": r"\1. A parameter that is not set is None: test it.",
    r"(Operation `\+` .*`string`.*)": r"\1. str() and int() convert.",
    r"(?:[A-Z]\w+Error: )?(.*[?.])": r"\1",
    r"(?:[A-Z]\w+Error: )?(.*)": r"\1.",
}
# These arise where the template is called, and not in it.
_ADVICE_ON_MAIN = {
    r"Module has no symbol `main`.*|Module symbol `main` is not exported": (
        f"it defines no main. {_WRITE_MAIN}"
    ),
    r"Operation `call\(\)` .*": f"main is not a function. {_WRITE_MAIN}",
    r"(?:Found \d+ extra|Missing) .*": f"main must take one argument. {_WRITE_MAIN}",
}


def diagnose(
    report: str, rendering: str, source: StarlarkFile | None, files: Mapping[str, str]
) -> RenderError:
    """Convert a report. `source` is that of the file `rendering`, unless it could not be parsed."""
    parts = _REPORT.fullmatch(report)
    message = parts["message"] if parts else report
    places = [*_CALL.findall(parts["calls"]), (parts["file"], parts["line"])] if parts else []
    if own := [(file, int(line)) for file, line in places if file in files]:
        file, line = own[-1]
        if source is None and "tabs" in message and (tab := _TAB.search(files[file])):
            line = files[file].count("\n", 0, tab.start()) + 1  # The report is a line early.
        return RenderError(file, line, _reword(message, _ADVICE) or message)
    if problem := _reword(message, _ADVICE_ON_MAIN):
        return RenderError(
            rendering, source.main.lineno if source and source.main else None, problem
        )
    line_of_result = source.result_line if source else None
    return RenderError(rendering, line_of_result, _reword(message, _ADVICE) or message)


def _reword(message: str, advice: Mapping[str, str]) -> str | None:
    for pattern, replacement in advice.items():
        if found := re.fullmatch(pattern, message, re.DOTALL):
            return found.expand(replacement)
    return None


def describe_panic(message: str) -> str:
    if re.search("memory|overflow|must not exceed|too (large|long)", message):
        return limits.TOO_MUCH_MEMORY
    return "the Starlark interpreter failed on this file. Please report it as a bug."


def missing(spelling: str, kind: str, keys: list[str], key: str) -> NoReturn:
    """Raise the error for a value of type `kind` that has no `key`. The prelude calls this."""
    subject = spelling or "this value"
    if kind in ("dict", "struct"):
        raise UsageError(missing_key(spelling, keys, key))
    if kind == "NoneType":
        raise UsageError(f'{subject} is None, so it has no "{key}". Test it first.')
    raise UsageError(f'{subject} is of type {kind}, and has no "{key}". Check the name and type.')


def missing_key(spelling: str, keys: list[str], key: str) -> str:
    owner = "params" if spelling == "ctx.params" else spelling
    return missing_member(dict.fromkeys(keys), key, owner)
