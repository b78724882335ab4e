"""Error messages for Jinja templates, with advice for authors used to Helm, KUDO or Ansible."""

import re
from collections.abc import Iterable
from typing import Any

from jinja2.environment import TemplateModule

from kudo_py.errors import suggest

_INDENT_HAS_BRACKETS = "a filter's arguments go in brackets, as in indent(4)."
_QUOTE_NOT_NEEDED = (
    'quoting is not needed: a string stays a string. To make text of a number, write "{{ value }}".'
)
_BY_FILTER = {
    "quote": _QUOTE_NOT_NEEDED,
    "squote": _QUOTE_NOT_NEEDED,
    "nindent": "nindent is not needed: a value arrives whole, and a list or a map needs no "
    'to_yaml. Write "key: {{ value }}". In a block scalar, or for a macro, use indent().',
    "toYaml": 'toYaml is not needed: write "key: {{ value }}". For YAML as text, use to_yaml.',
    "safe": "safe is not needed: nothing is escaped. To read text as YAML, use from_yaml.",
    "random": "there is no random: a template must give the same objects every time.",
    "required": 'there is no required: declare the parameter as required, or call fail("why").',
    "trunc": "there is no trunc. For a name use short_name; for other text, value[:63].",
    "bool": 'there is no bool: declare the parameter with "type: boolean".',
}
_GO_ACTION = re.compile(r"\{\{-?\s*(?:[.$]|/\*|(?:if|range|with|end|include|define|toYaml)\b)")
_FILTER = re.compile(r"\|\s*(\w+)")


def unknown_filter(name: str, known: Iterable[str]) -> str:
    return _BY_FILTER.get(name) or f'there is no filter "{name}". {suggest(name, known)}'


def unknown_test(name: str, known: Iterable[str]) -> str:
    return f'there is no test "{name}". {suggest(name, known)}'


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
    if _GO_ACTION.search(line):
        return (
            f"{problem} This looks like a Go template: {{{{ .Params.X }}}} is {{{{ params.X }}}} "
            "here. To keep such text as it is, put it between {% raw %} and {% endraw %}."
        )
    for name in _FILTER.findall(line):
        if advice := (_BY_FILTER | {"indent": _INDENT_HAS_BRACKETS}).get(name):
            return f"{problem} Also, {advice}"
    return (
        f"{problem} Check that each tag, bracket and quote is closed, and put text that is not "
        "meant for Jinja between {% raw %} and {% endraw %}."
    )
