import pytest

from kudo_py.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1h30m", 5400), ("1.5h", 5400), ("250ms", 0.25), (".5m", 30), ("1ns", 1e-6)],
)
def test_a_duration_is_gos(text, seconds):
    assert parse_duration(text).total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "90", "0s", "-1s", "1d", "1h 30m", "1H", "h", "999999999h"])
def test_anything_else_is_none(text):
    assert parse_duration(text) is None
