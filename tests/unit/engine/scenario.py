"""A builder for tests of the engine's decisions: state in, state out, with no cluster or clock.

Each method returns a new scenario. Nothing is decided until `decide` is called.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from kudo_py.api.base import Metadata
from kudo_py.api.instance import Instance, PlanExecution
from kudo_py.api.plan_run import PlanRun, PlanRunSpec
from kudo_py.api.runs import Cause
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Failed, Waiting
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import progress, rollback, transitions
from kudo_py.engine.scheduling import active_runs, follow_ups, run_controls, stuck_runs
from kudo_py.engine.scheduling.cleanup_spec import cleanup_target
from kudo_py.engine.scheduling.decide import decide
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.spec.desired_state import DesiredState, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.conditions import Findings, summarise
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, plan

START = datetime(2030, 1, 1, tzinfo=UTC)
PARAMETERS = [
    {"name": "size", "value-type": "integer", "default": 1},
    {"name": "disk", "value-type": "integer", "default": 1, "trigger": "resize"},
]
PLANS = ("deploy", "update", "upgrade", "resize", "backup", "notify", "repair", "cleanup")
RECOVERY = {"plan": "repair", "after": "5m", "limit": 2}


def new(**plans):
    """Return an Instance with no status. `plans` replace the usual ones, and None removes one."""
    declared = {name: plan("done") for name in PLANS} | plans
    declared = {name: each for name, each in declared.items() if each}
    versions = {
        f"app-{version}": ParsedVersion(
            operator_version({}, declared, PARAMETERS, version=version, recovery=RECOVERY), KINDS
        )
        for version in "12"
    }
    metadata = {"name": "db", "uid": "db-uid", "generation": 1}
    return Scenario(Instance.model_validate(instance() | {"metadata": metadata}), versions)


def installed(**plans):
    """Return an Instance whose `deploy` has completed."""
    return new(**plans).decide().complete().decide()


@dataclass(frozen=True)
class Scenario:
    instance: Instance
    versions: dict[str, ParsedVersion]
    plan_runs: tuple[PlanRun, ...] = ()
    now: datetime = START

    @property
    def status(self):
        return self.instance.status

    @property
    def run(self):
        return self.status.run

    @property
    def running(self):
        """The plan and the cause of the active run, or None."""
        return self.status.active_run and (self.run.plan, self.run.cause)

    @property
    def reasons(self):
        """Why each failed run ended, oldest first."""
        return [run.reason for run in reversed(self.status.runs) if run.reason]

    @property
    def plan(self):
        return self.status.plan_status[self.run.plan]

    @property
    def parsed_version(self):
        return self.versions.get(self.instance.spec.operator_version.name)

    @property
    def desired(self):
        return resolve(self.instance, self.parsed_version)

    @property
    def inputs(self):
        def state_at(revision):
            version = revision and self.versions.get(revision.operator_version)
            return version and DesiredState(version, revision)

        pinned = [state_at(run.revision) for run in self.status.active_runs]
        installed = state_at(self.status.completed)
        return DecisionInputs(self.desired, installed, list(filter(None, pinned)), self.plan_runs)

    @property
    def target(self):
        """The desired state that the active run works from."""
        return self.status.active_run and self.target_of(self.run)

    def target_of(self, run):
        return active_runs.desired_state_of_run(self.instance, run, self.inputs)

    def run_of(self, plan):
        """Return the latest run of a plan, or for None the latest that is not shared."""
        return next(run for run in self.status.runs if run.plan == plan) if plan else self.run

    @property
    def plans(self):
        """The plans that are in progress, and not parked."""
        runs = (self.status.active_run, *self.status.shared_runs)
        return [run.plan for run in runs if run]

    # What people and the cluster do.

    def edit(self, **parameters):
        return self.with_spec(parameters=self.instance.spec.parameters | parameters)

    def upgrade(self, version="2"):
        reference = self.instance.spec.operator_version.replace(name=f"app-{version}")
        return self.with_spec(operator_version=reference)

    def request(self, plan, **fields):
        """Set `spec.planExecution`."""
        return self.with_spec(plan_execution=PlanExecution(plan_name=plan, **fields))

    def create_plan_run(self, plan, **spec):
        name = f"run-{len(self.plan_runs) + 1}"
        plan_run = PlanRun(
            metadata=Metadata(name=name, uid=f"{name}-uid"),
            spec=PlanRunSpec(instance="db", plan=plan, **spec),
        )
        return replace(self, plan_runs=(*self.plan_runs, plan_run))

    def retry(self):
        return self.create_plan_run(self.run.plan, retry_of=self.run.uid)

    def cancel(self, plan=None):
        return self._annotate("kudo.dev/cancel", self.run_of(plan).uid)

    def approve(self, plan=None):
        run = self.run_of(plan)
        steps = progress.awaiting_approval(self.status.plan_status[run.plan].phases)
        return self._annotate("kudo.dev/approve", run_controls.approval(self.instance, run, steps))

    def _annotate(self, key, value):
        return self._with_metadata(annotations=self.instance.metadata.annotations | {key: value})

    def delete(self):
        return self._with_metadata(deletion_timestamp=times.format_time(self.now))

    def after(self, **duration):
        return replace(self, now=self.now + timedelta(**duration))

    def with_spec(self, **fields):
        spec = self.instance.spec.replace(**fields)
        return replace(self, instance=self.instance.replace(spec=spec))

    def with_status(self, status):
        return replace(self, instance=self.instance.replace(status=status))

    def _with_metadata(self, **fields):
        metadata = self.instance.metadata.replace(**fields)
        return replace(self, instance=self.instance.replace(metadata=metadata))

    # What the controller does.

    def decide(self, still_running=(), **changes):
        """`changes` replace the decision inputs that follow from the scenario."""
        changes["still_running"] = {run.uid: still_running for run in self.status.active_runs}
        inputs = self.inputs
        if self.instance.deleting:
            inputs = DecisionInputs(cleanup_target(self.instance, self.parsed_version))
        return self.with_status(decide(self.instance, replace(inputs, **changes), self.now))

    def with_health(self, *, healthy):
        """Bring the conditions up to date, as a write of the status does."""
        findings = Findings(unhealthy=() if healthy else ("Deployment db",))
        return self.with_status(summarise(self.instance, self.status, findings, self.now))

    def change_objects(self, plan=None):
        run = self.run_of(plan)
        return self.with_status(
            transitions.begin_changes(self.status, run.uid, self.target_of(run))
        )

    def end_step(self, position, outcome):
        plan = progress.with_outcome(self.plan, Position(*position), outcome)
        return self.with_status(transitions.with_plan(self.status, plan))

    def reach_approval(self, plan=None):
        """Have the run's first step wait for approval."""
        status, first = self.status.plan_status[self.run_of(plan).plan], Position(0, 0)
        step = progress.step_at(status, first).replace(awaits_approval=True)
        status = progress.with_outcome(progress.with_step(status, first, step), first, Waiting("?"))
        return self.with_status(transitions.with_plan(self.status, status))

    def report(self, outcome, plan=None):
        """Record what holds a run up, as the driver does."""
        uid = self.run_of(plan).uid
        return self.with_status(stuck_runs.with_outcome(self.status, uid, outcome, self.now))

    def complete(self, plan=None):
        run = self.run_of(plan)
        transition = rollback.complete if run.cause is Cause.ROLLBACK else transitions.complete
        return self.with_status(transition(self.status, run.uid, self.target_of(run), self.now))

    def fail(self, plan=None):
        """Fail a run, and start what follows it."""
        run, failure = self.run_of(plan), Failed("Broken", "It broke.")
        status = follow_ups.fail(self.status, run.uid, failure, self.target_of(run), self.now)
        failed = self.with_status(status)
        return failed.decide() if follow_ups.owing(status) else failed

    def drain(self):
        """Complete every run that starts; return the plan and the cause of each."""
        scenario, ran = self.decide(), []
        while scenario.running and len(ran) < 10:
            ran.append(scenario.running)
            scenario = scenario.complete().decide()
        return ran
