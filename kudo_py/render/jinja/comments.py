"""Finds comments in Jinja's usual spelling, which here would end up in the objects as text."""

import re

from jinja2 import Environment

from kudo_py.render.errors import RenderError

# Not comments: bash's ${#array[@]} and ${#}, GNU parallel's {#}, Zabbix's {#MACRO}.
_TIGHT = re.compile(r"(?<!\$)\{#[^{}\n]*#\}")
_OPENING = re.compile(r"(?<!\$)\{#+[-+]?[\s{]")
_CLOSING = re.compile(r"(?<!\{)#\}")


def reject_standard_comments(environment: Environment, template: str, source: str) -> None:
    if "#}" not in source:
        return
    text = _literal_text(environment, template, source)
    opening = _OPENING.search(text)
    closed = opening if opening and _CLOSING.search(text, opening.end()) else None
    if starts := [found.start() for found in (closed, _TIGHT.search(text)) if found]:
        raise RenderError(
            template,
            text.count("\n", 0, min(starts)) + 1,
            '"{#" does not open a comment here, because bash has ${#array[@]}. Write {%# ... #%}. '
            "If this is meant as text, put it between {% raw %} and {% endraw %}.",
        )


def _literal_text(environment: Environment, template: str, source: str) -> str:
    """Return the source with its lines in place, and "{}" for each tag, comment or raw block."""
    parts, line, raw = [], 1, False
    for starts_on, token, text in environment.lex(source, template):
        raw = token == "raw_begin" or (raw and token != "raw_end")
        part = "\n" * (starts_on - line) + (text if token == "data" and not raw else "{}")
        parts.append(part)
        line += part.count("\n")
    return "".join(parts)
