"""The context, and where the language differs from plain Jinja."""

import pytest

from kudo_py.render import RenderError

OBJECT = "apiVersion: v1\nkind: Thing\nmetadata: {name: thing}\n"


def test_the_context(author):
    text = OBJECT + (
        "v: {{ [name, namespace, params, previous, operator, plan, phase, step, run] }}\n"
        "reserved: {{ [inputs, outputs, pipes, item] }}"
    )
    (manifest,) = author.manifests({"t.yaml": text}, params={"a": 2}, previous={"a": 1})
    operator = {"name": "postgres", "version": "1.2.0", "app_version": "17"}
    expected = ["db", "prod", {"a": 2}, {"a": 1}, operator, "deploy", "main", "first", 4]
    assert manifest.body["v"] == expected
    assert manifest.body["reserved"] == [{}, {}, {}, None]


def test_a_key_is_never_mistaken_for_a_method(author):
    assert author.value("params.items", items=[1]) == [1]
    assert author.value("params.items() | list", items=1) == [["items", 1]]
    assert author.value("[params.keys is defined, params['values'] is defined]") == [False, False]


def test_namespace_is_both_the_instances_and_jinjas(author):
    text = """
{% set total = namespace(n=0) %}
{% for i in range(9) %}
  {% if i > 3 %}{% break %}{% endif %}{% set total.n = total.n + i %}
{% endfor %}
{% set total.unit %}Gi{% endset %}
v: {{ namespace }}-{{ total.n }}{{ total.unit }}"""
    assert author.fields(text) == {"v": "prod-6Gi"}


def test_comments_leave_bash_alone(author):
    assert author.fields("{%# {{ nope }}\n #%}v: echo ${#a[@]}") == {"v": "echo ${#a[@]}"}


@pytest.mark.parametrize(
    "text", ["${#a[@]} ${#} ${b%#}", "parallel echo {#} {#}", "{#FSNAME} ${b##}", "{# ${#}"]
)
def test_text_that_resembles_a_comment_is_kept(author, text):
    assert author.fields(f"v: |-\n  {text}") == {"v": text}


def test_a_usual_comment_can_be_written_on_purpose(author):
    text = "{%# {# a #} #%}v: '{% raw %}{# b #}{% endraw %} {{ \"{# c #}\" }}'"
    assert author.fields(text) == {"v": "{# b #} {# c #}"}


def test_raw_text_is_structure(author):
    assert author.fields("{% raw %}v: '{{ $labels.pod }}'{% endraw %}") == {
        "v": "{{ $labels.pod }}"
    }


def test_imported_macros_see_the_context(author):
    files = {"lib.j2": "{% macro host() %}{{ name }}.{{ params.zone }}{% endmacro %}"}
    text = "{% import 'lib.j2' as lib %}v: {{ lib.host() }}"
    assert author.fields(text, files, zone="a") == {"v": "db.a"}
    assert author.fields(text, files, zone="b") == {"v": "db.b"}


def test_an_import_keeps_nothing_between_renders(author):
    files = {"lib.j2": "{% set count = namespace(n=0) %}"}
    text = "{% from 'lib.j2' import count %}{% set count.n = count.n + 1 %}v: {{ count.n }}"
    assert [author.fields(text, files) for _ in range(2)] == [{"v": 1}, {"v": 1}]


@pytest.mark.parametrize("engine", ["jinja", "go"])
def test_untidy_files_give_the_same_objects(author, engine):
    clean = f"{OBJECT}v: |\n  a\n  ---\n"
    untidy = "\ufeff" + f"---\n# nothing\n---\n{clean}---\n".replace("\n", "\r\n")
    files = {"a.yaml": clean, "b.yml": untidy}
    first, second = author.manifests(files, list(files), engine=engine)
    assert first.body == second.body
    assert first.body["v"] == "a\n---\n"


def test_objects_come_in_declared_order_with_lists_flattened(author):
    thing = "{apiVersion: v1, kind: Thing, metadata: {name: %s}}"
    files = {
        "a": f"{thing % 'p'}\n---\nkind: List\nitems: [{thing % 'q'}, {thing % 'r'}]",
        "b": thing % "s",
        "empty": "{% if false %}kind: Thing{% endif %}",
    }
    manifests = author.manifests(files, ["b", "empty", "a"])
    found = [(each.template, each.body["metadata"]["name"]) for each in manifests]
    assert found == [("b", "s"), ("a", "p"), ("a", "q"), ("a", "r")]


def test_a_kudo_file_is_plain_yaml_in_which_the_last_key_wins(author):
    (manifest,) = author.manifests({"t.yaml": OBJECT + "v: 1\nv: a {% b %}"}, engine="go")
    assert manifest.body["v"] == "a {% b %}"


@pytest.mark.parametrize(
    ("engine", "text"), [("jinja", "a: {{ pipes.cert }}"), ("go", "a: {{ .Pipes.cert }}")]
)
def test_a_document_need_not_be_an_object(author, engine, text):
    assert author.document(text, engine=engine, pipes={"cert": "db.cert"}) == {"a": "db.cert"}
    assert author.document("# nothing\n---\n", engine=engine) is None
    with pytest.raises(RenderError, match="line 3: this is a second document"):
        author.document("a: 1\n---\nb: 2", engine=engine)


def test_a_j2_file_is_jinja_in_any_package(author):
    (manifest,) = author.manifests({"t.j2": OBJECT + "v: {{ name }}"}, ["t.j2"], engine="go")
    assert manifest.body["v"] == "db"
