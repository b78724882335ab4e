"""Fetches an Instance's runs, and declares the --run flag that chooses one."""

from collections.abc import Callable

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.options import Command
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.output.text import warn
from kudo_py.kube import ApiError
from kudo_py.views.runs import RunRecord, plan_runs_for, run_records


def run_option(default: str) -> Callable[[Command], Command]:
    text = f"A PlanRun's name, or a number from `kudo plan history`. The default is {default}."
    return options.name_option("--run", "which", help=text)


async def fetch_plan_runs(cluster: ClusterClient, instance: Instance) -> list[PlanRun]:
    """Return the Instance's PlanRuns, or warn and return none if they cannot be listed.

    A role that was written for KUDO does not cover them, and can still read everything else.
    """
    try:
        bodies = await cluster.list_all(PlanRun)
    except ApiError as error:
        if not (error.forbidden or error.not_found):
            raise
        warn("PlanRuns cannot be listed, so they are left out.")
        return []
    return plan_runs_for(instance, map(PlanRun.model_validate, bodies))


async def fetch_runs(cluster: ClusterClient, instance: Instance) -> list[RunRecord]:
    return run_records(instance, await fetch_plan_runs(cluster, instance))
