"""What holds for every plan and for every order of events. Seeded, so each run is the same."""

from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from kudo_py.api.progress import State
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Retry, Waiting
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import progress
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.events import events_between
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, phase
from tests.support.samples.simulation import THEN, after, histories, seeded

strategies = st.sampled_from(["serial", "parallel"])
phases = st.builds(
    lambda steps, strategy: phase("p", *["done"] * steps, strategy=strategy),
    st.integers(0, 3),
    strategies,
)
plans = st.fixed_dictionaries({"strategy": strategies, "phases": st.lists(phases, max_size=4)})
setbacks = st.sampled_from([Waiting("w"), Retry("r"), Blocked("B", "b")])
outcomes = st.just(Done()) | setbacks


def begin(declared):
    parsed_version = ParsedVersion(operator_version(plans={"deploy": declared}), KINDS)
    return parsed_version, progress.initial_status("deploy", parsed_version.plans["deploy"], "uid")


def must_precede(declared, one, other):
    if one.phase != other.phase:
        return declared["strategy"] == "serial" and one.phase < other.phase
    return declared["phases"][one.phase]["strategy"] == "serial" and one.step < other.step


@seeded
@given(plans, st.data())
def test_exactly_the_steps_that_nothing_must_precede_may_run(declared, data):
    parsed_version, status = begin(declared)
    left = {position for position, _, _ in steps_of(parsed_version.plans["deploy"])}
    for _ in range(30):
        free = {each for each in left if not any(must_precede(declared, o, each) for o in left)}
        assert set(progress.runnable(parsed_version, status)) == free
        assert (status.status is State.COMPLETE) == (not left)
        if not left:
            return
        position, outcome = data.draw(st.sampled_from(sorted(free))), data.draw(outcomes)
        status = progress.with_outcome(status, position, outcome)
        left -= {position} if outcome == Done() else set()


@seeded
@given(plans, st.data())
def test_a_run_ends_within_one_verdict_for_each_step(declared, data):
    parsed_version, status = begin(declared)
    verdicts = []
    for _ in steps_of(parsed_version.plans["deploy"]):
        if runnable := progress.runnable(parsed_version, status):
            verdicts.append(data.draw(st.sampled_from([Done(), Done(), Failed("F", "f")])))
            status = progress.with_outcome(status, runnable[-1], verdicts[-1])
    assert status.status is (State.COMPLETE if set(verdicts) <= {Done()} else State.FATAL_ERROR)
    assert progress.runnable(parsed_version, status) == []


@seeded
@given(histories)
def test_deciding_again_changes_nothing(history):
    simulation = after(history)
    before = simulation.status
    simulation.reconcile(now=THEN + timedelta(hours=1))
    assert simulation.status == before
    assert list(events_between(before, simulation.status)) == []


@seeded
@given(histories)
def test_ready_means_that_the_cluster_has_the_present_spec(history):
    simulation = after(history)
    for _ in range(6):
        simulation.happen("finish")
    status, desired = simulation.status, simulation.decision_inputs().desired
    if isinstance(desired, Blocker) or status.attempted:
        assert status.condition("Ready").status == "False"
        assert isinstance(desired, Blocker) or status.condition("Stalled")
    else:
        assert status.condition("Ready").status == "True"
        assert status.active_run is None
        assert simulation.cluster == desired.revision.parameters | {
            "v": desired.parsed_version.name
        }


@seeded
@given(histories)
def test_a_sound_new_spec_always_gets_through(history):
    simulation = after([*history, instance(version="2", a=7, b=7), *["finish"] * 4])
    assert simulation.cluster == {"a": 7, "b": 7, "v": "app-2"}
    assert simulation.status.condition("Ready").status == "True"


def test_git_cannot_bring_back_a_request_that_has_left_the_history():
    restore = instance(request={"planName": "backup", "uid": "x"})
    updates = [event for a in range(12) for event in (instance(a=a), "finish")]
    by_hand = instance(request={"planName": "backup", "uid": "y"})
    simulation = after(["finish", restore, "finish", *updates, by_hand, "finish", "finish"])
    last = simulation.status.run
    simulation.happen(restore)
    assert simulation.status.run == last
