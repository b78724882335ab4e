"""Detects templates' language, and whether they render alike each time, without parsing them."""

import re
from collections.abc import Mapping

from kudo_py.api.operator_version import TemplateEngine

# These run on untrusted text, so each is bounded or cannot backtrack.
_RAW = re.compile(r"\{%[-+]? *(?:end)?raw *[-+]?%\}")
_ACTION = re.compile(r"\{\{-?((?:[^}]|\}(?!\})){0,200})")
_QUOTED = re.compile(r""""[^"]*"?|'[^']*'?|`[^`]*`?""")
_ONLY_JINJA = re.compile(
    r"\s*(name|namespace|params|previous|inputs|outputs|pipes|item|operator|plan|phase|step|run)\b"
)
_STATEMENT = re.compile(r"\{%[-+]?\s{0,80}([a-z]{2,10})\b([^%]{0,400})")
_NAME = re.compile(r"(?<![\w.])[a-z]\w*")
_ONLY_GO = re.compile(r"^\s*(/\*|(if|range|with|define|template)\s+[^\s(])|\$|(^|[\s(])\.[A-Za-z]")
_WHOLE_ACTION = re.compile(r"\{\{((?:[^{}]|\{(?!\{)|\}(?!\}))*+)")
_CHANCE_OR_CLOCK = re.compile(
    r"(?<![\w.$])(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|shuffle|encryptAES|htpasswd|now|ago)\b"
)


def detect_engine(templates: Mapping[str, str]) -> TemplateEngine:
    """Return "go" for what is, or could be, a KUDO package, and otherwise "jinja"."""
    texts = [text for name, text in templates.items() if not name.endswith((".j2", ".star"))]
    actions = [
        _QUOTED.sub('""', action)
        for text in texts
        for outside_raw in _RAW.split(text)[::2]
        for action in _ACTION.findall(outside_raw)
    ]
    if any(_ONLY_JINJA.match(action) for action in actions):
        return "jinja"
    if any(_ONLY_GO.search(action) for action in actions):
        return "go"
    statements = (found for text in texts for found in _STATEMENT.findall(text))
    has_statement = any(_is_for_us(tag, rest, templates) for tag, rest in statements)
    return "jinja" if actions or has_statement or len(texts) < len(templates) else "go"


def _is_for_us(tag: str, rest: str, templates: Mapping[str, str]) -> bool:
    """Return whether a statement is Jinja that reads what only kudo-py provides.

    That rules out `printf "{%s}"`, and a statement in a file that a ConfigMap carries for another
    program.
    """
    if tag in ("include", "import", "from", "extends"):
        names = (quoted.strip("\"'") for quoted in _QUOTED.findall(rest))
        return any(name in templates or name.startswith("kudo/v") for name in names)
    if tag in ("if", "elif", "for", "set", "with"):
        return any(map(_ONLY_JINJA.fullmatch, _NAME.findall(_QUOTED.sub('""', rest))))
    return tag == "raw"


def is_unrepeatable(go_template: str) -> bool:
    """Return whether it uses random values or the clock. Jinja templates have neither."""
    code = (_QUOTED.sub('""', action) for action in _WHOLE_ACTION.findall(go_template))
    return any(_CHANCE_OR_CLOCK.search(each) for each in code)
