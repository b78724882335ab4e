"""An error gives the template, the line, the cause and the fix."""

import pytest

from kudo_py.render import RenderError

OBJECT = "apiVersion: v1\nkind: Thing\n"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("v: {{ nmae }}", 'Did you mean "name"?'),
        ("v: {{ replicas }}", 'Did you mean "params.replicas"?'),
        ("v: {{ params.replcias }}", 'Did you mean "replicas"?'),
        ("v: {{ params.ss }}", 'the package declares no parameter "ss"'),
        ("v: {{ params['s-s'] }}", 'the package declares no parameter "s-s"'),
        ("v: {{ operator.ss }}", 'there is no "ss" in operator.'),
        ("v: {{ params.ports[0].ss }}", 'there is no "ss" in params.ports[0].'),
        ("v: {{ params.ports[1] }}", "index 1 is out of range: params.ports has a length of 1,"),
        ("v: {{ name.split('-')[-2] }}", "index -2 is out of range: this value has a length of 1"),
        ("v: {{ params.unset.ss }}", 'params.unset is none, so it has no "ss"'),
        ("v: {{ name.ss }}", 'name is text, and has no "ss"'),
        ("v: {{ operator.appVersion }}", 'Did you mean "app_version"?'),
        ("{% set quorum = 2 %}v: {{ qourum }}", 'Did you mean "quorum"?'),
        ("{% if nmae %}{% endif %}", "is not defined"),
        ("v: {{ [{'a': nmae}] | to_json }}", "is not defined"),
        ("{% for i in [1] %}{% set x = i %}{% endfor %}{{ x }}", "namespace()"),
        ("v: {{ previous.replicas }}", "default()"),
        ("v: {{ params.unset + 1 }}", "not set"),
        ("v: {{ name + 1 }}", "~ joins text"),
        ("v: {{ 1 / 0 }}", "division by zero"),
        ("v: {{ name.upper }}", "add ()"),
        ("v: {{ 2 ** 64 }}", "64 bits"),
        ("v: {{ 'inf' | float }}", "infinite"),
        (r"v: {{ '\ud800' }}", "surrogate"),
        ("v: {{ {1: 'a', '1': 'b'} }}", "two keys"),
        ("v: {{ name | b64enc }}", 'Did you mean "b64encode"?'),
        ("{% if false %}{{ name is strng }}{% endif %}", 'Did you mean "string"?'),
        ("{% include 't.yml' %}", 'Did you mean "t.yaml"?'),
        ("{{ fail('replicas must be odd, not ' ~ params.replicas) }}", "must be odd, not 2"),
        ("v: {{ name ", "not valid Jinja"),
        ("v: {{ .Params.X }}", "Go template"),
        ("v: {{ name | quote }}", "not needed"),
        ("v: {{ name | indent(2) }}", "not needed"),
        ("v: {{ params | to_yaml | indent(2) }}", "not needed"),
        ('v: "{{ name | indent(2) }}"', "not needed"),
        ("v: {{ params | indent(2) }}", "use to_yaml"),
        ("v: {{ name | indent 2 }}", "indent(4)"),
        ("v: {{ (name | indent).margin }}", "internal"),
        ("v: {{ params | to_yaml | nindent(2) }}", "not needed"),
        ("v: {{ params | toYaml | nindent 2 }}", "not needed"),
        ("{% autoescape true %}{% endautoescape %}", "Remove it"),
        ("v: {{ [1, 2] | random }}", "same objects every time"),
        ("v: {{ lipsum() }}", "is not defined"),
        ("{{ params.update(a=1) }}", "in place"),
        ("{% set params.a = 1 %}", "namespace"),
        ("{% set params.a %}1{% endset %}", "namespace"),
        ("v: {{ name.__class__ }}", "internal"),
        ("{% set b %}x{% endset %}{{ b.pieces }}", "internal"),
        ("{# note #}\nv: 1", "{%# ... #%}"),
        ("v: x {# note #}", "{%# ... #%}"),
        ("v: x {#note#}", "{%# ... #%}"),
        ("v: 'x' {#- note -#}", "{%# ... #%}"),
        ("v: x {# was {{ gone }}\n  before #}", "{%# ... #%}"),
        ("v: x {#{{ gone }}#}", "{%# ... #%}"),
        ("{%- if false %}v: ${#a[@]} {# note #}{% endif %}", "{%# ... #%}"),
        ("{{ params }}\nv: 1", "<<: {{ value }}"),
        ("v: {{ name }}: x", "quote it"),
        ("a: 3", 'the key "a" is already'),
    ],
)
def test_a_mistake_on_the_third_line(author, text, advice):
    message = str(author.error(f"a: 1\nb: 2\n{text}", replicas=2, unset=None, ports=[{}]))
    assert message.startswith("Template t.yaml, line 3: ")
    assert advice in message


