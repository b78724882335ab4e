import asyncio

import pytest

from kudo_py.render import Renderer, RenderError, TemplateSet
from kudo_py.render.cel import Conditions

NAME = "(tasks[0].spec.condition)"
VARIABLES = {"self": {"word": "hunter2", "map": {}, "list": list(range(900))}, "item": 1}


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("self.list[item] == 1 && self.word.upperAscii() == 'HUNTER2'", True),
        ("self.?spec.?paused.orValue(false)", False),
        ("self.status.ready", 'there is no field "status" yet'),
        ("self.map[self.word]", "a key is not there yet"),
        ("self.word > 1", "the types do not fit in _>_(string, int64)"),
    ],
)
def test_answers_never_quote_the_object(source, answer):
    assert Conditions({NAME: source}).evaluate_condition(NAME, VARIABLES) == answer


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("self.", "column 6"),
        ("slef.a", "undeclared"),
        ("1 + 1", "type int"),
        ("self.word", "string"),
    ],
)
def test_faults(source, cause):
    with pytest.raises(RenderError, match=cause):
        Conditions({NAME: source}).evaluate_condition(NAME, VARIABLES)


def test_an_endless_expression_is_stopped():
    source = "self.list.all(a, self.list.all(b, self.list.all(c, self.list.all(d, d >= 0))))"

    async def evaluate_condition():
        async with Renderer(cpu_seconds=0.5) as renderer:
            await renderer.evaluate_condition(
                TemplateSet("key", "jinja", {NAME: source}, cel=[NAME]), NAME, VARIABLES
            )

    with pytest.raises(RenderError, match="limit"):
        asyncio.run(evaluate_condition())


def value_of(source):
    name = "(tasks[0].spec.value)"
    return Conditions({name: source}).evaluate_value(name, {"self": {"b": [1], "a": None}})


def test_a_value_is_json_or_says_what_is_missing():
    assert value_of("[self, 1.5]")[0] == [{"a": None, "b": [1]}, 1.5]
    assert value_of("self.c") == (None, 'there is no field "c" yet')
    assert value_of("self.b[1]") == (None, "a list is too short as yet")


@pytest.mark.parametrize("source", ["b'a'", "{1: 2}", "1.0 / 0.0", "[self.?c]", "duration('1m')"])
def test_a_value_that_json_cannot_hold_is_refused(source):
    with pytest.raises(RenderError, match="not JSON"):
        value_of(source)
