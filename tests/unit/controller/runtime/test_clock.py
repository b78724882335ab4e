import asyncio
from datetime import timedelta

import pytest

from kudo_py.controller.runtime import clock


@pytest.mark.parametrize(
    "readings",
    [[1000, 1000, 1059, 1060], [1000, 1030, 100, 159, 160]],
    ids=["steady", "put back"],
)
def test_a_sleep_ends_at_the_first_reading_that_is_a_minute_on(monkeypatch, readings):
    left = [*readings, 9999]
    monkeypatch.setattr(clock, "seconds", lambda: left.pop(0))
    monkeypatch.setattr(clock, "_MAX_SLEEP_SECONDS", 0)
    asyncio.run(clock.sleep(timedelta(minutes=1)))
    assert left == [9999]
