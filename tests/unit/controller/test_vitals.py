"""When the watches count as dead."""

from kudo_py.controller.vitals import Vitals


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
