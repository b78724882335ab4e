"""Hypothesis strategies for values that are hard to write as YAML."""

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
AWKWARD = [*" \n\t\r#'\"\\[]{},&*!|>%\0\x85\u2028", ": ", "- ", "\n---\n", "<<", "no", "1.10"]
texts = st.lists(st.sampled_from(AWKWARD), max_size=5).map("".join) | st.text()
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.just(0.25) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
