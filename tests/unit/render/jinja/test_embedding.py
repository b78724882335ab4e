"""`to_yaml` and `indent` in a block scalar."""

import pytest
from hypothesis import example, given

from kudo_py import kyaml
from tests.support.samples.awkward_values import seeded, texts, values

CONFIG = {"a": 1, "b": {"c": 2}}
WHOLE = "a: 1\nb:\n  c: 2\n"
NESTED = "top:\n  a: 1\n  b:\n    c: 2\nend: 1\n"


@pytest.mark.parametrize(
    ("block", "file"),
    [
        ("  {{ params.x | to_yaml }}", WHOLE),
        ("  {{ params.x | to_yaml | indent(2) }}", WHOLE),
        ("  {{ params.x | to_yaml | indent(0) }}", WHOLE),
        ("{{ params.x | to_yaml | indent(2, first=true) }}", WHOLE),
        ("  top:\n    {{ params.x | to_yaml }}\n  end: 1", NESTED),
        ("  top:\n    {{ params.x | to_yaml | trim }}\n  end: 1", NESTED),
        ("  top:\n    {{ params.x | to_yaml | indent(4) }}\n  end: 1", NESTED),
        ("  top:\n    {{ params.x | to_yaml | indent(2) | indent(2) }}\n  end: 1", NESTED),
        ("  top:\n{{ params.x | to_yaml | indent(4, true) }}\n  end: 1", NESTED),
        ("  - {{ params.x | to_yaml }}", "- a: 1\n  b:\n    c: 2\n"),
        ("  x = {{ [1] | to_json(1) | indent(4) }};", "x = [\n   1\n  ];\n"),
    ],
)
def test_a_file_in_a_block_scalar(author, block, file):
    assert author.fields(f"v: |  # a file\n{block}\nw: 1", x=CONFIG) == {"v": file, "w": 1}


def test_a_macro_keeps_its_layout_as_structure_and_as_text(author):
    text = """
{% macro file() %}top:
  {{ params.x | to_yaml | trim | indent(2) }}
end: 1{% endmacro %}
block: |
  {{ file() | indent(2) }}
text: {{ file() ~ "\\n" }}"""
    assert author.fields(text, x=CONFIG) == {"block": NESTED, "text": NESTED}


@seeded
@given(values)
@example({"\n\u2028": "a\u2029%\n"})
def test_embedded_yaml_reads_back_as_the_value(author, x):
    text = "v: |\n  top:\n    {{ {'x': params.x} | to_yaml }}\n  end: 1\n"
    file = author.fields(text, x=x)["v"]
    assert kyaml.load(file, source="the file") == {"top": {"x": x}, "end": 1}


@seeded
@given(texts)
def test_indented_text_stays_in_its_block(author, x):
    text = "v: |-\n  {{ params.x | indent(2) }}.\nw: |-\n  {{ params.x | indent(0) }}."
    assert author.fields(text, x=x) == {"v": f"{x}.", "w": f"{x}."}


def test_a_value_left_of_its_block_is_explained(author):
    error = author.error("v: |\n{{ params.x | to_yaml | indent(2) }}\nw: 1", x=CONFIG)
    assert "indent the {{ itself" in error.problem
