"""Merging the items that unfinished specs give."""

import pytest

from kudo_py.engine.runs.unfinished import merged_items


@pytest.mark.parametrize(
    ("own", "others", "merged"),
    [
        ([2], {"1.1": [4, 3, 2]}, [(4, "1.1"), (3, "1.1"), (2, "")]),
        ([], {"1.2": [4, 3], "1.1": [5, 4, 3]}, [(5, "1.1"), (4, "1.2"), (3, "1.2")]),
        (["a"], {"1.1": ["b"]}, [("a", ""), ("b", "1.1")]),
        ([1, 0], {"1.1": [0, 1]}, [(1, ""), (0, "")]),
    ],
    ids=["a longer countdown", "two specs", "other items", "the same items in another order"],
)
def test_each_item_comes_once_and_names_the_first_spec_that_gives_it(own, others, merged):
    assert merged_items(own, others) == merged
