"""Which parts of the imported files a template reaches."""

import pytest

from kudo_py.engine.spec.declarations.imports import Imports

FILES = {
    "_a.j2": """\
{%# {% if %} is no tag here. #%}
{% set size = params.size %}
{%- set primary = outputs.primary -%}
{% set ns = namespace(best=0) %}
{% for each in inputs.list %}{% set ns.best = each %}{% endfor %}
{% set best = ns.best %}
{% set banner %}{% raw %}{% endset %}{% endraw %}{{ run_id }}{% endset %}
{% macro big() %}
  {% if size > 1 %}true{% endif %}
{% endmacro %}
{% macro shrinks() %}{% set size = 1 %}{{ b.before() }}{% endmacro %}
{% macro part() %}{% include "part.yaml" %}{% endmacro %}
""",
    "_b.j2": "{% macro before() %}{{ previous.size }}{{ a.shrinks() }}{% endmacro %}",
    "part.yaml": "{{ step }}",
}
IMPORTS = Imports({"a": "_a.j2", "b": "_b.j2", "kudo": "kudo/v1"}, FILES)
VARIABLES = {"params", "outputs", "inputs", "run_id", "previous", "step"}


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("a.size", {"params"}),
        ("a.primary", {"outputs"}),
        ("a.best", {"inputs"}),
        ("a.banner", {"run_id"}),
        ("not a.big()", {"params"}),
        ("b.before()", {"previous", "params"}),
        ("a.part()", {"step"}),
        ("a['size']", VARIABLES),
        ("{% set own = a %}", VARIABLES),
        ("f(1, a, 2)", VARIABLES),
        ("fail('It is a shame, and a pity')", set()),
        ("item.a.primary", set()),
        ("kudo.job()", set()),
    ],
)
def test_only_the_definitions_in_use_count(text, read):
    assert {name for name in VARIABLES if name in IMPORTS.expanded(text)} == read


def test_a_definition_knows_its_lines():
    assert [each.lines for each in IMPORTS.reached_from("a.big()")] == [range(8, 11), range(2, 3)]
