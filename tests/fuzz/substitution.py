"""A value stays exactly that value, and adds no key and no document, wherever it is put."""

import json
import re

from kudo_py import kyaml
from kudo_py.render import Context, RenderError
from kudo_py.render.dialects import CompiledTemplates
from tests.fuzz import mutations
from tests.fuzz.samples import found

_FILES = {"part.j2": "{{ v }}"}
_MACROS = "{% macro same(v) %}{{ v }}{% endmacro %}{% macro called() %}{{ caller() }}{% endmacro %}"
# Each writes its @ unchanged.
_EXPRESSIONS = ["same(@)", "[@][0]", "{'k': @}.k", "(@ if true else 0)", "([@] | first)"]
_TEXT_EXPRESSIONS = ["(@ ~ '')", "(@ | string)", "(@ | b64encode | b64decode)", "('%s' % @)"]
_TEXT_EXPRESSIONS += ["([@] | join)", "(@ | to_json | from_json)", "(@ | to_yaml | from_yaml)"]
_STATEMENTS = [
    "{% set kept %}@{% endset %}{{ kept }}",
    "{% call called() %}@{% endcall %}",
    "{% for _ in [1] %}@{% endfor %}",
    "{% if true %}@{% endif %}",
]
_WORD = "zqxj"
_DOCUMENTS = found("operators/*/tests/*/*.yaml", "examples/flavours/*/*.yaml")


def positions(random, scratch):
    """A template is made up together with the data that it must give."""
    author = _Author(random)
    written = [author.block("", 2) for _ in range(random.randint(1, 2))]
    template = "---\n".join(text for text, _ in written)
    (scratch / "case.json").write_text(json.dumps([template, author.params]))
    _assert_same(_rendered(template, author.params), [data for _, data in written])
    return "exact"


def holes(random, scratch):
    """At any place in any text, a value does what a harmless word does there."""
    text = random.choice(_DOCUMENTS).read_text()
    for _ in range(random.randint(0, 2)):
        text = mutations.mutated_text(random, text)[:3000]
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(text))
        text = f"{text[:at]}{_WORD}{text[at + random.choice([0, 3]) :]}"
    text = re.sub(rf"\{{(?=[{{%]|{_WORD})|\r", " ", text).removeprefix("\ufeff")
    template, x = text.replace(_WORD, "{{ params.x }}"), mutations.text(random)
    (scratch / "case.json").write_text(json.dumps([template, {"x": x}]))
    try:
        harmless = _rendered(template, {"x": _WORD})
    except RenderError as error:
        assert error.template == "t.yaml" and error.line
        return "refused"
    _assert_same(harmless, kyaml.load_all(text, source="the text"))
    try:
        _assert_same(_rendered(template, {"x": x}), _replaced(harmless, x))
    except RenderError as error:
        assert "is already in this map" in error.problem
        return "refused"
    return "exact"


def _rendered(template, params):
    library = CompiledTemplates(
        "jinja", {"t.yaml": _MACROS + '{{ "" if false }}' + template, **_FILES}
    )
    context = Context("db", "prod", params, None, "web", "1.0.0", "", "deploy", "main", "one", 1)
    return [each.data for each in library.dialect_of("t.yaml").render("t.yaml", context)]


def _assert_same(actual, expected):
    """As JSON, since Python takes True for 1."""
    actual, expected = json.dumps(actual), json.dumps(expected)
    assert actual == expected, f"{actual[:500]} is not {expected[:500]}"


def _replaced(data, x):
    if isinstance(data, dict):
        return {_replaced(key, x): _replaced(each, x) for key, each in data.items()}
    if isinstance(data, list):
        return [_replaced(each, x) for each in data]
    return data.replace(_WORD, x) if isinstance(data, str) else data


def _as_json_has_it(data):
    """Kubernetes does not tell 2.0 from 2, and has no integer of more than 64 bits."""
    return json.loads(
        json.dumps(data),
        parse_float=kyaml.resolve,
        parse_int=lambda text: max(-(2**63), min(int(text), 2**63)),
    )


class _Author:
    """Each method returns a piece of a template, and what that must come to."""

    def __init__(self, random):
        self._random = random
        self.params = {}

    def block(self, margin, depth):
        """A map of a few entries."""
        lines, data = [], {}
        for number in range(self._random.randint(1, 3)):
            key, name = self._text() if self._random.random() < 0.3 else (f"k{number}",) * 2
            if name not in data:
                text, data[name] = self._entry(f"{margin}  ", depth)
                lines.append(f"{margin}{key}:{text}")
        return "".join(lines), data

    def _entry(self, margin, depth):
        match self._random.randrange(6 if depth else 4):
            case 0:
                (one, first), (two, second) = self._text(), self._text()
                style, data = self._random.choice(
                    [("|", f"{first}\n{second}\n"), (">-", f"{first} {second}")]
                )
                return f" {style}\n{margin}{one}\n{margin}{two}\n", data
            case 4:
                text, data = self.block(margin, depth - 1)
                return f"\n{text}", data
            case 5:
                text, data = self._entry(f"{margin}  ", depth - 1)
                return f"\n{margin}-{text}", [data]
        text, data = self._flow(2)
        comment = f" # {self._text()[0]}" if self._random.random() < 0.2 else ""
        return f" {text}{comment}\n", data

    def _flow(self, depth):
        match self._random.randrange(6 if depth else 4):
            case 0 | 1:
                return self._hole(_as_json_has_it(mutations.value(self._random)), _EXPRESSIONS)
            case 4:
                (one, first), (two, second) = self._flow(depth - 1), self._flow(depth - 1)
                return f"[{one}, {two}]", [first, second]
            case 5:
                (key, name), (text, data) = self._text(), self._flow(depth - 1)
                return f"{{ {key}: {text} }}", {name: data}
        (one, first), (two, second) = self._text(), self._text()
        quote, between = self._random.choice(["", "'", '"']), self._random.choice(["", " ", "-a"])
        return f"{quote}{one}{between}{two}{quote}", f"{first}{between}{second}"

    def _text(self):
        return self._hole(mutations.text(self._random), _EXPRESSIONS + _TEXT_EXPRESSIONS)

    def _hole(self, data, expressions):
        random, name = self._random, f"p{len(self.params)}"
        self.params[name] = data
        hole = f"params.{name}"
        for _ in range(random.randint(0, 2)):
            hole = random.choice(expressions).replace("@", hole)
        hole = random.choice(["{{ @ }}", "{% set v = @ %}{% include 'part.j2' %}"]).replace(
            "@", hole
        )
        if random.random() < 0.3:
            hole = random.choice(_STATEMENTS).replace("@", hole)
        return hole + '{{ "" if false }}', data  # Jinja drops a newline that follows a statement.
