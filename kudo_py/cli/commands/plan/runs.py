"""An Instance's runs, from its status and from its PlanRuns, which outlast that."""

from collections.abc import Callable
from dataclasses import dataclass

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import PhaseStatus
from kudo_py.api.status import Run
from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.options import Command
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.output.text import warn
from kudo_py.engine.runs import transitions
from kudo_py.engine.triggers import plan_runs
from kudo_py.errors import KudoError, suggest
from kudo_py.kube import ApiError


@dataclass(frozen=True)
class RunRecord:
    """It has a run, a PlanRun, or both."""

    run: Run | None
    plan_run: PlanRun | None

    @property
    def facts(self) -> Run | PlanRun:
        either = self.run or self.plan_run
        assert either
        return either

    @property
    def plan(self) -> str:
        return self.facts.plan if isinstance(self.facts, Run) else self.facts.spec.plan

    @property
    def number(self) -> int:
        """0 until it starts."""
        return self.facts.number if isinstance(self.facts, Run) else self.facts.status.run

    @property
    def uid(self) -> str:
        return self.facts.uid if isinstance(self.facts, Run) else self.facts.metadata.uid

    @property
    def has_ended(self) -> bool:
        return self.facts.status.terminal if isinstance(self.facts, Run) else self.facts.has_ended

    def phases(self, instance: Instance) -> tuple[PhaseStatus, ...]:
        if self.run and (plan := transitions.plan_of(instance.status, self.run)):
            return plan.phases
        return self.plan_run.status.phases if self.plan_run else ()

    def __str__(self) -> str:
        which = f'PlanRun "{self.plan_run.metadata.name}"' if self.plan_run else None
        return f'{which or f"run {self.number}"} of plan "{self.plan}"'


def run_option(default: str) -> Callable[[Command], Command]:
    text = f"A PlanRun's name, or a run's number in `kudo plan history`. By default {default}."
    return options.name_option("--run", "which", help=text)


async def fetch_plan_runs(cluster: ClusterClient, instance: Instance) -> list[PlanRun]:
    """A role that was written for KUDO does not cover them, and can still read the rest."""
    try:
        bodies = await cluster.list_all(PlanRun)
    except ApiError as error:
        if not (error.forbidden or error.not_found):
            raise
        warn("PlanRuns cannot be listed, so they are left out.")
        return []
    list_all = map(PlanRun.model_validate, bodies)
    return plan_runs.in_order(
        each for each in list_all if each.spec.instance == instance.metadata.name
    )


async def fetch_runs(cluster: ClusterClient, instance: Instance) -> list[RunRecord]:
    """Oldest first, and then those that have not started."""
    unmatched = {each.metadata.uid: each for each in await fetch_plan_runs(cluster, instance)}
    records = [RunRecord(run, unmatched.pop(run.uid, None)) for run in instance.status.runs]
    records += [RunRecord(None, each) for each in unmatched.values()]
    return sorted(records, key=lambda each: (not each.number, each.number))


def find_run(records: list[RunRecord], which: str, instance: Instance) -> RunRecord:
    by_name = {str(each.number): each for each in records if each.number}
    by_name |= {each.plan_run.metadata.name: each for each in records if each.plan_run}
    if which not in by_name:
        hint = suggest(which, by_name) if by_name else "It has had none."
        raise KudoError(f'Instance "{instance.metadata.name}" has no run "{which}". {hint}')
    return by_name[which]
