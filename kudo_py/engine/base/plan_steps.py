"""Walks the steps of a declared plan, or of a plan's status."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, overload

from kudo_py.api.plans import Phase, Plan, Step
from kudo_py.api.progress import PhaseStatus, PlanStatus, StepStatus


class Position(NamedTuple):
    """The place of a step in its plan. It is by index, since KUDO lets names repeat."""

    phase: int
    step: int


@overload
def steps_of(plan: Plan | Sequence[Phase]) -> Iterator[tuple[Position, Phase, Step]]: ...


@overload
def steps_of(
    plan: PlanStatus | Sequence[PhaseStatus],
) -> Iterator[tuple[Position, PhaseStatus, StepStatus]]: ...


def steps_of(plan: Plan | PlanStatus | Sequence[Any]) -> Iterator[tuple[Position, Any, Any]]:
    """Yield each step of a plan or of a list of phases, in order, with its position and phase."""
    phases: Sequence[Any] = plan if isinstance(plan, Sequence) else plan.phases or ()
    for phase_index, phase in enumerate(phases):
        for step_index, step in enumerate(phase.steps):
            yield Position(phase_index, step_index), phase, step


def map_steps(plan: PlanStatus, change: Callable[[StepStatus], StepStatus]) -> PlanStatus:
    """Apply `change` to each step. The states of the phases and the plan stay as they are."""
    phases = (phase.replace(steps=tuple(map(change, phase.steps))) for phase in plan.phases)
    return plan.replace(phases=tuple(phases))
