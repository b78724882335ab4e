"""A value stays a value."""

import json

import pytest
from hypothesis import example, given

from tests.support.samples.awkward_values import AWKWARD, seeded, texts, values

AWKWARD += ["null", "{{ 7 }}", "\nkind: Evil\n", "\ufdd01\ufdd1", "\ufdd0", "\ufdd1", "\\1"]

POSITIONS = """
bare: {{ params.x }}
single: '{{ params.x }}'
double: "{{ params.x }}"
part: a{{ params.x }}b {{ params.x }}  # {{ params.x }}
key:
  {{ params.x }}: 1
flow: [{{ params.x }}, { {{ params.x }}: {{ params.x }} }]
literal: |
  one {{ params.x }}
    {{ params.x }}
folded: >-
  one
  {{ params.x }}
anchored: &a {{ params.x }}
aliased: *a
"""

FILES = {
    "part.yaml": "a: {{ params.x }}\nb: 1\n",
    "lib.j2": "{% macro pair(v) %}a: {{ v }}\nb: 1{% endmacro %}",
    "base.j2": "{% block body %}{{ params.x }}{% endblock %}",
    "child.j2": "{% extends 'base.j2' %}lost{% block body %}[{{ super() }}]{% endblock %}",
}
ROUTES = """
{% from "lib.j2" import pair %}
{% macro same(v) %} {{ v }} {% endmacro %}
{% macro wrapped() %}[{{ caller() }}]{% endmacro %}
{% set block %}a: {{ params.x }}{% endset %}
{% set shouted | upper %}a: {{ params.x }}{% endset %}
filtered: {{ params.x | upper }}
joined: {{ "a: " ~ params.x }}
formatted: {{ "a: %s" | format(params.x) }}
macro: {{ same(params.x) }}
nested: {{ same(same(params.x)) }}
macro_joined: {{ same(params.x) ~ params.x }}
macro_added: {{ same(1) + params.x }}
macro_replaced: {{ same(1) | replace("1", params.x) }}
macro_encoded: {{ same(params.x) | b64encode | b64decode }}
imported:
  {{ pair(params.x) | indent(2) }}
included:
  {% filter indent(2) %}{% include "part.yaml" %}{% endfilter %}
inherited: {% include "child.j2" %}
called: {% call wrapped() %}{{ params.x }}{% endcall %}
set:
  {{ block }}
set_filtered: {{ shouted }}
filter_block: {% filter lower %}A: {{ params.x }}{% endfilter %}
parsed: {{ block | from_yaml }}
recursive: {% for v in [[params.x]] recursive %}[{{ v if v is string else loop(v) }}]{% endfor %}
"""


@seeded
@given(texts)
@example("")
@example("<<")
def test_text_arrives_exactly_in_every_position(author, x):
    assert author.fields(POSITIONS, x=x) == {
        **dict.fromkeys(("bare", "single", "double", "anchored", "aliased"), x),
        "part": f"a{x}b {x}",
        "key": {x: 1},
        "flow": [x, {x: x}],
        "literal": f"one {x}\n  {x}\n",
        "folded": f"one {x}",
    }


@seeded
@given(texts)
def test_text_arrives_exactly_by_every_route(author, x):
    assert author.fields(ROUTES, FILES, x=x) == {
        "filtered": x.upper(),
        "joined": f"a: {x}",
        "formatted": f"a: {x}",
        "macro": x,
        "nested": x,
        "macro_joined": f" {x} {x}",
        "macro_added": f" 1 {x}",
        "macro_replaced": f" {x} ",
        "macro_encoded": f" {x} ",
        "imported": {"a": x, "b": 1},
        "included": {"a": x, "b": 1},
        "inherited": [x],
        "called": [x],
        "set": {"a": x},
        "set_filtered": f"a: {x}".upper(),
        "filter_block": f"A: {x}".lower(),
        "parsed": {"a": x},
        "recursive": [[x]],
    }


@seeded
@given(values)
def test_a_value_alone_keeps_its_type(author, x):
    text = "{% macro m(v) %}{{ v }}{% endmacro %}v: [{{ params.x }}, {{ m(params.x) }}]"
    assert json.dumps(author.fields(text, x=x)) == json.dumps({"v": [x, x]})


@pytest.mark.parametrize(
    ("x", "text"),
    [(3, "3"), (0.5, "0.5"), (True, "true"), (None, ""), ([1, {"é": False}], '[1,{"é":false}]')],
)
@pytest.mark.parametrize(
    "spelling",
    [
        '"{{ params.x }}"',
        "!!str {{ params.x }}",
        "|-\n  {{ params.x }}",
        "{{ params.x }}{{ '' }}",
        "{{ params.x ~ '' }}",
        "{{ params.x | string }}",
        "{{ params.x | lower }}",
        "{{ params.x | trim }}",
        "{{ [params.x] | join }}",
        "{{ '%s' % params.x }}",
        "{{ '{}'.format(params.x) }}",
    ],
)
def test_a_value_reads_the_same_in_any_text(author, spelling, x, text):
    assert author.fields(f"v: {spelling}", x=x) == {"v": text}


def test_default_replaces_an_unset_parameter_and_nothing_else(author):
    expression = "[params.unset, params.zero, params.empty, params.absent] | map('default', 5)"
    assert author.value(expression, unset=None, zero=0, empty="") == [5, 0, "", 5]


def test_a_whole_quotient_is_an_integer(author):
    assert author.fields("v: {{ 6 / 2 }}Gi") == {"v": "3Gi"}


def test_an_if_without_else_writes_nothing(author):
    assert author.fields("{{ fail('no') if false }}\nv: a{{ 'b' if false }}") == {"v": "a"}


def test_keys_that_collide_after_substitution_are_an_error(author):
    error = author.error("data:\n  a: 1\n  {{ params.x }}: 2", x="a")
    assert error.line == 3
    assert 'the key "a" is already' in error.problem


@pytest.mark.parametrize(("x", "merged"), [({"a": 2, "b": 2}, {"a": 1, "b": 2}), (None, {"a": 1})])
def test_the_author_can_merge_a_map(author, x, merged):
    assert author.fields("v:\n  <<: {{ params.x }}\n  a: 1", x=x) == {"v": merged}


def test_from_yaml_turns_text_into_structure(author):
    assert author.value("params.x | from_yaml", x="a: [on, 2]") == {"a": [True, 2]}


def test_trim_keeps_the_structure_of_a_macro(author):
    text = "{% macro m() %}\n a: 1\n b: {{ params.x }}\n{% endmacro %}v:\n {{ m() | trim }}"
    assert author.fields(text, x="") == {"v": {"a": 1, "b": ""}}


def test_indent_cannot_carry_a_parameter_into_the_structure(author):
    error = author.error("{% filter indent(params.x) %}a: 1\nb: 2{% endfilter %}", x="c: 3\n")
    assert "number of spaces" in error.problem


@pytest.mark.parametrize("text", ["v: \ufdd00\ufdd1", r'v: "\uFDD00\uFDD1"'])
def test_a_template_cannot_spell_a_placeholder(author, text):
    assert "reserved" in author.error(text).problem
