"""An entry goes into a YAML file, and not one character of the rest changes."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kudo_py import kyaml
from kudo_py.errors import KudoError
from kudo_py.packages.authoring.appending import append_entries

ITEM = [{"name": "b", "to": ["c"]}]


def add(text, more=ITEM, key="k"):
    return append_entries(Path("file.yaml"), text, key, more)


@pytest.mark.parametrize(
    "marked",
    [
        "k:\n  - name: é  # one\n«  - name: b\n    to:\n      - c\n»\n# About z.\nz: 1\n",
        "k:\n- name: a\n«- name: b\n  to:\n  - c\n»z: 1\n",
        "k:\n    -   name: a\n        # to: x\n«    - name: b\n      to:\n        - c\n»# End.\n",
        "k:\n  - a\n\n  -\n    z: 1\n«\n  - name: b\n    to:\n      - c\n»",
        "k:\n  - a: |\n      - x\n\n      # y\n«  - name: b\n    to:\n      - c\n»\nz: 1\n",
        "k:\n  - a«\n  - name: b\n    to:\n      - c\n»",
        "k:\n  - &a {z: 1}\n  - *a\n«  - name: b\n    to:\n      - c\n»",
        "k: # None yet.\n«  - name: b\n    to:\n      - c\n»z: 1\n",
        "---\nz: 1\n«k:\n  - name: b\n    to:\n      - c\n»...\n",
        "K:\n  - a\n«  - name: b\n    to:\n      - c\n»",
        "# Empty.\n«k:\n  - name: b\n    to:\n      - c\n»",
        'k: [a«, {"name": "b", "to": ["c"]}», ] # Flow.\n',
        '{"z": 1«, "k": [{"name": "b", "to": ["c"]}]»}',
    ],
)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_it_inserts_in_the_style_of_the_file(marked, mark, newline):
    head, _, rest = (mark + marked.replace("\n", newline)).partition("«")
    inserted, _, tail = rest.partition("»")
    assert add(head + tail) == head + inserted + tail


@pytest.mark.parametrize("empty", ["[]", "~", "null"])
def test_an_empty_value_makes_way(empty):
    assert add(f"k: {empty}  # Few.\nz: 1", ["a"]) == "k:  # Few.\n  - a\nz: 1"


def test_a_map_gains_a_key():
    assert add("k:\n    a: 1\nz: 1\n", {"on": {"b": 2}}) == (
        'k:\n    a: 1\n    "on":\n      b: 2\nz: 1\n'
    )


@pytest.mark.parametrize("text", ["z: &a [1]\nk: *a\n", "k: &a [1]\nz: *a\n", "k:\n- |\n  a"])
def test_it_refuses_to_change_anything_else(text):
    with pytest.raises(KudoError, match="Add this yourself:\nk:\n  - name: b"):
        add(text)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"#:-'\"[{&*!|>%@é😀 \n", "no", "1.10", "<<", "~", "a " * 50])),
    st.sampled_from(["k:\n  - a\n", "k: [a]\n"]),
)
def test_text_stays_text(parts, file):
    text = "".join(parts)
    assert kyaml.load(add(file, [{text: text}]), source="") == {"k": ["a", {text: text}]}
