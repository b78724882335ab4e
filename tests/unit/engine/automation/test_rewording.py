"""When a check that goes on failing gets a new message."""

from datetime import timedelta

import pytest

from kudo_py.engine.automation.checks import rewording_due
from tests.unit.engine.scenario import START

SECOND = timedelta(seconds=1)


@pytest.mark.parametrize(
    ("message", "last", "due"),
    [
        ("db-1 is 75.5 seconds behind.", None, None),
        ("db-2 is 61 seconds behind.", None, START),
        ("db-1 is down.", START - 30 * SECOND, START),
        ("db-1 is down.", START - 10 * SECOND, START + 20 * SECOND),
        ("db-1 is down.", START + 3600 * SECOND, START),  # The clock has been put back.
    ],
)
def test_only_a_new_cause_is_written_and_not_often(message, last, due):
    assert rewording_due("db-1 is 61 seconds behind.", message, last, START) == due
