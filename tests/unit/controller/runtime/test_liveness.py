"""When the watches count as dead."""

import pytest

from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.kube import ApiError, UnreachableError


class Clock:
    now = 0

    def __call__(self):
        return self.now


def test_a_watch_may_fail_for_half_a_minute():
    liveness = Liveness(clock := Clock())
    with liveness.watch_failing():
        clock.now = 30
        assert liveness.problem() == ""
        clock.now = 31
        assert "failing" in liveness.problem()
    assert liveness.problem() == ""


def test_a_watch_that_does_not_echo_our_writes_is_stuck_however_many_follow():
    liveness = Liveness(clock := Clock())
    for version in range(1, 14):
        clock.now = version * 10
        assert liveness.problem() == ""
        liveness.expect_version(version)
    clock.now += 1
    assert "behind" in liveness.problem()
    liveness.saw_version(13)
    assert liveness.problem() == ""


def broken_at(moments, error):
    liveness = Liveness(clock := Clock())
    for clock.now in moments:
        liveness.watch_broke("pods", error)
    return liveness, clock


def test_a_watch_that_is_refused_again_and_again_is_dead_until_that_stops():
    liveness, clock = broken_at(range(0, 36, 7), ApiError(403, "no"))
    assert "The watch of pods has been refused" in liveness.problem()
    clock.now += 15
    assert liveness.problem() == ""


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
    liveness = Liveness(clock := Clock())
    liveness.expect_version(1)
    with liveness.watch_failing():
        clock.now = 600
        liveness.saw_outage()
        clock.now = 630
        assert liveness.problem() == ""
        clock.now = 631
        assert "failing" in liveness.problem()
