"""The walk through one plan: which steps may run, and what their outcomes add up to."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple, TypeVar

from kudo_py.api.operator_version import Phase, Plan, Step
from kudo_py.api.progress import PhaseStatus, PlanStatus, State, StepStatus, TaskProgress
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome, Retry, Waiting
from kudo_py.engine.spec.parsed_version import ParsedVersion

T = TypeVar("T")

_STATE_OF = {
    Done: State.COMPLETE,
    Waiting: State.IN_PROGRESS,
    Retry: State.ERROR,
    Blocked: State.ERROR,
    Failed: State.FATAL_ERROR,
}
_UNDER_WAY = (State.IN_PROGRESS, State.ERROR)


class Position(NamedTuple):
    """Indexes, since KUDO lets names repeat."""

    phase: int
    step: int


def steps_of(plan: Plan) -> Iterator[tuple[Position, Phase, Step]]:
    for phase_index, phase in enumerate(plan.phases or ()):
        for step_index, step in enumerate(phase.steps):
            yield Position(phase_index, step_index), phase, step


def declared_at(plan: Plan, position: Position) -> tuple[Phase, Step]:
    phase = (plan.phases or ())[position.phase]
    return phase, phase.steps[position.step]


def outline(name: str, plan: Plan, state: State) -> PlanStatus:
    phases = (
        PhaseStatus(
            name=phase.name,
            status=state,
            steps=tuple(StepStatus(name=step.name, status=state) for step in phase.steps),
        )
        for phase in plan.phases or ()
    )
    return PlanStatus(name=name, status=state, phases=tuple(phases))


def begun(name: str, plan: Plan, uid: str) -> PlanStatus:
    pending = outline(name, plan, State.PENDING)
    return _summed(
        pending.replace(uid=uid), tuple(_summed_phase(phase) for phase in pending.phases)
    )


def runnable(parsed_version: ParsedVersion, status: PlanStatus) -> list[Position]:
    """The unfinished steps that nothing has to precede."""
    if status.status is not State.IN_PROGRESS:
        return []
    plan = parsed_version.plans[status.name]
    positions = []
    for phase_index, phase in enumerate(plan.phases or ()):
        unfinished = [
            Position(phase_index, step_index)
            for step_index, step in enumerate(status.phases[phase_index].steps)
            if step.status is not State.COMPLETE
        ]
        positions += unfinished[:1] if parsed_version.is_serial(phase.strategy) else unfinished
        if unfinished and parsed_version.is_serial(plan.strategy):
            break
    return positions


def alongside(parsed_version: ParsedVersion, plan_name: str, position: Position) -> list[Position]:
    """A step, and those that may run at the same time as it."""
    plan = parsed_version.plans[plan_name]

    def is_unordered(other: Position, phase: Phase) -> bool:
        return not parsed_version.is_serial(
            phase.strategy if other.phase == position.phase else plan.strategy
        )

    others = (other for other, phase, _ in steps_of(plan) if is_unordered(other, phase))
    return list(dict.fromkeys((position, *others)))


def step_at(status: PlanStatus, position: Position) -> StepStatus:
    return status.phases[position.phase].steps[position.step]


def with_step(status: PlanStatus, position: Position, step: StepStatus) -> PlanStatus:
    phase = status.phases[position.phase]
    steps = replaced(phase.steps, position.step, step)
    phase = phase.replace(steps=steps, status=_sum({each.status for each in steps}))
    return _summed(status, replaced(status.phases, position.phase, phase))


def with_outcome(status: PlanStatus, position: Position, outcome: Outcome) -> PlanStatus:
    step = step_at(status, position)
    state = _STATE_OF[type(outcome)]
    step = step.replace(status=state, message=clipped(outcome.message))
    return with_step(status, position, _at_rest(step) if state.terminal else step)


def continued(failed: PlanStatus, uid: str) -> PlanStatus:
    """For a new run that does only what the failed one left undone."""

    def reopen(step: StepStatus) -> StepStatus:
        if step.status is State.COMPLETE:
            return step
        fresh = StepStatus(name=step.name, status=State.PENDING)
        return fresh.replace(tasks=step.tasks, items=step.items, previous=step.previous)

    phases = (phase.replace(steps=tuple(map(reopen, phase.steps))) for phase in failed.phases)
    return _summed(PlanStatus(name=failed.name, uid=uid), tuple(map(_summed_phase, phases)))


def postponed(status: PlanStatus, by: timedelta) -> PlanStatus:
    def put_off(step: StepStatus) -> StepStatus:
        return step.replace(deadline=times.postponed(step.deadline, by))

    phases = (phase.replace(steps=tuple(map(put_off, phase.steps))) for phase in status.phases)
    return status.replace(phases=tuple(phases))


def with_only_what_is_done(step: StepStatus) -> StepStatus:
    """Another try starts each task afresh, unless it is done."""

    def rewound(tasks: tuple[TaskProgress, ...]) -> tuple[TaskProgress, ...]:
        return tuple(TaskProgress(done=task.done) for task in tasks)

    items = step.items and tuple(item.replace(tasks=rewound(item.tasks)) for item in step.items)
    return step.replace(tasks=rewound(step.tasks), items=items, deadline="")


def stopped(status: PlanStatus, message: str) -> PlanStatus:
    """The plan as failed, with nothing left that claims to be under way."""

    def stop(step: StepStatus) -> StepStatus:
        if step.status not in _UNDER_WAY:
            return step
        note = f"Stopped at: {step.message}" if step.message else "Stopped."
        return _at_rest(step.replace(status=State.FATAL_ERROR, message=note))

    phases = (
        phase.replace(
            status=State.FATAL_ERROR if phase.status in _UNDER_WAY else phase.status,
            steps=tuple(map(stop, phase.steps)),
        )
        for phase in status.phases
    )
    return status.replace(status=State.FATAL_ERROR, message=message, phases=tuple(phases))


def under_way(status: PlanStatus) -> list[str]:
    """What each unfinished step has to say, errors first."""
    steps = [step for phase in status.phases for step in phase.steps if step.status in _UNDER_WAY]
    steps.sort(key=lambda step: step.status is not State.ERROR)
    return [f'step "{step.name}": {step.message}' for step in steps if step.message]


def commands_under_way(status: PlanStatus) -> list[str]:
    return [
        f'Pod {task.pod} (step "{step.name}")'
        for phase in status.phases
        for step in phase.steps
        for tasks in (step.tasks, *(item.tasks for item in step.items or ()))
        for task in tasks
        if task.pod and not task.issued
    ]


def awaiting_approval(phases: tuple[PhaseStatus, ...]) -> list[str]:
    return [step.name for phase in phases for step in phase.steps if step.awaits_approval]


def _at_rest(step: StepStatus) -> StepStatus:
    step = with_only_what_is_done(step).replace(awaits_approval=False, retry_at="")
    if step.status is State.COMPLETE:
        return step.replace(tasks=(), items=None)
    return step if any(task.done for task in step.tasks) else step.replace(tasks=())


def _summed_phase(phase: PhaseStatus) -> PhaseStatus:
    return phase.replace(status=_sum({step.status for step in phase.steps}))


def _summed(status: PlanStatus, phases: tuple[PhaseStatus, ...]) -> PlanStatus:
    state = _sum({phase.status for phase in phases})
    return status.replace(phases=phases, status=state if state.terminal else State.IN_PROGRESS)


def _sum(states: set[State | None]) -> State:
    if State.FATAL_ERROR in states:
        return State.FATAL_ERROR
    if states <= {State.COMPLETE}:
        return State.COMPLETE
    return State.PENDING if states == {State.PENDING} else State.IN_PROGRESS


def replaced(items: tuple[T, ...], index: int, item: T) -> tuple[T, ...]:
    return (*items[:index], item, *items[index + 1 :])
