"""What a step with `need` makes of its items, and the times and outputs that go with them."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from kudo_py import durations
from kudo_py.api.plans import Step
from kudo_py.api.progress import ItemProgress, PhaseStatus, PlanStatus, StepStatus
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import MAX_ITEM_BYTES, MAX_ITEMS
from kudo_py.engine.base.outcome import Done, Failed, Waiting
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import item_outputs, items, quorum, steps
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.engine.spec.outputs import item_key
from kudo_py.render.item_maps import ItemMap

NOW = datetime(2027, 1, 1, tzinfo=UTC)
FIRST = Position(0, 0)


def step_of(need, count=3):
    return StepStatus(need=need, items=tuple(ItemProgress(value=n) for n in range(count)))


def plan_of(step):
    return PlanStatus(name="p", uid="u", phases=(PhaseStatus(steps=(step,)),))


@pytest.mark.parametrize("seed", range(5))
def test_it_ends_as_soon_as_the_items_allow_and_publishes_only_successes(seed):
    chance = random.Random(seed)
    for _ in range(40):
        count = chance.randint(1, 12)
        need, fates = chance.randint(1, count + 1), chance.choices("ssfk", k=count)
        status = InstanceStatus(
            plan_status={"p": plan_of(step_of(need, count))}, outputs={"o": {"0": "stale"}}
        )
        step, won, left = step_of(need, count), {}, count
        status = item_outputs.published(status, step, ["o"])
        for index in chance.sample(range(count), count):
            if fates[index] != "k":
                status = item_outputs.with_output(status, Slot("u", FIRST, index, 0), "o", index)
            assert status.outputs == {"o": won}
            step = progress.step_at(status.plan_status["p"], FIRST)
            if fates[index] == "s":
                step, won = steps.with_item_done(step, index), won | {str(index): index}
            elif fates[index] == "f":
                step = items.with_failure(step, index, Failed("R", "no"))
            else:
                step = steps.with_item(step, index, done=True, skipped=True)
            status = item_outputs.published(status, step, ["o"])
            status, left = status.replace(plan_status={"p": plan_of(step)}), left - 1
            expected = Failed if len(won) + left < need else Waiting if left else Done
            assert type(quorum.outcome(step, {})) is expected
            assert [*status.outputs["o"]] == sorted(won)


def test_another_try_leaves_out_final_failures_and_needs_enough_others():
    step = items.with_failure(step_of(2), 0, Failed("OutcomeUnknown", "lost", final=True))
    hopeless = items.with_failure(step, 1, Failed("OutcomeUnknown", "lost", final=True))
    assert quorum.outcome(hopeless, {}).final
    step = items.with_failure(step, 1, Failed("CommandFailed", "no"))
    failure = quorum.outcome(step, {})
    assert not failure.final
    again, _ = steps.before_next_try(step, Step(retries=1), failure, NOW)
    assert quorum.pending(again) == [1, 2]
    retried = progress.step_at(progress.for_retry(plan_of(hopeless), "v"), FIRST)
    assert (retried.need, quorum.pending(retried)) == (0, [0, 1, 2])


def test_the_grace_period_only_brings_a_deadline_forward():
    step = items.with_timeout(items.with_timeout(step_of(1), 0, "1h", NOW), 1, "10ms", NOW)
    for moment in (NOW, NOW + timedelta(milliseconds=500)):
        for index in range(3):
            step = quorum.with_grace(step, index, moment)
    left = [(times.parse_time(each.deadline) - NOW).total_seconds() for each in step.items]
    assert left == [1, 0.01, 1]


def test_a_pause_postpones_an_items_deadline():
    plan = progress.postponed(
        plan_of(items.with_timeout(step_of(1), 0, "1h", NOW)), timedelta(hours=2)
    )
    deadlines = [item.deadline for item in progress.step_at(plan, FIRST).items]
    assert deadlines == [times.deadline_after("3h", NOW), "", ""]


def test_the_failures_of_many_items_stay_small():
    step = step_of(1, MAX_ITEMS)
    for index in range(MAX_ITEMS):
        step = items.with_failure(step, index, Failed("R", "x" * 2000))
    assert sum(len(item.failure.message) for item in step.items) < 1.2 * MAX_ITEM_BYTES


def test_an_entry_that_overfills_the_output_is_refused():
    status = InstanceStatus(plan_status={"p": plan_of(step_of(1))})
    status = item_outputs.with_output(status, Slot("u", FIRST, 0, 0), "o", "x" * 10_000)
    refusal = item_outputs.with_output(status, Slot("u", FIRST, 1, 0), "o", "x" * 10_000)
    assert refusal.reason == "OutputTooLarge"


@pytest.mark.parametrize("item", [0, "db-0", 1.5, True, ["é", 1], {"b": 1, "a": None}])
def test_a_template_finds_an_item_under_the_key_that_it_was_stored_with(item):
    stored = ItemMap({item_key(item): "found"})
    assert item in stored and stored[item] == stored.get(item) == "found"
    assert 7 not in stored


@pytest.mark.parametrize(
    ("result", "expected"),
    [(90, "90s"), (0.5, "0.5s"), (" 1h30m\n", "1h30m"), (None, ""), ("", "")]
    + [(wrong, None) for wrong in (0, -1, True, "soon", [1], "99999h")],
)
def test_what_jinja_gives_as_a_duration(result, expected):
    assert durations.from_result(result) == expected
