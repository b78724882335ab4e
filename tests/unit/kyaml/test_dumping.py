"""The expected texts are what `kubectl -o yaml` prints."""

import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kudo_py import kyaml

CASES = [
    *[(text, f'"{text}"') for text in ("", "y", "null", "1e3", "089", "22:22", "2001-01-01")],
    *[(text, text) for text in ("2001-02-30", "=", "é", "a:b", "1Gi")],
    *[(text, f"'{text}'") for text in ("a: b", " a", "*", "a #b", "---")],
    ("a\tb", r'"a\tb"'),
    ("😀", r'"\U0001F600"'),
    ("a\nb", "|-\n  a\n  b"),
    ("a\n", "|\n  a"),
    ("a\n\n", "|+\n  a\n"),
    (" a\n", "|2\n   a"),
    ("a \nb", r'"a \nb"'),
    ("word " * 20 + "end", "word " * 15 + "word\n  " + "word " * 4 + "end"),
    *[(2.0, "2"), (1e6, "1000000"), (1234567.5, "1.2345675e+06"), (1e-5, "1e-05")],
    *[(None, "null"), (True, "true"), ({}, "{}"), ([], "[]")],
]


@pytest.mark.parametrize(("value", "text"), CASES)
def test_scalars_are_written_as_go_writes_them(value, text):
    assert kyaml.dump({"v": value}) == f"v: {text}\n"


def test_lists_are_not_indented():
    assert kyaml.dump({"a": [{"b": [1]}, [2]]}) == "a:\n- b:\n  - 1\n- - 2\n"


def test_keys_are_in_natural_order():
    keys = ["_x", "B", "a", "a-b", "a1", "a01", "a2", "a10", "a19", "a100", "ab"]
    text = kyaml.dump(dict.fromkeys(sorted(keys), 0))
    assert text == "".join(f"{key}: 0\n" for key in keys)


def test_the_bytes_give_the_hash_that_kudo_gave():
    labels = {"heritage": "kudo", "kudo.dev/instance": "depop", "kudo.dev/operator": "dep-operator"}
    metadata = {"name": "configdata", "labels": labels, "annotations": {}}
    metadata |= {"deletionGracePeriodSeconds": 0, "remainingItemCount": 0}
    metadata |= {"finalizers": [], "managedFields": [], "ownerReferences": []}
    data = {"valueA": "FancyValue", "valueB": "OtherFancyValue"}
    text = kyaml.dump(
        {"object": {"apiVersion": "", "kind": "", "data": data, "metadata": metadata}}
    )
    digest = hashlib.md5(hashlib.md5(text.encode()).digest()).hexdigest()
    assert digest == "6fa812afe527bdb6c9a5fbfcba8193bb"


def test_a_number_kept_as_text_is_written_as_typed():
    assert kyaml.dump(kyaml.load("v: 1.10", source="", keep_spelling=True)) == "v: 1.10\n"


@pytest.mark.parametrize("value", [float("nan"), b"bytes", {1}])
def test_only_json_data_is_written(value):
    with pytest.raises(TypeError, match="not JSON data"):
        kyaml.dump([value])


AWKWARD = [*" \n\t\r:#-'\"\\0.1e_~\x85\xa0\u2028\ufeff", "<<", "---", "...", "no", "word " * 20]
texts = st.text() | st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)
fractions = st.floats(allow_nan=False, allow_infinity=False).filter(lambda n: not n.is_integer())
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | fractions | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=10,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(values)
def test_what_is_dumped_loads_back(value):
    loaded = kyaml.load(kyaml.dump(value), source="")
    assert json.dumps(loaded, sort_keys=True) == json.dumps(value, sort_keys=True)
