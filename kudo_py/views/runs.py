"""An Instance's runs, from its status and from its PlanRuns, which outlast the status's list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import PhaseStatus, PlanStatus, State
from kudo_py.api.runs import Cause, Run
from kudo_py.engine.base.times import parse_time
from kudo_py.engine.runs import transitions
from kudo_py.engine.scheduling import plan_runs, plan_selection
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, suggest
from kudo_py.views.plans import plan_statuses


@dataclass(frozen=True)
class RunRecord:
    """One run, as the Instance's status records it, or as its PlanRun does, or both."""

    run: Run | None
    plan_run: PlanRun | None

    @property
    def source(self) -> Run | PlanRun:
        """The record to read from: the Instance's, if there is one."""
        either = self.run or self.plan_run
        assert either
        return either

    @property
    def plan(self) -> str:
        return self.source.plan if isinstance(self.source, Run) else self.source.spec.plan

    @property
    def number(self) -> int:
        """The run's number, which is 0 until it starts."""
        return self.source.number if isinstance(self.source, Run) else self.source.status.run

    @property
    def uid(self) -> str:
        return self.source.uid if isinstance(self.source, Run) else self.source.metadata.uid

    @property
    def has_ended(self) -> bool:
        source = self.source
        return source.status.terminal if isinstance(source, Run) else source.has_ended

    def phases(self, instance: Instance) -> tuple[PhaseStatus, ...]:
        """Return the run's phases, or none if a later run of its plan has replaced them."""
        if self.run and (plan := transitions.plan_of(instance.status, self.run)):
            return plan.phases
        return self.plan_run.status.phases if self.plan_run else ()

    def __str__(self) -> str:
        which = f'PlanRun "{self.plan_run.metadata.name}"' if self.plan_run else None
        return f'{which or f"run {self.number}"} of plan "{self.plan}"'


@dataclass(frozen=True)
class RunSummary:
    """One line of the list of runs."""

    number: int | None
    """The run's number, or None until it starts."""
    uid: str
    plan: str
    cause: Cause
    state: State
    started_at: str
    finished_at: str
    plan_run: str
    """The name of the PlanRun that requested it, if one did."""
    reason: str
    message: str

    @property
    def duration(self) -> timedelta | None:
        """How long the run took, or None unless it has both started and ended."""
        if not (self.started_at and self.finished_at):
            return None
        return parse_time(self.finished_at) - parse_time(self.started_at)


@dataclass(frozen=True)
class LatestRun:
    """When a plan last ran, and with what result."""

    plan: str
    state: State
    is_running: bool
    time: str | None
    """When the run started if it is running, and otherwise when it ended."""


@dataclass(frozen=True)
class QueuedRun:
    """A run that waits to start."""

    plan: str
    origin: str
    """What asks for it, such as "PlanRun db-backup-x7k2p" or "finally of run 4"."""


def plan_runs_for(instance: Instance, in_namespace: Iterable[PlanRun]) -> list[PlanRun]:
    """Return the Instance's own PlanRuns, oldest first."""
    name = instance.metadata.name
    return plan_runs.in_order(each for each in in_namespace if each.spec.instance == name)


def run_records(instance: Instance, own_plan_runs: Iterable[PlanRun]) -> list[RunRecord]:
    """Return the runs that have started, oldest first, and then those that have not."""
    unmatched = {each.metadata.uid: each for each in own_plan_runs}
    records = [RunRecord(run, unmatched.pop(run.uid, None)) for run in instance.status.runs]
    records += [RunRecord(None, each) for each in unmatched.values()]
    return sorted(records, key=lambda each: (not each.number, each.number))


def find_run(records: Sequence[RunRecord], which: str, instance: Instance) -> RunRecord:
    """Return the run with this number, or whose PlanRun has this name. Raise if there is none."""
    by_name = {str(each.number): each for each in records if each.number}
    by_name |= {each.plan_run.metadata.name: each for each in records if each.plan_run}
    if which not in by_name:
        hint = suggest(which, by_name) if by_name else "It has had none."
        raise KudoError(f'Instance "{instance.metadata.name}" has no run "{which}". {hint}')
    return by_name[which]


def run_summary(record: RunRecord) -> RunSummary:
    source = record.source
    outcome = source if isinstance(source, Run) else source.status
    return RunSummary(
        number=record.number or None,
        uid=record.uid,
        plan=record.plan,
        cause=source.cause if isinstance(source, Run) else plan_runs.cause_of(source),
        state=outcome.status or State.PENDING,
        started_at=outcome.started_at,
        finished_at=outcome.finished_at,
        plan_run=source.plan_run if isinstance(source, Run) else source.metadata.name,
        reason=outcome.reason,
        message=outcome.message,
    )


def latest_runs(instance: Instance, parsed_version: ParsedVersion | None) -> list[LatestRun]:
    """Return the latest run of each plan, in order of the plans' names."""
    plans = plan_statuses(instance, parsed_version).values()
    return [_latest_run(instance, plan) for plan in plans]


def queued_runs(instance: Instance, own_plan_runs: Sequence[PlanRun]) -> list[QueuedRun]:
    """Return the runs that wait to start: follow-ups, lifecycle plans and then PlanRuns."""
    status = instance.status
    followed = {run.follows for run in status.active_runs}
    owed: list[QueuedRun] = []
    for run in (each for each in status.runs if each.next_follow_up):
        plans = [(plan, "onFailure") for plan in run.on_failure] + [(run.finally_plan, "finally")]
        not_begun = plans[1:] if run.number in followed else plans
        owed += (QueuedRun(plan, f"{why} of run {run.number}") for plan, why in not_begun if plan)
    if status.attempted and status.active_run and plan_selection.is_waiting(status):
        owed += (QueuedRun(plan, "for the spec") for plan in status.attempted.remaining)
    queue = plan_runs.waiting(status, own_plan_runs)
    return owed + [QueuedRun(each.spec.plan, f"PlanRun {each.metadata.name}") for each in queue]


def follows_a_failure(run: Run) -> bool:
    """Return whether the run only responds to another's failure, which matters more."""
    return run.cause.follow_up and (run.cause is not Cause.FINALLY or run.failure is not None)


def has_failed_for_good(run: Run) -> bool:
    """Return whether the run has failed, and no other takes its place unasked."""
    starts_again = run.reason == transitions.PREEMPTED and run.resumes_if_preempted
    is_replaced = run.reason == transitions.SUPERSEDED or starts_again
    return run.status is State.FATAL_ERROR and not is_replaced


def _latest_run(instance: Instance, plan: PlanStatus) -> LatestRun:
    if plan.status is None or plan.status is State.NEVER_RUN:
        return LatestRun(plan.name, State.NEVER_RUN, is_running=False, time=None)
    run = next((run for run in instance.status.runs if run.uid == plan.uid), None)
    if run and not run.status.terminal:
        return LatestRun(plan.name, plan.status, is_running=True, time=run.started_at)
    time = run.finished_at if run else plan.last_updated_timestamp
    return LatestRun(plan.name, plan.status, is_running=False, time=time)
