"""Progress through serial and parallel plans."""

import pytest

from kudo_py.api.progress import State
from kudo_py.engine.base.outcome import Done, Failed, Retry, Waiting
from kudo_py.engine.runs import progress
from tests.support.manifests import phase
from tests.unit.engine.scenario import new


def deploying(of_plan="serial", of_phases="serial"):
    """Return a run of two phases with two steps each."""
    phases = [phase(name, "done", "never", strategy=of_phases) for name in "ab"]
    return new(deploy={"strategy": of_plan, "phases": phases}).decide()


def runnable(scenario):
    return progress.runnable(scenario.parsed_version, scenario.plan)


def states(scenario):
    return [[step.status for step in each.steps] for each in scenario.plan.phases]


@pytest.mark.parametrize(
    ("of_plan", "of_phases", "first", "then"),
    [
        ("serial", "serial", [(0, 0)], [(0, 1)]),
        ("serial", "parallel", [(0, 0), (0, 1)], [(0, 1)]),
        ("parallel", "serial", [(0, 0), (1, 0)], [(0, 1), (1, 0)]),
        ("parallel", "parallel", [(0, 0), (0, 1), (1, 0), (1, 1)], [(0, 1), (1, 0), (1, 1)]),
    ],
)
def test_the_strategies_say_which_steps_may_run(of_plan, of_phases, first, then):
    run = deploying(of_plan, of_phases)
    assert (runnable(run), runnable(run.end_step((0, 0), Done()))) == (first, then)


def test_the_next_phase_starts_when_the_last_is_complete():
    run = deploying().end_step((0, 0), Done()).end_step((0, 1), Done())
    assert runnable(run) == [(1, 0)]
    assert [each.status for each in run.plan.phases] == [State.COMPLETE, State.PENDING]


def test_the_plan_is_complete_with_its_last_step():
    run = deploying().end_step((0, 0), Done()).end_step((0, 1), Done()).end_step((1, 0), Done())
    assert run.plan.status is State.IN_PROGRESS
    assert run.end_step((1, 1), Done()).plan.status is State.COMPLETE


def test_a_plan_without_steps_is_complete_at_once():
    assert new(deploy={"phases": [phase("empty")]}).decide().plan.status is State.COMPLETE


@pytest.mark.parametrize(
    ("outcome", "state"), [(Waiting("pods"), State.IN_PROGRESS), (Retry("503"), State.ERROR)]
)
def test_a_step_that_has_not_ended_stays_runnable(outcome, state):
    run = deploying().end_step((0, 0), outcome)
    assert (runnable(run), states(run)[0][0]) == ([(0, 0)], state)


def test_a_failed_step_stops_a_parallel_plan():
    run = deploying("parallel", "parallel").end_step((1, 0), Failed("Broken", "It broke."))
    assert (runnable(run), run.plan.status) == ([], State.FATAL_ERROR)


def test_a_failed_run_leaves_no_step_in_progress():
    run = deploying("parallel").end_step((0, 0), Done()).end_step((1, 0), Waiting("pods")).fail()
    assert states(run) == [[State.COMPLETE, State.PENDING], [State.FATAL_ERROR, State.PENDING]]
    assert run.plan.phases[1].steps[0].message == "Stopped at: pods"


def test_errors_come_first_among_the_messages():
    run = deploying("parallel").end_step((0, 0), Waiting("pods")).end_step((1, 0), Retry("503"))
    assert progress.step_messages(run.plan) == ['step "done": 503', 'step "done": pods']
