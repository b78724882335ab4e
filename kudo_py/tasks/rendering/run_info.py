"""What templates know of the run that renders them."""

from dataclasses import dataclass, replace
from typing import Self

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import Revision, Run
from kudo_py.engine.runs.unfinished import UnfinishedSpec, unfinished_specs
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.inputs import resolve_inputs


@dataclass(frozen=True)
class RunInfo:
    number: int
    uid: str
    inputs: Json
    previous: Revision | None
    started_at: str = ""
    unfinished: tuple[UnfinishedSpec, ...] = ()
    """The other specs with which its steps are asked as `previous`, newest first."""

    @classmethod
    def of(cls, run: Run, previous: Revision | None) -> Self:
        return cls(run.number, run.uid, run.inputs, previous, run.started_at)

    @classmethod
    def under_way(cls, run: Run, instance: Instance, target: DesiredState) -> Self:
        """The run that the Instance is in."""
        unfinished = _unfinished(instance, target) if run.cause.lifecycle else ()
        return replace(cls.of(run, instance.status.completed), unfinished=unfinished)

    @classmethod
    def imagined(cls, instance: Instance, target: DesiredState, plan: str) -> Self:
        """The Instance's next run, with the default of each input."""
        status = instance.status
        inputs, _ = resolve_inputs(target.parsed_version, plan, {})
        number = status.run.number + 1 if status.run else 1
        is_lifecycle = plan in target.parsed_version.lifecycle_plans
        unfinished = _unfinished(instance, target) if is_lifecycle else ()
        return cls(number, "", inputs, status.completed, unfinished=unfinished)


def _unfinished(instance: Instance, target: DesiredState) -> tuple[UnfinishedSpec, ...]:
    specs = unfinished_specs(instance, target.revision)
    return specs if specs and target.parsed_version.reads_previous else ()
