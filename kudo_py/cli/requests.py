"""Asking for a plan to be run, and telling the run that answers from every other."""

from dataclasses import dataclass

from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.status import STALLED, Run
from kudo_py.cli.verdicts import is_observed
from kudo_py.engine.blueprint import CLEANUP, Blueprint
from kudo_py.engine.checks import why_not_runnable
from kudo_py.engine.plan_execution import has_new_request
from kudo_py.engine.target import Obstacle, resolve
from kudo_py.errors import KudoError


def check_request(instance: Instance, blueprint: Blueprint | None, plan: str) -> None:
    """Refuses one that the controller would not run, or that would push out someone else's."""
    name, earlier = instance.metadata.name, instance.spec.plan_execution.plan_name
    if instance.deleting:
        if plan != CLEANUP:
            raise KudoError(f'Instance "{name}" is being deleted, so only "{CLEANUP}" can run.')
        return
    if blueprint and (problem := why_not_runnable(blueprint, plan)):
        raise KudoError(problem)
    if isinstance(obstacle := resolve(instance, blueprint), Obstacle):
        raise KudoError(f'Instance "{name}" cannot run a plan now. {obstacle.message}')
    if earlier != plan and has_new_request(instance):
        raise KudoError(
            f'Plan "{earlier}" has been asked for and has not started, and an Instance holds one '
            f"request at a time. Wait for it with `kudo plan status --instance {name} --wait`, or "
            "withdraw it by removing spec.planExecution."
        )


@dataclass
class Answer:
    """Remembers its run, since the status names only that of the latest request."""

    number: int | None = None

    def is_complete(self, written: Instance, instance: Instance | None) -> bool:
        """A verdict on the request in `written`."""
        asked, name = written.spec.plan_execution, written.metadata.name
        title = f'Plan "{asked.plan_name}"'
        if instance is None:
            if written.deleting:
                return True
            raise KudoError(f'Instance "{name}" was deleted before the plan had run.')
        if not is_observed(instance):
            return False
        run = self._run(written, instance)
        if run and run.status is State.COMPLETE:
            return True
        stands = instance.spec.plan_execution == asked and instance.deleting == written.deleting
        if stands and has_new_request(instance):  # Not started, or about to start again.
            stalled = instance.status.condition(STALLED)
            if stalled and not instance.status.active_run:
                raise KudoError(f"{title} cannot start until this is fixed: {stalled.message}")
            return False
        if run is None:
            raise KudoError(f"{title} did not run: the request was replaced or withdrawn.")
        if run.status is State.FATAL_ERROR:
            raise KudoError(f"{title} failed: {run.message}")
        return False

    def _run(self, written: Instance, instance: Instance) -> Run | None:
        uid, status = written.spec.plan_execution.uid, instance.status
        if status.last_request and status.last_request.uid == uid:
            self.number = status.last_request.run
        return next(
            (run for run in status.runs if run.number == self.number or run.uid == uid), None
        )
