"""Reading what a probe prints, and bounding how much of it is read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kudo_py.engine.parameters.values import TYPES
from kudo_py.engine.probes.limits import MAX_RESULT_BYTES, OutputBudget
from kudo_py.engine.probes.output import LineSplitter, result_of
from kudo_py.engine.probes.results import Reason, Result


@pytest.mark.parametrize(
    ("printed", "type_name", "value"),
    [
        (b" primary\r\n", "string", "primary"),
        (b"", "string", ""),
        (b"0\n", "integer", 0),
        (b"0.25", "number", 0.25),
        (b"f\n", "boolean", False),
        (b"[]", "array", []),
        (b'{\n "lag": 3\n}', "map", {"lag": 3}),
    ],
)
def test_output_is_read_as_its_type(printed, type_name, value):
    assert result_of(printed, type_name) == Result(value)


@pytest.mark.parametrize(
    ("printed", "type_name"),
    [
        (b"\xff s3cret", "string"),
        (b"", "integer"),
        (b"s3cret", "integer"),
        (b"1e999", "number"),
        (b"ERROR: s3cret", "map"),
        (b'"{s3cret: 1}"', "map"),
        (b"null", "map"),
        (b"[NaN]", "array"),
        (b'["\\ud800"]', "array"),
        (b"[" * 5000 + b"]" * 5000, "array"),
        (b"[" * 150 + b"]" * 150, "array"),
    ],
)
def test_nonsense_is_none_and_is_not_quoted(printed, type_name):
    result = result_of(printed, type_name)
    assert (result.value, result.reason) == (None, Reason.WRONG_TYPE)
    assert "s3cret" not in result.message


@given(st.binary(max_size=30), st.sampled_from(list(TYPES)))
def test_any_output_gives_either_a_value_or_a_reason(printed, type_name):
    result = result_of(printed, type_name)
    assert (result.value is None) != (result.reason is None)


@given(st.lists(st.text("ab\n", max_size=5).map(str.encode)))
def test_the_latest_line_does_not_depend_on_how_a_stream_is_cut(chunks):
    splitter = LineSplitter()
    found = [line for line in map(splitter.feed, chunks) if line is not None]
    assert found[-1:] == b"".join(chunks).split(b"\n")[:-1][-1:]


def test_no_part_of_a_line_that_is_too_long_passes_for_a_result():
    splitter = LineSplitter()
    for chunk in (b"1" * (MAX_RESULT_BYTES + 1), b"2" * MAX_RESULT_BYTES, b"3\n"):
        assert result_of(splitter.feed(chunk), "string").reason is Reason.TOO_MUCH_OUTPUT
    assert splitter.feed(b"4\n") == b"4"


def test_a_stream_at_its_highest_rate_is_never_slowed():
    budget = OutputBudget(0)
    assert not any(budget.spend(1000, tick / 10) or budget.is_exceeded for tick in range(10_000))


@pytest.mark.parametrize("size", [2, 300, 32 * 1024])
def test_a_flood_is_read_slowly_and_counts_until_it_has_stopped(size):
    budget, now, writes = OutputBudget(0), 0, 0
    while now < 60 and writes < 10_000:
        now += budget.spend(size, now)
        writes += 1
        assert budget.is_exceeded or not now
    assert writes < 5000 and writes * size < 16 * 2**20
    assert budget.spend(10, now + 2) == 0 and not budget.is_exceeded
