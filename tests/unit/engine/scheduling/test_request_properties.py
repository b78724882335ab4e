"""What holds of requests and failures in every order of events. Seeded."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.runs import Cause
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import rollback, transitions
from kudo_py.engine.scheduling import active_runs, follow_ups, plan_runs
from kudo_py.engine.scheduling.decide import decide
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.conditions import Findings, summarise
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, plan, plan_run

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
NOW = datetime(2030, 1, 1, tzinfo=UTC)
PARSED_VERSION = ParsedVersion(
    operator_version(
        parameters=[
            {"name": "a", "value-type": "integer", "default": 0},
            {"name": "b", "value-type": "integer", "default": 0, "trigger": "resize"},
        ],
        plans={
            "deploy": plan("done"),
            "resize": plan("done", onFailure="tell"),
            "update": plan("done", onFailure="rollback"),
            "backup": plan("done", onFailure="tell"),
            "restore": plan("done", onFailure="rollback"),
            "tell": plan("done", onFailure="tell"),
        },
    ),
    KINDS,
)
APPLIES = {"deploy": "ab", "update": "a", "resize": "b"}

events = st.one_of(
    st.tuples(st.just("edit"), st.sampled_from([0, 1, "bad"]), st.integers(0, 1)),
    st.tuples(st.just("ask"), st.sampled_from(["backup", "restore", "update", "typo"])),
    st.sampled_from(["work", "finish", "finish", "fail", "fail"]).map(lambda how: ("run", how)),
    st.sampled_from([("retry",), ("cancel",), ("suspend", True), ("suspend", False)]),
)
histories = st.lists(events, max_size=25)


class Simulation:
    """An Instance, its PlanRuns, and a cluster that holds whatever each plan last applied."""

    def __init__(self, history):
        self.spec, self.annotations, self.status = instance()["spec"], {}, InstanceStatus()
        self.line, self.cluster, self.started = [], {}, {}
        self.reconcile()
        self.play([("run", "finish"), *history])

    def play(self, history):
        for name, *arguments in history:
            getattr(self, name)(*arguments)
            self.reconcile()
        return self

    def drain(self):
        return self.play([("suspend", False), *[("run", "finish")] * (len(self.line) + 4)])

    def edit(self, a, b):
        self.spec = self.spec | {"parameters": {"a": a, "b": b}}

    def suspend(self, suspended):
        self.spec = self.spec | {"suspend": suspended}

    def ask(self, name, **spec):
        uid = f"{len(self.line):02}"
        metadata = {"name": uid, "uid": uid, "generation": 1}
        self.line.append(PlanRun.model_validate(plan_run(name, **spec) | {"metadata": metadata}))

    def retry(self):
        if failed := next((run for run in self.status.runs if run.reason == "F"), None):
            self.ask(failed.plan, retryOf=failed.uid)

    def cancel(self):
        self.annotations = {"kudo.dev/cancel": self.status.run.uid}

    def run(self, how):
        if not (due := next(active_runs.to_advance(self.read(), self.decision_inputs()), None)):
            return
        run, target = due
        values = target.revision.parameters
        self.status = transitions.begin_changes(self.status, self.status.run.uid, target)
        if run.cause is Cause.ROLLBACK and how == "finish":
            self.cluster, self.status = (
                dict(values),
                rollback.complete(self.status, run.uid, target, NOW),
            )
            return
        self.cluster |= {
            key: values[key] for key in APPLIES.get(run.plan, "") if run.cause.lifecycle
        }
        if how == "finish":
            self.status = transitions.complete(self.status, run.uid, target, NOW)
        elif how == "fail":
            self.status = follow_ups.fail(self.status, run.uid, Failed("F", "f"), target, NOW)

    def read(self):
        metadata = {"name": "db", "uid": "u", "generation": 1, "annotations": self.annotations}
        read = Instance.model_validate({"metadata": metadata, "spec": self.spec})
        return read.replace(status=self.status)

    def decision_inputs(self):
        completed = self.status.completed
        revisions = [run.revision for run in self.status.active_runs if run.revision]
        return DecisionInputs(
            resolve(self.read(), PARSED_VERSION),
            completed and DesiredState(PARSED_VERSION, completed),
            [DesiredState(PARSED_VERSION, each) for each in revisions],
            self.line,
        )

    def reconcile(self, now=NOW):
        stored, before = self.status, None
        while self.status != before:
            before = self.status
            self.started |= {run.number: run for run in before.runs}
            self.line = [
                each
                if each.has_ended
                else each.replace(status=plan_runs.status_of(each, self.read(), now))
                for each in self.line
            ]
            self.status = decide(self.read(), self.decision_inputs(), now)
        desired = self.decision_inputs().desired
        findings = Findings(desired if isinstance(desired, Blocker) else None)
        written = summarise(self.read(), stored, findings, now).to_json()
        self.status = InstanceStatus.model_validate(written)


@seeded
@given(histories)
def test_every_plan_run_runs_exactly_once_and_in_order(history):
    simulation = Simulation(history).play([("edit", 5, 5)]).drain()
    started = [run.plan_run for _, run in sorted(simulation.started.items()) if run.plan_run]
    assert started == [each.metadata.name for each in simulation.line]
    assert all(each.has_ended for each in simulation.line)


@seeded
@given(histories)
def test_looking_again_changes_nothing(history):
    simulation = Simulation(history)
    before = simulation.status
    simulation.reconcile(NOW + timedelta(hours=1))
    assert simulation.status == before


@seeded
@given(histories)
def test_the_conditions_tell_the_truth_about_the_cluster(history):
    simulation = Simulation(history).drain()
    status, desired = simulation.status, simulation.decision_inputs().desired
    reason = status.condition("Ready").reason
    if reason == "ResourcesReady":
        assert simulation.cluster == desired.revision.parameters
    else:
        assert status.condition("Stalled")
    if reason == "RolledBack":
        assert simulation.cluster == status.completed.parameters


@seeded
@given(histories)
def test_a_failure_has_at_most_one_remediation_and_a_sound_spec_gets_through(history):
    simulation = Simulation(history).play([("edit", 7, 7)]).drain()
    assert simulation.cluster == {"a": 7, "b": 7}
    sequels = Counter(run.cause for run in simulation.started.values())
    assert sequels[Cause.FAILURE] + sequels[Cause.ROLLBACK] <= history.count(("run", "fail"))
    for number, run in simulation.started.items():
        if run.cause in (Cause.FAILURE, Cause.ROLLBACK):
            assert simulation.started[number - 1].cause not in (Cause.FAILURE, Cause.ROLLBACK)
