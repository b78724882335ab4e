"""Error messages for Jinja templates, with advice for authors used to Helm, KUDO or Ansible."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from jinja2.defaults import DEFAULT_NAMESPACE
from jinja2.environment import TemplateModule

from kudo_py.errors import listing, suggest
from kudo_py.render.jinja import equivalents

_INDENT_HAS_BRACKETS = "a filter's arguments go in brackets, as in indent(4)."
_GO_ACTION = re.compile(
    r"\{\{-?\s*(?:[.$]|/\*|(?:if|range|with|end|include|define|toYaml)\b|\w+ +[.$])"
)
_FILTER = re.compile(r"(?:\||\{\{-?)\s*(\w+)")
_GO_FIELD = re.compile(r"(?<![\w)\]])\.([A-Z]\w*)(\.\w+)?")
_NESTED_BRACES = re.compile(r"\{[{%][^{}]*\{\{")
_MAX_NAMES = 30
JINJA_VARIABLES = ("loop", "caller", "varargs", "kwargs", "self", "super")
DROP_THE_BRACES = "this is an expression already, so drop the {{ }} inside it."


def unknown_filter(name: str, known: Iterable[str]) -> str:
    return equivalents.FILTERS.get(name) or f'there is no filter "{name}". {suggest(name, known)}'


def unknown_test(name: str, known: Iterable[str]) -> str:
    return equivalents.TESTS.get(name) or f'there is no test "{name}". {suggest(name, known)}'


def undefined_name(name: str, variables: Mapping[str, Any], known: Iterable[str]) -> str:
    """Describe a name that is not defined. `known` are the names besides the `variables`."""
    members = {
        member.casefold(): f"{owner}.{member}" if member.isidentifier() else f"{owner}['{member}']"
        for owner in ("outputs", "args", "inputs", "params")
        for member in variables.get(owner) or ()
    }
    if name.casefold() not in members and (
        advice := equivalents.FUNCTIONS.get(name) or equivalents.FILTERS.get(name)
    ):
        return advice
    spellings = members | {each.casefold(): each for each in (*variables, *known)}
    nearest = get_close_matches(name.casefold()[:100], spellings, n=1)
    meant = (
        members.get(name.casefold())
        or equivalents.VARIABLES.get(name)
        or (nearest and spellings[nearest[0]])
    )
    offered = sorted({*variables, *known} - ({*JINJA_VARIABLES, *DEFAULT_NAMESPACE} - {*variables}))
    offered.sort(key=lambda each: each not in variables)
    hint = f'Did you mean "{meant}"?' if meant else f"Choose from: {listing(offered, _MAX_NAMES)}."
    return f'"{name}" is not defined. {hint}'


def missing_member(owner: Any, key: Any, spelling: str) -> str:
    """Describe a missing key or attribute.

    `spelling` is the template's name for the owner, if any.
    """
    name = str(key)[:100]
    if isinstance(owner, dict):
        hint = suggest(name, map(str, owner))
        if spelling == "params":
            return f'the package declares no parameter "{name}". {hint}'
        return f'there is no "{name}" in {spelling or "this map"}. {hint}'
    if isinstance(owner, TemplateModule):
        exported = (each for each in vars(owner) if not each.startswith("_"))
        return f'there is no "{name}" in {spelling or "this import"}. {suggest(name, exported)}'
    if owner is None:
        subject = spelling or "this value"
        return f'{subject} is none, so it has no "{name}". Test it first, or use default().'
    if isinstance(owner, list | tuple | range | str) and isinstance(key, int):
        return (
            f"index {name} is out of range: {spelling or 'this value'} has a length of "
            f"{len(owner)}, and indexes start at 0. Test its length first, or use default()."
        )
    kind = "text" if isinstance(owner, str) else f"of type {type(owner).__name__}"
    return f'{spelling or "this value"} is {kind}, and has no "{name}". Check the name and type.'


def bad_syntax(message: str, line: str) -> str:
    problem = f"not valid Jinja ({message.rstrip('.')})."
    by_name = equivalents.FILTERS | equivalents.FUNCTIONS | {"indent": _INDENT_HAS_BRACKETS}
    advice = next(filter(None, map(by_name.get, _FILTER.findall(line))), "")
    also = f" Also, {advice}" if advice else ""
    if _GO_ACTION.search(line) or ("{{" in line and _in_jinja(line)):
        example = _in_jinja(line) or "{{ .Values.x }} is {{ params.x }}"
        return (
            f"{problem} This looks like a Go template: {example} here.{also} "
            "To keep such text as it is, put it between {% raw %} and {% endraw %}."
        )
    if _NESTED_BRACES.search(line):
        return f"{problem} Between braces, {DROP_THE_BRACES}"
    if also:
        return problem + also
    return (
        f"{problem} Check that each tag, bracket and quote is closed, and put text that is not "
        "meant for Jinja between {% raw %} and {% endraw %}."
    )


def _in_jinja(line: str) -> str:
    """Return what the line's first field of Helm's or KUDO's is called here, if it has one."""
    for owner, member in _GO_FIELD.findall(line):
        if ours := equivalents.VARIABLES.get(owner + member):
            return f".{owner}{member} is {ours}"
        if (ours := equivalents.VARIABLES.get(owner)) in ("params", "pipes"):
            return f".{owner}{member} is {ours}{member}"
    return ""
