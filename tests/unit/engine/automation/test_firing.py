"""When triggers fire and checks fail, over random histories."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest

from kudo_py.api.automation import Check
from kudo_py.api.automation_status import CheckState, TriggerStatus
from kudo_py.api.base import Metadata
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.runs import Cause
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.automation import checks, firing
from kudo_py.engine.automation.firing import Action, Activity
from kudo_py.engine.automation.verdicts import Stopwatch, Unusable
from kudo_py.engine.base import times
from kudo_py.engine.scheduling import triggered_runs
from kudo_py.engine.scheduling.proposals import Confirmed
from kudo_py.engine.spec.declarations.automation import ParsedTrigger
from tests.support.manifests import plan
from tests.unit.engine.scenario import START, Scenario, installed

SECOND = timedelta(seconds=1)
TRIGGER = ParsedTrigger("lost", "repair", wait=3 * SECOND, cooldown=5 * SECOND, limit=2)
ERROR = Unusable("It raised.")


def verdicts(draw, length=300):
    """One for each second, in spells."""
    verdict = False
    for _ in range(length):
        if draw.random() < 0.15:
            verdict = draw.choice([True, True, True, False, None, ERROR])
        yield verdict


def confirming(scenario):
    uids = frozenset(each.metadata.uid for each in scenario.plan_runs)
    return Confirmed(uids, triggered_runs.disturbances(scenario.status))


def with_firing(scenario, trigger=TRIGGER, entry=None):
    instance, own = scenario.instance, scenario.plan_runs
    name = triggered_runs.next_name(trigger.name, entry or TriggerStatus(), instance.metadata, own)
    body = triggered_runs.manifest(name, trigger, {}, instance)
    body["metadata"]["uid"] = name
    return replace(scenario, plan_runs=(*own, PlanRun.model_validate(body)))


class Simulation:
    """One trigger with a queue that is sometimes busy, under a controller that may crash."""

    def __init__(self, draw):
        self.draw, self.now = draw, START
        self.scenario, self.entry, self.stopwatch = installed(), TriggerStatus(), Stopwatch()
        self.seen_true = self.unhelpful = 0
        self.last_event = START - TRIGGER.cooldown
        self.was_true = False

    def second(self, verdict, suspended):
        self.now += SECOND
        status, own = self.scenario.status, self.scenario.plan_runs
        current = triggered_runs.unended(own, status)
        activity = triggered_runs.activity_of("lost", current, status)
        entry = triggered_runs.caught_up(self.entry, own, status, self.now)
        decision = firing.decide(
            TRIGGER, entry, self.stopwatch, verdict, activity, self.now, suspended=suspended
        )
        self.entry, self.stopwatch = decision.entry, decision.stopwatch
        self._observe(verdict, suspended, activity)
        is_due = (
            verdict is True
            and not (suspended or current)
            and self.seen_true >= 3
            and self.now - self.last_event >= TRIGGER.cooldown
        )
        assert (decision.action is Action.FIRE) == (is_due and self.unhelpful < TRIGGER.limit)
        assert self.entry.exhausted <= (self.unhelpful >= TRIGGER.limit)
        assert self.entry.exhausted >= (is_due and self.unhelpful >= TRIGGER.limit)
        if activity is Activity.QUEUED:
            assert (decision.action is Action.CONFIRM) == (verdict is True and not suspended)
        self._act(decision.action, current, activity)

    def _observe(self, verdict, suspended, activity):
        self.seen_true += self.was_true
        is_running = activity is Activity.RUNNING
        self.was_true = verdict is True and not (suspended or is_running)
        if suspended or is_running or verdict in (False, ERROR):
            self.seen_true = 0
        if verdict is False and not is_running:
            self.unhelpful = 0

    def _act(self, action, current, activity):
        if action is Action.FIRE:
            self._fire()
        elif action is Action.WITHDRAW:
            ended = current.replace(status=triggered_runs.withdrawn(current, "", self.now))
            self.scenario = replace(self.scenario, plan_runs=(*self.scenario.plan_runs[:-1], ended))
        elif action is Action.CONFIRM and self.draw.random() < 0.5:
            self.scenario = self.scenario.decide(confirmed=confirming(self.scenario))
        elif activity is Activity.RUNNING and self.draw.random() < 0.5:
            self.scenario = self.scenario.complete()
            self.unhelpful, self.last_event = self.unhelpful + 1, self.now + SECOND
            done = current.replace(status=current.status.replace(run=self.scenario.run.number))
            self.scenario = replace(self.scenario, plan_runs=(*self.scenario.plan_runs[:-1], done))

    def _fire(self):
        self.scenario = with_firing(self.scenario, entry=self.entry)
        name = self.scenario.plan_runs[-1].metadata.name
        self.last_event = self.now
        if self.draw.random() < 0.7:
            self.entry = triggered_runs.fired(self.entry, name, self.now)
        else:  # A crash loses the write, and all that was in memory.
            self.stopwatch, self.seen_true, self.was_true = Stopwatch(), 0, False
            self.last_event += SECOND


@pytest.mark.parametrize("seed", range(25))
def test_it_fires_exactly_when_it_has_held_has_cooled_down_and_is_within_its_limit(seed):
    draw = random.Random(seed)
    simulation, suspended = Simulation(draw), False
    for verdict in verdicts(draw):
        suspended = draw.random() < (0.7 if suspended else 0.02)
        simulation.second(verdict, suspended)
    numbers = [int(each.metadata.name.split("-")[-2]) for each in simulation.scenario.plan_runs]
    assert numbers == list(range(1, max(len(numbers), 1) + 1))


@pytest.mark.parametrize("seed", range(25))
def test_a_check_fails_after_its_for_and_passes_at_once(seed):
    check, state, stopwatch = Check(for_duration="4s"), CheckState.PENDING, Stopwatch()
    seen_wrong = 0
    for index, verdict in enumerate(verdicts(random.Random(seed))):
        now, before = START + index * SECOND, state
        stopwatch = checks.timed(stopwatch, verdict, now)
        state = checks.next_state(state, verdict, checks.fails_at(check, stopwatch), now)
        if verdict is None:
            assert state is before
        elif verdict is True:
            assert state is CheckState.PASSED
            seen_wrong = 0
        else:
            assert state.is_failing == (seen_wrong >= 4)
            seen_wrong += 1


def test_its_plan_run_starts_only_once_confirmed():
    fired = with_firing(installed())
    assert fired.decide().running is None
    assert fired.decide(confirmed=confirming(fired)).running == ("repair", Cause.TRIGGER)


@pytest.mark.parametrize("end", [Scenario.complete, Scenario.cancel])
def test_the_end_of_the_run_ahead_outdates_a_confirmation(end):
    queued = with_firing(installed().request("backup").decide())
    ended = end(queued).decide(confirmed=confirming(queued))
    assert ended.running is None
    assert ended.decide(confirmed=confirming(ended)).running == ("repair", Cause.TRIGGER)


def test_a_plan_that_preempts_needs_no_second_confirmation():
    updating = installed(repair=plan("done", concurrency="preempt")).edit(size=2).decide()
    fired = with_firing(updating)
    assert fired.decide(confirmed=confirming(fired)).running == ("repair", Cause.TRIGGER)


def test_a_newer_spec_supersedes_recovery():
    fired = with_firing(installed(), replace(TRIGGER, name="recovery"))
    recovering = fired.decide(confirmed=confirming(fired))
    assert recovering.running == ("repair", Cause.RECOVERY)
    assert recovering.edit(size=2).decide().reasons == ["Superseded"]


def test_its_timer_is_exact():
    now = START + timedelta(milliseconds=250)
    decision = firing.decide(TRIGGER, TriggerStatus(), Stopwatch(), True, Activity.NONE, now)
    assert decision.due_at == now + TRIGGER.wait


def test_a_clock_that_was_ahead_does_not_hold_it_up():
    ahead = START + timedelta(days=30)
    entry = TriggerStatus(last_ended_at=times.format_time(ahead))
    decision = firing.decide(TRIGGER, entry, Stopwatch(ahead), True, Activity.NONE, START)
    assert decision.due_at == START + TRIGGER.cooldown


def test_a_long_name_is_shortened_and_stays_distinct():
    instance = Metadata(name="d" * 63, uid="u")
    names = {triggered_runs.next_name(each, TriggerStatus(), instance, ()) for each in "ab"}
    assert [len(name) for name in names] == [63, 63]


def test_a_completed_revision_resets_the_count_but_an_upgrade_of_the_controller_does_not():
    stored = {"runs": 2, "lastEndedAt": times.format_time(START), "exhausted": True}
    old = InstanceStatus.model_validate(installed().status.to_json() | {"recovery": stored})
    spec = installed().parsed_version.spec
    opened = checks.for_completed_revision(old, spec)
    assert opened.recovery.to_json() == stored
    updated = opened.replace(completed=opened.completed.replace(number=2))
    renewed = checks.for_completed_revision(updated, spec).recovery
    assert (renewed.runs, renewed.exhausted) == (0, False)
