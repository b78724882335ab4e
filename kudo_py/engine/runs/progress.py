"""Tracks a run's progress through its plan: which steps may run, and the resulting states."""

from datetime import timedelta
from typing import TypeVar

from kudo_py.api.plans import Phase, Plan, Step
from kudo_py.api.progress import (
    ItemProgress,
    PhaseStatus,
    PlanStatus,
    State,
    StepStatus,
    TaskProgress,
)
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome, Retry, Waiting
from kudo_py.engine.base.plan_steps import Position, map_steps, steps_of
from kudo_py.engine.spec.parsed_version import ParsedVersion

T = TypeVar("T")
_Timed = TypeVar("_Timed", StepStatus, ItemProgress)

_STATE_OF = {
    Done: State.COMPLETE,
    Waiting: State.IN_PROGRESS,
    Retry: State.ERROR,
    Blocked: State.ERROR,
    Failed: State.FATAL_ERROR,
}
_ACTIVE = (State.IN_PROGRESS, State.ERROR)


def declared_at(plan: Plan, position: Position) -> tuple[Phase, Step]:
    phase = (plan.phases or ())[position.phase]
    return phase, phase.steps[position.step]


def outline(name: str, plan: Plan, state: State) -> PlanStatus:
    """Return a status for the plan in which every phase and step has this state."""
    phases = (
        PhaseStatus(
            name=phase.name,
            status=state,
            steps=tuple(StepStatus(name=step.name, status=state) for step in phase.steps),
        )
        for phase in plan.phases or ()
    )
    return PlanStatus(name=name, status=state, phases=tuple(phases))


def initial_status(name: str, plan: Plan, uid: str) -> PlanStatus:
    """Return the progress of a run that has just started."""
    pending = outline(name, plan, State.PENDING)
    return _summed(
        pending.replace(uid=uid), tuple(_summed_phase(phase) for phase in pending.phases)
    )


def runnable(parsed_version: ParsedVersion, status: PlanStatus) -> list[Position]:
    """Return the unfinished steps that wait for no other step."""
    if status.status is not State.IN_PROGRESS:
        return []
    plan = parsed_version.plans[status.name]
    positions: list[Position] = []
    for position, phase, _ in steps_of(plan):
        if positions and positions[-1].phase == position.phase:
            if parsed_version.is_serial(phase.strategy):
                continue
        elif positions and parsed_version.is_serial(plan.strategy):
            break
        if step_at(status, position).status is not State.COMPLETE:
            positions.append(position)
    return positions


def concurrent_steps(
    parsed_version: ParsedVersion, plan_name: str, position: Position
) -> list[Position]:
    """Return a step, and those that may run at the same time as it."""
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
    """Replace one step, and derive the states of its phase and the plan again."""
    phase = status.phases[position.phase]
    steps = replaced(phase.steps, position.step, step)
    phase = phase.replace(steps=steps, status=_sum({each.status for each in steps}))
    return _summed(status, replaced(status.phases, position.phase, phase))


def with_outcome(status: PlanStatus, position: Position, outcome: Outcome) -> PlanStatus:
    step = step_at(status, position)
    state = _STATE_OF[type(outcome)]
    step = step.replace(status=state, message=clipped(outcome.message))
    return with_step(status, position, _finished(step) if state.terminal else step)


def for_retry(failed: PlanStatus, uid: str) -> PlanStatus:
    """Return the progress of a new run that does only what the failed one left undone."""

    def reopen(step: StepStatus) -> StepStatus:
        if step.status is State.COMPLETE:
            return step
        fresh = StepStatus(name=step.name, status=State.PENDING)
        items = step.items and tuple(
            item.replace(failure=None, done=item.done and not item.skipped, skipped=False)
            for item in step.items
        )
        return fresh.replace(tasks=step.tasks, items=items, previous=step.previous)

    phases = map_steps(failed, reopen).phases
    return _summed(PlanStatus(name=failed.name, uid=uid), tuple(map(_summed_phase, phases)))


def postponed(status: PlanStatus, by: timedelta) -> PlanStatus:
    """Postpone the deadline of every step and item."""

    def postpone(step: StepStatus) -> StepStatus:
        items = step.items and tuple(
            item.replace(deadline=times.postponed(item.deadline, by)) for item in step.items
        )
        return step.replace(deadline=times.postponed(step.deadline, by), items=items)

    return map_steps(status, postpone)


def with_only_what_is_done(step: StepStatus) -> StepStatus:
    """Reset the step's deadlines and unfinished tasks, so that another try starts them afresh."""
    return rewound(step).replace(items=step.items and tuple(map(rewound, step.items)))


def rewound(progress: _Timed) -> _Timed:
    """Reset the deadline and the unfinished tasks of a step itself, or of one item."""
    tasks = tuple(TaskProgress(done=task.done) for task in progress.tasks)
    return progress.replace(tasks=tasks, timeout="", deadline="")


def stopped(status: PlanStatus, message: str) -> PlanStatus:
    """Mark the plan as failed, and with it every phase and step that is in progress."""

    def stop(step: StepStatus) -> StepStatus:
        if step.status not in _ACTIVE:
            return step
        note = f"Stopped at: {step.message}" if step.message else "Stopped."
        return _finished(step.replace(status=State.FATAL_ERROR, message=note))

    phases = (
        phase.replace(status=State.FATAL_ERROR) if phase.status in _ACTIVE else phase
        for phase in map_steps(status, stop).phases
    )
    return status.replace(status=State.FATAL_ERROR, message=message, phases=tuple(phases))


def step_messages(status: PlanStatus) -> list[str]:
    """Return the messages of the steps that are in progress, errors first."""
    steps = [step for _, _, step in steps_of(status) if step.status in _ACTIVE]
    steps.sort(key=lambda step: step.status is not State.ERROR)
    return [f'step "{step.name}": {step.message}' for step in steps if step.message]


def running_commands(status: PlanStatus) -> list[str]:
    """Describe each command that has started and whose outcome is not known."""
    return [
        f'Pod {task.pod} (step "{step.name}")'
        for _, _, step in steps_of(status)
        for tasks in (step.tasks, *(item.tasks for item in step.items or ()))
        for task in tasks
        if task.pod and not task.issued  # An Exec task sets `issued` when its command fails.
    ]


def awaiting_approval(phases: tuple[PhaseStatus, ...]) -> list[str]:
    """Return the names of the steps that wait for approval."""
    return [step.name for _, _, step in steps_of(phases) if step.awaits_approval]


def _finished(step: StepStatus) -> StepStatus:
    """Drop the details that a step no longer needs once it has ended."""
    step = with_only_what_is_done(step).replace(awaits_approval=False, retry_at="")
    if step.status is State.COMPLETE:
        return step.replace(tasks=(), items=None, need=0)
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
    """Return the tuple with one item replaced."""
    return (*items[:index], item, *items[index + 1 :])
