"""How an annotation and a schema are read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kudo_py.discovery.manuals.documents import candidate_keys
from kudo_py.discovery.manuals.schema import Schema
from kudo_py.discovery.query import RouteError
from kudo_py.engine.manual.sections import described


@pytest.mark.parametrize(
    ("value", "meanings"),
    [
        ("docs.usage", ["default docs usage"]),
        (" docs.usage\n", ["default docs usage"]),
        ("docs.usage.md", ["docs usage md", "default docs usage.md", "default docs.usage md"]),
        ("docs.README.md", ["default docs README.md"]),
        *((each, []) for each in ("", "docs", "docs.", ".key", "Docs.key", "a/b.c", "../a.b")),
        ("a." * 9 + "a", []),
    ],
)
def test_what_an_annotation_may_mean(value, meanings):
    assert [" ".join(each) for each in candidate_keys(value)] == meanings


WORDS = ["properties", "items", "additionalProperties", "$ref", "allOf", "required", "enum", "type"]
NAMES = st.sampled_from([*WORDS, "a"])
JUNK = st.recursive(
    NAMES | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=12,
)


@given(st.dictionaries(NAMES, JUNK, max_size=3), JUNK)
def test_whatever_stands_for_a_schema_its_fields_can_be_described(node, other):
    schema = Schema(node, {"a": other})
    for entry in schema.entries():
        found = schema.at([entry["name"]], "Kind").entry(entry["name"])
        assert described(found).startswith(f"{entry['name']} (")


def test_a_list_of_itself_ends():
    types = {"Loop": {"type": "array", "items": {"$ref": "#/definitions/Loop"}}}
    with pytest.raises(RouteError, match='Loop has no field "a"'):
        Schema(types["Loop"], types).at(["a"], "Loop")