def test_a_yaml_error_has_the_line_of_the_template_and_not_of_the_output(author):
    text = """{%# a comment
    of two lines #%}
{%- for i in range(5) %}
k{{ i }}: {{ params.x }}
{%- endfor %}
  {% if false %}
skipped: 1
  {% endif -%}

bad: a: b
"""
    assert author.error(text, x="many\nlines\n").line == 10


@pytest.mark.parametrize("mistake", ["b: {{ nmae }}", "b: c: d", "b: {{ ( }}"])
@pytest.mark.parametrize(
    "text",
    [
        "x: 1\n{% include 'part' %}",
        "{% from 'part' import m %}\n\n\n\nx:\n  {{ m() | trim | indent(2) }}",
    ],
)
def test_an_error_in_another_file_names_both(author, text, mistake):
    part = f"{{% macro m() %}}\na: 1\n{mistake}\n{{% endmacro %}}{{{{ m() }}}}"
    error = author.error(text, {"part": part})
    assert (error.template, error.line) == ("part", 3)
    assert "Reached from t.yaml" in error.problem


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("\njust words", 2, "not a Kubernetes object"),
        ("kind: Thing", 1, "no apiVersion"),
        (OBJECT, 1, "no metadata.name"),
        (OBJECT + "metadata: x", 3, "metadata must be a map"),
        (OBJECT + "metadata:\n  name: {{ 7 }}", 4, "must be text, not a number. Quote it"),
        (OBJECT + "metadata:\n  generateName: a-", 4, "generateName is not supported"),
        (OBJECT + "metadata:\n  name: a\n  labels: {{ {} | to_yaml }}", 5, "labels must be a map"),
        ("kind: List\nitems:\n- apiVersion: v1", 3, "no kind"),
        ("kind: List\nitems: 1", 2, "items must be a list"),
    ],
)
def test_what_is_not_an_object(author, text, line, advice):
    error = author.error(text)
    assert error.line == line
    assert advice in error.problem


def test_an_unknown_template(author):
    with pytest.raises(RenderError, match=r"no such template\. Did you mean"):
        author.manifests({"t.yml": ""})


def test_check_reports_every_file_without_values(author):
    files = {
        "fine": "v: {{ params.anything }}",
        "unclosed": "a: 1\n{% if x %}",
        "unreached": "{% if false %}\n\n{{ x | nope }}{% endif %}",
    }
    assert [(e.template, e.line) for e in author.check(files)] == [
        ("unclosed", 2),
        ("unreached", 3),
    ]


def test_check_reads_kudo_files_as_yaml(author):
    files = {"fine.yaml": "a: 1", "bad.yaml": "a: 1\nb: c: d", "go.yaml": "{{ .Name }"}
    files["action.yaml"] = "{{ if .Params.on }}a: b: {{ end }}"
    errors = author.check(files, engine="go")
    assert [(e.template, e.line) for e in errors] == [("bad.yaml", 2), ("go.yaml", 1)]
