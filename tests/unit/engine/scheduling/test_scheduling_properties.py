"""What holds of shared, preempting, parked and follow-up runs in every order of events. Seeded."""

from collections import Counter
from dataclasses import replace
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from kudo_py.api.progress import State
from kudo_py.api.runs import Cause
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed, Waiting
from kudo_py.engine.scheduling import active_runs, follow_ups, plan_runs, run_controls
from tests.support.manifests import plan, step
from tests.unit.engine import scenario

GATE = step("done", approval=True)
PLANS = {
    "update": plan("done", onFailure=["notify", "rollback"], **{"finally": "settle"}),
    "resize": plan(GATE),
    "switchover": plan("done", onFailure=["notify", "repair"], **{"finally": "settle"}),
    "restore": plan(GATE, **{"finally": "settle"}),
    "backup": plan("done", concurrency="shared", **{"finally": "tidy"}),
    "tidy": plan("done", concurrency="shared"),
    "failover": plan("done", concurrency="preempt", onFailure="notify"),
    "fence": plan("done", concurrency="preempt"),
    "settle": plan("done"),
}
REQUESTED = ["switchover", "restore", "backup", "failover", "fence", "typo"]
ACTIONS = ["work", "work", "finish", "fail", "stick", "cancel", "approve"]

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
events = st.one_of(
    st.tuples(st.just("ask"), st.sampled_from(REQUESTED)),
    st.tuples(st.just("act"), st.sampled_from(ACTIONS), st.integers(0, 2)),
    st.tuples(st.just("act"), st.sampled_from(ACTIONS), st.integers(0, 2)),
    st.tuples(st.just("edit"), st.sampled_from([1, 2, "typo"]), st.integers(1, 2)),
    st.sampled_from([("wait",), ("wait",), ("suspend", True), ("suspend", False)]),
)
histories = st.lists(events, min_size=8, max_size=30)


@cache
def installed():
    return scenario.installed(**PLANS)


class Simulation:
    """Plays events, and after each reconciles and stores the status as a controller would."""

    def __init__(self, history):
        self.state, self.statuses, self.runs = installed(), [], {}
        self.settled = []
        """The state after each reconcile."""
        self.play(history)

    def play(self, history):
        for name, *arguments in history:
            getattr(self, name)(*arguments)
            self.reconcile()
        return self

    def drain(self):
        """Approve and finish all that runs, with a spec that can run."""
        parameters = self.state.instance.spec.parameters
        if parameters.get("size") == "typo":
            self.edit(2, parameters["disk"])
        self.play([("suspend", False)])
        for _ in range(200):
            if not self.state.status.active_runs:
                return self
            self.play([("act", "approve", 0), ("act", "finish", 0)])
        raise AssertionError("The runs do not come to an end.")

    def ask(self, name):
        self.state = self.state.create_plan_run(name)

    def edit(self, size, disk):
        self.state = self.state.edit(size=size, disk=disk)

    def suspend(self, suspended):
        self.state = self.state.with_spec(suspend=suspended)

    def wait(self):
        self.state = self.state.after(minutes=6)

    def act(self, action, index):
        state, runs = self.state, self.state.status.active_runs
        if not runs:
            return
        run = runs[index % len(runs)]
        if action in ("cancel", "approve"):
            self.state = getattr(state, action)(run.plan)
        elif run not in (each for each, _ in active_runs.to_advance(state.instance, state.inputs)):
            return
        elif GATE in PLANS.get(run.plan, plan())["phases"][0]["steps"] and not (
            run_controls.approved_steps(state.instance, run, ())
        ):
            self.state = state.reach_approval(run.plan)
        elif action == "fail":
            failure, target = Failed("Broken", "It broke."), state.target_of(run)
            status = follow_ups.fail(state.status, run.uid, failure, target, state.now)
            self.state = state.with_status(status)
        elif action == "stick":
            self.state = state.report(Waiting("ImagePullBackOff", stuck=True), run.plan)
        else:
            state = state.change_objects(run.plan)
            self.state = state.complete(run.plan) if action == "finish" else state

    def reconcile(self):
        state, before = self.state, None
        while state.status != before:
            before = state.status
            self.statuses.append(before)
            self.runs |= {run.uid: run for run in before.runs}
            queue = (
                each
                if each.has_ended
                else each.replace(status=plan_runs.status_of(each, state.instance, state.now))
                for each in state.plan_runs
            )
            state = replace(state, plan_runs=tuple(queue)).decide()
        stored = state.with_health(healthy=True).status.to_json()
        self.state = state.with_status(InstanceStatus.model_validate(stored))
        self.settled.append(self.state)


@seeded
@given(histories)
def test_there_are_never_two_exclusive_runs_nor_two_runs_of_a_plan(history):
    for status in Simulation(history).drain().statuses:
        unended = [run for run in status.runs if not run.status.terminal]
        going = [run for run in unended if run not in status.parked_runs]
        assert len([run for run in going if run.plan not in ("backup", "tidy")]) <= 1
        assert len({run.plan for run in unended}) == len(unended) == len(status.active_runs)
        assert len({run.number for run in status.runs}) == len(status.runs)
        assert all(run.changed_nothing for run in status.parked_runs)


@seeded
@given(histories)
def test_a_preempting_run_waits_only_for_another_and_a_shared_one_for_its_own_plan(history):
    simulation = Simulation(history)
    for state in (each for each in simulation.settled if not each.instance.spec.suspend):
        queued = {each.spec.plan for each in plan_runs.waiting(state.status, state.plan_runs)}
        if queued & {"failover", "fence"}:
            assert state.running[0] in ("failover", "fence")
        if "backup" in queued:
            assert {"backup", "tidy"} & {*state.plans}
        assert not {"backup", "tidy"} <= {*state.plans}
    for run in simulation.drain().runs.values():
        if run.plan in ("failover", "fence"):
            assert run.reason in ("", "Broken", "Cancelled")
        if run.plan in ("backup", "tidy"):
            assert run.reason != "Preempted"


@seeded
@given(histories)
def test_finally_runs_to_its_end_once_after_each_run(history):
    runs = Simulation(history).drain().runs.values()
    owed = [run.number for run in runs if "finally" in PLANS.get(run.plan, {})]
    ended = (run for run in runs if run.reason not in ("Preempted", "Superseded"))
    finals = [run for run in ended if run.cause is Cause.FINALLY]
    assert Counter(run.follows for run in finals) == Counter(owed)
    for run in (each for each in runs if each.cause in (Cause.FAILURE, Cause.ROLLBACK)):
        [last] = [each for each in finals if each.follows == run.follows] or [run]
        assert run.failure.reason == "Broken"
        assert run.number <= last.number


@seeded
@given(histories)
def test_interrupted_work_resumes_and_every_request_ends(history):
    simulation = Simulation(history).drain()
    state, runs = simulation.state, simulation.runs.values()
    assert all(each.has_ended and each.status.run for each in state.plan_runs)
    assert all(run.status.terminal for run in runs)
    last = max((run for run in runs if run.cause.lifecycle), key=lambda run: run.number)
    if state.status.attempted:  # Only a failure or a person leaves a spec unfinished.
        assert last.reason in ("Broken", "Cancelled")
        assert state.status.condition("Stalled")
    else:
        assert state.status.completed.parameters == state.desired.revision.parameters
    simulation.play([("edit", 7, 7)]).drain()
    assert simulation.state.status.completed.parameters == {"size": 7, "disk": 7}
    assert simulation.state.run.status is State.COMPLETE
