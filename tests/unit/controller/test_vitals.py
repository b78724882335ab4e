"""When the watches count as dead."""

import pytest

from kudo_py.controller.vitals import Vitals
from kudo_py.kube import ApiError, UnreachableError


class Clock:
    now = 0

    def __call__(self):
        return self.now


def test_a_watch_may_fail_for_half_a_minute():
    vitals = Vitals(clock := Clock())
    with vitals.watch_failing():
        clock.now = 30
        assert vitals.problem() == ""
        clock.now = 31
        assert "failing" in vitals.problem()
    assert vitals.problem() == ""


def test_a_watch_that_does_not_echo_our_writes_is_stuck_however_many_follow():
    vitals = Vitals(clock := Clock())
    for version in range(1, 14):
        clock.now = version * 10
        assert vitals.problem() == ""
        vitals.expect_version(version)
    clock.now += 1
    assert "behind" in vitals.problem()
    vitals.saw_version(13)
    assert vitals.problem() == ""


def broken_at(moments, error):
    vitals = Vitals(clock := Clock())
    for clock.now in moments:
        vitals.watch_broke("pods", error)
    return vitals, clock


def test_a_watch_that_is_refused_again_and_again_is_dead_until_that_stops():
    vitals, clock = broken_at(range(0, 36, 7), ApiError(403, "no"))
    assert "The watch of pods has been refused" in vitals.problem()
    clock.now += 15
    assert vitals.problem() == ""


@pytest.mark.parametrize(
    ("moments", "error"),
    [
        (range(0, 600, 20), ApiError(403, "now and then")),
        (range(0, 600, 5), UnreachableError("away")),
        (range(0, 600, 5), ApiError(503, "starting")),
        (range(0, 600, 5), ApiError(429, "busy")),
    ],
)
def test_what_a_restart_would_not_cure_does_not_count(moments, error):
    assert broken_at(moments, error)[0].problem() == ""


def test_after_an_outage_each_watch_gets_its_whole_time_again():
    vitals = Vitals(clock := Clock())
    vitals.expect_version(1)
    with vitals.watch_failing():
        clock.now = 600
        vitals.saw_outage()
        clock.now = 630
        assert vitals.problem() == ""
        clock.now = 631
        assert "failing" in vitals.problem()
