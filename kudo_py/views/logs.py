"""Where the logs of a run are, step by step, and their text without secret values.

The caller lists the Jobs and Pods that have the Instance's label, passes them to `run_logs`, reads
each `LogSource`, and passes what it has read through `redacted_text`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.runs import Cause
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.errors import KudoError
from kudo_py.views.runs import RunRecord, find_run


@dataclass(frozen=True)
class LogSource:
    """A container whose log can be read."""

    namespace: str
    pod: str
    container: str


@dataclass(frozen=True)
class OneOffLogs:
    """A Job or a one-off Pod, with the containers of its pods."""

    name: str
    sources: tuple[LogSource, ...]
    """Empty for a Job whose pods are gone, or do not exist yet."""


@dataclass(frozen=True)
class StepLogs:
    phase: str
    step: str
    is_recorded: bool
    """Whether the status still has this step. If not, only its Jobs and Pods name it."""
    state: State | None
    command_output: str
    """The end of what its Exec tasks printed. The controller has redacted it."""
    one_offs: tuple[OneOffLogs, ...]


@dataclass(frozen=True)
class RunLogs:
    steps: tuple[StepLogs, ...]
    """The steps that have started, in the plan's order."""
    has_recorded_steps: bool
    """Whether the run's steps are still recorded, and with them the output of its commands."""
    has_one_offs: bool
    """Whether any Job or one-off Pod of the run still exists."""
    gone: tuple[str, ...]
    """The kind and name of each Job or Pod that the run created and that no longer exists."""

    @property
    def is_empty(self) -> bool:
        return not any(step.command_output or step.one_offs for step in self.steps)


def choose_run(instance: Instance, records: Sequence[RunRecord], which: str | None) -> RunRecord:
    """Return the run that `which` names, or else the latest. Raise unless it has started."""
    started = [each for each in records if each.number and not _only_tidied_up(each)]
    if not (which or started):
        raise KudoError(f'Instance "{instance.metadata.name}" has not run a plan yet.')
    record = find_run(records, which, instance) if which else started[-1]
    if not record.number:
        raise KudoError(f"There are no logs: {record} has not started.")
    return record


def _only_tidied_up(record: RunRecord) -> bool:
    """Return whether it is a `finally` that has completed, and so matters less than its run."""
    run = record.run
    return run is not None and (run.cause, run.status) == (Cause.FINALLY, State.COMPLETE)


def other_namespaces(instance: Instance) -> list[str]:
    """Return the namespaces besides its own in which the Instance has Jobs or one-off Pods."""
    return sorted({entry.namespace for entry in instance.status.inventory if entry.one_off} - {""})


def run_logs(
    instance: Instance, record: RunRecord, jobs: Iterable[Json], pods: Iterable[Json]
) -> RunLogs:
    """Return the log sources of one run. Each Job and Pod must have its apiVersion and kind."""
    pods = _oldest_first(pods)
    one_offs = _one_offs_by_step([*_oldest_first(jobs), *pods], record)
    recorded = {
        (phase.name, step.name): step for _, phase, step in steps_of(record.phases(instance))
    }
    steps = []
    for key in dict.fromkeys((*recorded, *one_offs)):
        step = recorded.get(key)
        if step and step.status is State.PENDING:
            continue
        steps.append(
            StepLogs(
                *key,
                is_recorded=step is not None,
                state=step.status if step else None,
                command_output=step.log if step else "",
                one_offs=tuple(_one_off_logs(body, pods) for body in one_offs.get(key, ())),
            )
        )
    present = {(body["kind"], _name(body)) for bodies in one_offs.values() for body in bodies}
    gone = tuple(
        str(entry)
        for entry in instance.status.inventory
        if entry.one_off and entry.run == record.number and (entry.kind, entry.name) not in present
    )
    return RunLogs(tuple(steps), bool(recorded), bool(one_offs), gone)


def redacted_text(log: bytes, redactor: Redactor) -> str:
    """Decode a container's log, and hide the secret values in it."""
    return redactor.redact(log.decode(errors="replace"))


def _oldest_first(bodies: Iterable[Json]) -> list[Json]:
    return sorted(bodies, key=lambda body: (body["metadata"]["creationTimestamp"], _name(body)))


def _one_offs_by_step(bodies: list[Json], record: RunRecord) -> dict[tuple[str, str], list[Json]]:
    found = defaultdict(list)
    for body in bodies:
        annotations = body["metadata"].get("annotations", {})
        if annotations.get(well_known.RUN) == record.uid and runs_once(body):
            key = annotations.get(well_known.PHASE, ""), annotations.get(well_known.STEP, "")
            found[key].append(body)
    return dict(found)


def _one_off_logs(body: Json, pods: list[Json]) -> OneOffLogs:
    sources = tuple(
        LogSource(pod["metadata"]["namespace"], _name(pod), container["name"])
        for pod in pods
        if pod is body or body["metadata"]["uid"] in _owner_uids(pod)
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"])
    )
    return OneOffLogs(_name(body), sources)


def _owner_uids(pod: Json) -> list[str]:
    return [each["uid"] for each in dig(pod, ("metadata", "ownerReferences")) or ()]


def _name(body: Json) -> str:
    return str(body["metadata"]["name"])
