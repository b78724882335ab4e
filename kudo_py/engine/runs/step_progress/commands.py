"""Chooses where an Exec task's command runs, and lists the commands that a run waits for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import StepStatus, TaskProgress
from kudo_py.api.status import InstanceStatus
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Failed, Outcome, Waiting
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.objects.pods import pod_trouble, without_termination_message
from kudo_py.engine.runs import transitions
from kudo_py.engine.runs.step_progress.steps import Iteration
from kudo_py.errors import listing, suggest

CANNOT_RUN = "CannotRunCommand"
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


class Slot(NamedTuple):
    """The identity of one task in one iteration of one step of one run."""

    run: str
    position: Position
    iteration: Iteration
    task: int


class ExecTarget(NamedTuple):
    """The container in which a command runs."""

    pod: str
    container: str


def selector_of(labels: Mapping[str, str], instance: str) -> str:
    """Return a label selector for these labels among the Instance's pods."""
    confined = {well_known.INSTANCE: instance, **labels}
    return ",".join(f"{key}={value}" for key, value in sorted(confined.items()))


def first_ready(
    pods: Iterable[Json], selector: str, container: str
) -> ExecTarget | Waiting | Failed:
    """Choose the container in the first ready pod, by name."""
    pod = min(filter(_is_ready, pods), key=lambda each: each["metadata"]["name"], default=None)
    if pod is None:
        return Waiting(f"No ready pod has the labels {selector}", stuck=True)
    return target_in_pod(pod, pod["metadata"]["name"], container)


def target_in_pod(
    pod: Json | None, name: str, container: str, *, while_terminating: bool = False
) -> ExecTarget | Waiting | Failed:
    """Choose the container in a pod. The pod need not be ready: the command may make it so."""
    if pod is None:
        return Waiting(f"Pod {name}: it does not exist", stuck=True)
    if "deletionTimestamp" in pod["metadata"] and not while_terminating:
        return Waiting(f"Pod {name}: it is being deleted", stuck=True)
    spec, status = pod["spec"], pod.get("status", {})
    names = [each["name"] for each in (*spec["containers"], *spec.get("initContainers", ()))]
    default = pod["metadata"].get("annotations", {}).get(_DEFAULT_CONTAINER)
    container = container or (default if default in names else names[0])
    if container not in names:
        message = f'Pod {name} has no container "{container}". {suggest(container, names)}'
        return Failed(CANNOT_RUN, message)
    states = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    if any(each["name"] == container and "running" in each.get("state", {}) for each in states):
        return ExecTarget(name, container)
    trouble = without_termination_message(pod_trouble(status))
    return Waiting(f"Pod {name}: {trouble or f'container {container} is not running'}", stuck=True)


def awaited_slots(status: InstanceStatus) -> set[Slot]:
    """Return the commands whose outcome an active run still needs."""
    plans = (transitions.plan_of(status, run) for run in status.active_runs)
    return {
        Slot(plan.uid, position, iteration, index)
        for plan in filter(None, plans)
        for position, _, step in steps_of(plan)
        for iteration, index, task in _tasks_of(step)
        if task.pod
    }


def is_repeatable(task: Task) -> bool:
    """Return whether the task is a command that may run again, even beside its earlier process."""
    return task.spec.idempotent or bool(task.spec.until)


def must_start_no_more(step: StepStatus, iteration: Iteration) -> bool:
    """Return whether a failure rules out further commands. With `need`, only the item's does."""
    failed = {at for at, _, task in _tasks_of(step) if task.pod and task.issued}
    if step.need:
        return iteration in failed
    return bool(failed) or any(item.failure for item in step.items or ())


def once_commands_end(step: StepStatus, tasks: Sequence[Task], outcome: Outcome) -> Outcome:
    """Delay a failure until the step's other commands end, so that their outcomes are known.

    One with `until` may never end. With `need`, none is awaited that can simply run again.
    """
    pods = [
        progress.pod
        for _, index, progress in _running(step)
        if not (is_repeatable(tasks[index]) if step.need else tasks[index].spec.until)
    ]
    if isinstance(outcome, Failed) and not outcome.final and pods:
        return Waiting(f"It will fail when the command in {listing(pods)} ends: {outcome.message}")
    return outcome


def final_if_still_running(step: StepStatus, tasks: Sequence[Task], failure: Failed) -> Failed:
    """Rule out another try if it would repeat a running command that is not idempotent."""
    return _final_unless_repeatable((tasks[at] for _, at, _ in _running(step)), "the step", failure)


def final_if_item_still_runs(
    step: StepStatus, item: int, tasks: Sequence[Task], failure: Failed
) -> Failed:
    """Do as `final_if_still_running` does, for one item."""
    running = (tasks[at] for iteration, at, _ in _running(step) if iteration == item)
    return _final_unless_repeatable(running, "the item", failure)


def _final_unless_repeatable(running: Iterable[Task], subject: str, failure: Failed) -> Failed:
    if failure.final or all(map(is_repeatable, running)):
        return failure
    caution = f"A command may still be running, so {subject} is not tried again."
    return Failed(failure.reason, f"{failure.message.rstrip('.')}. {caution}", final=True)


def _running(step: StepStatus) -> list[tuple[Iteration, int, TaskProgress]]:
    return [(item, at, task) for item, at, task in _tasks_of(step) if task.pod and not task.issued]


def _tasks_of(step: StepStatus) -> Iterator[tuple[Iteration, int, TaskProgress]]:
    yield from ((None, index, task) for index, task in enumerate(step.tasks))
    for iteration, item in enumerate(step.items or ()):
        yield from ((iteration, index, task) for index, task in enumerate(item.tasks))


def _is_ready(pod: Json) -> bool:
    conditions = pod.get("status", {}).get("conditions", ())
    is_ready = any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)
    return is_ready and "deletionTimestamp" not in pod["metadata"]
