"""A simulated Instance, and random histories of events for it, for tests of the engine."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from hypothesis import settings
from hypothesis import strategies as st

from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import transitions
from kudo_py.engine.scheduling import active_runs
from kudo_py.engine.scheduling.decide import decide
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.conditions import Findings, summarise
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, plan

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
THEN = datetime(2030, 1, 1, tzinfo=UTC)
PARAMETERS = [
    {"name": "a", "value-type": "integer", "default": 0},
    {"name": "b", "value-type": "integer", "default": 0, "trigger": "resize"},
]
PLANS = {name: plan("done") for name in ("deploy", "update", "upgrade", "resize", "backup")}
APPLIES = {"deploy": "abv", "upgrade": "abv", "update": "a", "resize": "b", "backup": ""}
PARSED_VERSIONS = {
    f"app-{version}": ParsedVersion(
        operator_version(plans=PLANS, parameters=PARAMETERS, version=version), KINDS
    )
    for version in "12"
}
requests = st.none() | st.fixed_dictionaries(
    {
        "planName": st.sampled_from(["backup", "update", "typo"]),
        "uid": st.sampled_from(["", "x", "y"]),
    }
)
specs = st.builds(
    instance,
    version=st.sampled_from("11223"),
    request=requests,
    a=st.sampled_from([0, 1, "1", "bad"]),
    b=st.integers(0, 1),
)
histories = st.lists(specs | st.sampled_from(["work", "finish", "fail"]), max_size=14)


@dataclass
class Simulation:
    """An Instance, and a cluster that holds whatever each plan last applied."""

    manifest: dict = field(default_factory=instance)
    status: InstanceStatus = field(default_factory=InstanceStatus)
    generation: int = 1
    cluster: dict = field(default_factory=dict)

    def read(self):
        metadata = {"name": "db", "uid": "u", "generation": self.generation}
        return Instance.model_validate(self.manifest | {"metadata": metadata}).replace(
            status=self.status
        )

    def decision_inputs(self):
        def target_of(revision):
            return revision and DesiredState(PARSED_VERSIONS[revision.operator_version], revision)

        current, run = self.read(), self.status.active_run
        desired = resolve(current, PARSED_VERSIONS.get(current.spec.operator_version.name))
        pinned = [target_of(run.revision)] if run and run.revision else []
        return DecisionInputs(desired, target_of(self.status.completed), pinned)

    def reconcile(self, now=THEN):
        stored, desired = self.status, self.decision_inputs().desired
        for _ in range(2):  # The second finds the run that the first has started, or ended.
            self.status = decide(self.read(), self.decision_inputs(), now)
        blocker = desired if isinstance(desired, Blocker) else None
        written = summarise(self.read(), stored, Findings(blocker), now).to_json()
        self.status = InstanceStatus.model_validate(written)

    def happen(self, event):
        if isinstance(event, dict):
            self.manifest, self.generation = event, self.generation + 1
        elif due := next(active_runs.to_advance(self.read(), self.decision_inputs()), None):
            run, target = due
            self.status = transitions.begin_changes(self.status, run.uid, target)
            values = target.revision.parameters | {"v": target.parsed_version.name}
            self.cluster |= {key: values[key] for key in APPLIES[run.plan]}
            if event == "finish":
                self.status = transitions.complete(self.status, run.uid, target, THEN)
            elif event == "fail":
                self.status = transitions.fail(self.status, run.uid, Failed("F", "f"), THEN)
        self.reconcile()


def after(history):
    simulation = Simulation()
    simulation.reconcile()
    for event in history:
        simulation.happen(event)
    return simulation
