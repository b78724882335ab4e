"""A package's `imports`, as a render worker runs them."""

import json
from dataclasses import replace

import pytest

from kudo_py.engine.spec.declarations import imports
from kudo_py.render import RenderError, TemplateSet
from kudo_py.render.jinja.environment import Environment
from kudo_py.render.jinja.snippets import VERSIONS
from tests.support.samples.render_context import CONTEXT

CLUSTER = """\
{% set quorum = params.members // 2 + 1 %}
{% macro pod(index) %}
  {{ name }}-{{ index }}
{% endmacro %}
{% macro spare() %}
  {{ params.members - quorum }}
{% endmacro %}
{% macro is_big() %}{% if spare() > 1 %} true {% else %} false {% endif %}{% endmacro %}
{% macro pods() %}{% filter from_yaml %}
{% for index in range(params.members) %}
- {{ pod(index) }}
{% endfor %}
{% endfilter %}{% endmacro %}
{% macro password() %} {{ params.password }} {% endmacro %}
{% macro port() %}5432{% endmacro %}
{% macro tag() %}1.10{% endmacro %}
{% macro labels() -%}
app: {{ name }}
note: {{ params.password }}
{%- endmacro %}
{% macro host(index) %}{{ net.host(pod(index)) }}{% endmacro %}
"""
NET = """\
{% macro host(pod) %}{{ pod }}.{{ namespace }}{% endmacro %}
{% macro first() %}{{ cluster.host(0) }}{% endmacro %}
"""
PASSWORD = " a: 'b' #1\n"


@pytest.fixture
def evaluate(author):
    def run(text, *, as_document=False, **more):
        sources = {"cluster": CLUSTER, "net": NET} | more
        files = {f"_{name}.j2": each for name, each in sources.items()} | {"t": text}
        names = {name: f"_{name}.j2" for name in sources} | {"kudo": "kudo/v1"}
        templates = TemplateSet(json.dumps(files), "jinja", files, imports=names)
        context = replace(CONTEXT, params={"members": 3, "password": PASSWORD})
        if as_document:
            return author.run(author.renderer.document(templates, "t", context))
        return author.run(author.renderer.evaluate(templates, ["t"], context))[0]

    return run


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("cluster.quorum", 2),
        ("cluster['quorum']", 2),
        ("cluster.spare() + 1", 2),
        ("not cluster.is_big()", True),
        ("cluster.pod(1) == 'db-1'", True),
        ("cluster.pods()", ["db-0", "db-1", "db-2"]),
        ("cluster.password()", PASSWORD),
        ("cluster.port() + 1", 5433),
        ("cluster.tag()", "1.10"),
        ("net.first()", "db-0.prod"),
        ("cluster.absent is defined", False),
        ("kudo.pod_security().runAsNonRoot", True),
    ],
)
def test_an_expression_computes_with_what_an_import_gives(evaluate, expression, value):
    result = evaluate(f"{{{{ {expression} }}}}")
    assert (result, type(result)) == (value, type(value))


def test_several_lines_are_yaml_whose_values_stay_values(evaluate):
    document = evaluate("labels:\n  {{ cluster.labels() | indent(2) }}", as_document=True)
    assert document == {"labels": {"app": "db", "note": PASSWORD}}


def test_a_templates_own_variables_do_not_reach_an_import(evaluate):
    assert evaluate("{% set name = 'mine' %}{{ cluster.pod(0) }}") == "db-0"


def test_an_included_file_sees_the_imports(evaluate):
    assert evaluate("{% include '_part.j2' %}", part="{{ cluster.quorum }}") == 2


@pytest.mark.parametrize("broken", ["{% if %}", "\n{{ fail('no') }}"])
def test_an_import_runs_only_when_it_is_read(evaluate, broken):
    assert evaluate("{{ bad.x if false else cluster.quorum }}", bad=broken) == 2
    with pytest.raises(RenderError) as caught:
        evaluate("{{ bad.x }}", bad=broken)
    assert (caught.value.template, caught.value.line) == ("_bad.j2", broken.count("\n") + 1)


def test_a_cycle_is_named(evaluate):
    with pytest.raises(RenderError, match=r"_b.j2, line 1: .* \(a -> b -> a\)"):
        evaluate("{{ a.x }}", a="{% set x = b.y %}", b="{% set y = a.x %}")


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("cluster.qourum", 'there is no "qourum" in cluster. Did you mean "quorum"?'),
        ("clustr.quorum", 'Did you mean "cluster"?'),
        ("cluster | attr('_load')", 'there is no "_load"'),
    ],
)
def test_a_mistake_gets_advice(evaluate, expression, advice):
    with pytest.raises(RenderError) as caught:
        evaluate(f"{{{{ {expression} }}}}")
    assert advice in caught.value.problem


def test_the_engine_knows_the_names_that_an_import_must_not_hide():
    assert CONTEXT.variables.keys() <= imports.CONTEXT_NAMES
    assert Environment({}).globals.keys() <= imports.JINJA_NAMES
    assert tuple(VERSIONS) == imports.SNIPPET_LIBRARIES
