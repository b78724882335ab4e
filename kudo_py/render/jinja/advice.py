"""What to tell an author who brings habits from Helm, KUDO or Ansible."""

import re
from collections.abc import Iterable

from kudo_py.errors import suggest

INDENT_NOT_NEEDED = (
    "indent is not needed: a value arrives whole, on however many lines, and a list or a map "
    'needs no to_yaml. Write "key: {{ value }}". Only the output of a macro or a block is indented.'
)
_QUOTE_NOT_NEEDED = (
    'quoting is not needed: a string stays a string. To make text of a number, write "{{ value }}".'
)
_BY_FILTER = {
    "quote": _QUOTE_NOT_NEEDED,
    "squote": _QUOTE_NOT_NEEDED,
    "nindent": "nindent is not needed: a value arrives whole, and a list or a map needs no "
    'to_yaml. Write "key: {{ value }}". For the output of a macro, use indent().',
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


def bad_syntax(message: str, line: str) -> str:
    problem = f"not valid Jinja ({message.rstrip('.')})."
    if _GO_ACTION.search(line):
        return (
            f"{problem} This looks like a Go template: {{{{ .Params.X }}}} is {{{{ params.X }}}} "
            "here. To keep such text as it is, put it between {% raw %} and {% endraw %}."
        )
    for name in _FILTER.findall(line):
        if advice := (_BY_FILTER | {"indent": INDENT_NOT_NEEDED}).get(name):
            return f"{problem} Also, {advice}"
    return (
        f"{problem} Check that each tag, bracket and quote is closed, and put text that is not "
        "meant for Jinja between {% raw %} and {% endraw %}."
    )
