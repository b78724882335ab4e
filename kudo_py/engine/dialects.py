"""Which language an OperatorVersion's templates are in, and the defaults that go with it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from kudo_py.api.operator_version import DriftMode, TemplateEngine


@dataclass(frozen=True)
class Conventions:
    """Packages written for KUDO keep KUDO's defaults."""

    engine: TemplateEngine
    values_are_text: bool
    """Whether a parameter that is not a list or a map stays the text that was given."""
    strategy: str
    drift: DriftMode
    prunes: bool
    runs_own_jobs: bool
    """Whether a Job or one-off Pod belongs to one run, which starts it and sees it end."""
    edit_is_upgrade: bool
    adopts: bool
    shares: bool
    """Whether an Instance may use an object that another of its operator has made."""
    writes_immutable_defaults: bool
    """Whether `kudo install` copies them into the Instance."""
    accepts_undeclared: bool
    lenient: bool
    """Whether it lets pass an unknown field, or two objects or list entries of one name."""
    children_keep_parameters: bool
    """Whether a child keeps a value that its parent's `parameterFile` no longer gives."""
    kept_kinds: frozenset[str]


CONVENTIONS: dict[TemplateEngine, Conventions] = {
    "jinja": Conventions(
        engine="jinja",
        values_are_text=False,
        strategy="serial",
        drift="repair",
        prunes=True,
        runs_own_jobs=True,
        edit_is_upgrade=True,
        adopts=False,
        shares=False,
        writes_immutable_defaults=False,
        accepts_undeclared=False,
        lenient=False,
        children_keep_parameters=False,
        kept_kinds=frozenset({"CustomResourceDefinition", "Namespace", "PersistentVolumeClaim"}),
    ),
    "go": Conventions(
        engine="go",
        values_are_text=True,
        strategy="parallel",
        drift="report",
        prunes=False,
        runs_own_jobs=False,
        edit_is_upgrade=False,
        adopts=True,
        shares=True,
        writes_immutable_defaults=True,
        accepts_undeclared=True,
        lenient=True,
        children_keep_parameters=True,
        kept_kinds=frozenset({"CustomResourceDefinition", "Namespace"}),
    ),
}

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
    """Go for what is, or could be, a KUDO package. Otherwise Jinja."""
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
    """Unlike `printf "{%s}"`, or a statement in a file that a ConfigMap carries for another
    program, it reads what only we provide."""
    if tag in ("include", "import", "from", "extends"):
        names = (quoted.strip("\"'") for quoted in _QUOTED.findall(rest))
        return any(name in templates or name.startswith("kudo/v") for name in names)
    if tag in ("if", "elif", "for", "set", "with"):
        return any(map(_ONLY_JINJA.fullmatch, _NAME.findall(_QUOTED.sub('""', rest))))
    return tag == "raw"


def is_unrepeatable(go_template: str) -> bool:
    """Whether it may give something else each time. Jinja has neither chance nor a clock."""
    code = (_QUOTED.sub('""', action) for action in _WHOLE_ACTION.findall(go_template))
    return any(_CHANCE_OR_CLOCK.search(each) for each in code)
