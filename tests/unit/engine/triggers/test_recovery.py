"""The recovery plan, here with `after: 5m` and `limit: 2`."""

from datetime import timedelta

from kudo_py.api.runs import Cause
from tests.unit.engine.scenario import START, installed

REPAIR = ("repair", Cause.RECOVERY)


def unhealthy():
    return installed().with_health(healthy=False)


def wait(scenario, minutes=5):
    return scenario.after(minutes=minutes).decide(health_is_current=True)


def at_the_limit():
    return wait(wait(unhealthy()).complete()).fail()


def test_it_is_due_once_the_instance_has_been_unhealthy_for_long_enough():
    assert unhealthy().due_at == START + timedelta(minutes=5)
    assert (wait(unhealthy(), 4).running, wait(unhealthy(), 5).running) == (None, REPAIR)


def test_it_does_not_act_on_health_from_an_earlier_reconcile():
    assert unhealthy().after(minutes=5).decide().running is None


def test_it_is_never_due_while_healthy_suspended_or_running():
    assert installed().with_health(healthy=True).due_at is None
    assert unhealthy().with_spec(suspend=True).due_at is None
    assert wait(unhealthy()).due_at is None


def test_it_does_not_start_while_the_spec_is_invalid():
    assert wait(unhealthy().edit(size="typo")).running is None


def test_the_next_wait_counts_from_the_end_of_the_last_run():
    assert wait(unhealthy()).after(minutes=2).complete().due_at == START + timedelta(minutes=12)


def test_it_gives_up_one_wait_after_the_last_run():
    assert not wait(at_the_limit(), 4).status.recovery.exhausted
    after = wait(at_the_limit())
    assert (after.running, after.due_at, after.status.recovery.exhausted) == (None, None, True)


def test_only_an_hour_of_health_resets_the_count():
    healthy = at_the_limit().with_health(healthy=True)
    assert wait(healthy.after(minutes=59).with_health(healthy=False)).running is None
    assert wait(healthy.after(minutes=60).with_health(healthy=False)).status.recovery.runs == 1


def test_a_newer_spec_supersedes_it_and_resets_the_count_when_it_completes():
    after = wait(unhealthy()).edit(size=2).decide()
    assert (after.reasons, after.running) == (["Superseded"], ("update", Cause.UPDATE))
    assert after.complete().status.recovery is None
