"""Decides how an Apply task takes files from its Job. Nothing here does I/O.

Nothing can be read from a container that has ended, and a termination message is small and not
secret. So the Job gets a second container, the reader, which runs until it is told to stop.
"""

import base64
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.names import DNS_LABEL
from kudo_py.api.parameters import Parameter
from kudo_py.api.tasks import Task, TaskOutput
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.base.limits import MAX_OUTPUT_BYTES
from kudo_py.engine.base.outcome import Failed, Waiting
from kudo_py.engine.base.trees import dig, maps_in, merged
from kudo_py.engine.objects.artifacts import MAX_ARTIFACT_BYTES, reader_container
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.validation import repeats
from kudo_py.errors import KudoError

JOB = ("batch", "Job")
READER = "kudo-outputs"
NO_SUCH_FILE = 44
INVALID = "InvalidOutput"

_POD = ("spec", "template", "spec")
_RESULT_FILE, _SUCCESS = "/dev/termination-log", "dismissed"  # Writable in any container.
_AWAIT_STOP = (
    f"trap 'exit 143' TERM; until [ -s {_RESULT_FILE} ]; do sleep 1; done; "
    f"grep -qx {_SUCCESS} {_RESULT_FILE}"
)
_USE_A_SECRET = "To keep it in a Secret, give it `secret: true` in the task's `outputs`."


class JobError(KudoError):
    """The Job is not one from which files can be taken."""


class FinishedPod(NamedTuple):
    """A pod in which only the reader is left."""

    pod: str
    uid: str
    succeeded: bool


def files_of(task: Task) -> list[TaskOutput]:
    return [each for each in task.spec.outputs if each.file]


def problems(task: Task) -> Iterator[str]:
    """Yield the mistakes in a task's `outputs`, each worded to follow the task's name."""
    for name in repeats(each.name for each in task.spec.outputs):
        yield f'sets the output "{name}" twice. Remove one.'
    for entry in task.spec.outputs:
        subject = f'has the output "{entry.name}", which'
        if not outputs.is_name(entry.name):
            yield f"{subject} {outputs.NOT_A_NAME}"
        if bool(entry.file) == bool(entry.value):
            yield f"{subject} needs exactly one of `file` and `value`."
        elif entry.value and (entry.secret or entry.type or entry.default is not None):
            yield f"{subject} has a `value`, and so can have no `secret`, `type` or `default`."
        try:
            typed_value(Parameter(value_type=entry.type), entry.default)
        except BadValueError as error:
            yield f"{subject} {error}"


def with_reader(job: Json, files: list[TaskOutput]) -> Json:
    """Return the Job with a reader container that mounts the files' volumes."""
    containers = maps_in(dig(job, (*_POD, "containers")))
    if dig(job, (*_POD, "restartPolicy")) != "Never":
        raise JobError("a Job that gives outputs must have the restartPolicy Never.")
    found = [_writer_and_mount(containers, entry) for entry in files]
    mounts = {mount["mountPath"]: mount for _, mount in found}
    command = ["sh", "-c", _AWAIT_STOP]
    reader = reader_container(found[0][0], READER, command, list(mounts.values()))
    job = merged(job, ("metadata", "annotations"), {well_known.AWAITS_READING: "true"})
    return merged(job, _POD, {"containers": [*containers, reader]})


def finished_pod_in(pods: Json | None) -> FinishedPod | Waiting:
    """Return the first pod of the list in which only the reader still runs."""
    for pod in pods["items"] if pods else ():
        statuses = pod["status"].get("containerStatuses", ())
        states = {each["name"]: each.get("state", {}) for each in statuses}
        is_readable = "running" in states.pop(READER, {})
        if is_readable and all("terminated" in state for state in states.values()):
            succeeded = not any(state["terminated"]["exitCode"] for state in states.values())
            return FinishedPod(pod["metadata"]["name"], pod["metadata"]["uid"], succeeded)
    return Waiting("")


def read_command(entry: TaskOutput) -> list[str]:
    return ["sh", "-c", f'[ -f "$1" ] || exit {NO_SUCH_FILE}; exec cat "$1"', "sh", entry.file]


def stop_command(failure: Failed | None) -> list[str]:
    """Return the command that stops the reader.

    With a failure it fails the Job too, so that no crash can turn that into a success.
    """
    result = failure.message if failure else _SUCCESS
    return ["sh", "-c", f'printf %s "$1" > {_RESULT_FILE}', "sh", result]


def default_of(entry: TaskOutput) -> bytes | None:
    """Return an output's default as the content of a file, or None if it has none."""
    value = typed_value(Parameter(value_type=entry.type), entry.default)
    if value is None:
        return None
    return (value if isinstance(value, str) else canonical(value)).encode()


def value_in(entry: TaskOutput, content: bytes) -> Any | Failed:
    """Parse a file's content. No failure quotes it, since it may hold a secret."""
    if len(content.strip()) > MAX_OUTPUT_BYTES:
        problem = f"is over {MAX_OUTPUT_BYTES // 1024} KiB, which is all that status takes."
        return output_failure(entry, f"{problem} {_USE_A_SECRET}", "OutputTooLarge")
    try:
        return typed_value(Parameter(value_type=entry.type), content.decode("utf-8-sig").strip())
    except UnicodeDecodeError:
        return output_failure(entry, f"is not UTF-8 text. {_USE_A_SECRET}")
    except BadValueError:
        return output_failure(
            entry, f"is not a valid {entry.type}. Correct the Job, or the `type`."
        )


def secret_name(entry: TaskOutput, instance: str) -> str:
    name = entry.name
    if not DNS_LABEL.fullmatch(name):  # "a_b" and "a.b" must not meet.
        name = f"{re.sub('[^a-z0-9]+', '-', name.lower())[:54]}-{digest_of(name)[:8]}"
    return f"{instance}-output-{name}"


def secret_for(entry: TaskOutput, content: bytes, instance: str) -> Json | Failed:
    """Return the Secret that stores a secret output."""
    if len(content) > MAX_ARTIFACT_BYTES:
        return output_failure(
            entry, "is over 1 MiB, which is all that a Secret holds.", "OutputTooLarge"
        )
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": secret_name(entry, instance)},
        "data": {"value": base64.b64encode(content).decode()},
    }


def not_public(entry: TaskOutput) -> Failed:
    problem = f"holds the value of a secret parameter or input. {_USE_A_SECRET}"
    return output_failure(entry, problem, "SecretInOutput")


def output_failure(entry: TaskOutput, problem: str, reason: str = INVALID) -> Failed:
    return Failed(reason, f'Output "{entry.name}": {entry.file} {problem}', final=True)


def _writer_and_mount(containers: list[Json], entry: TaskOutput) -> tuple[Json, Json]:
    path = posixpath.normpath(entry.file)
    above = {
        folder: (container, mount)
        for container in reversed(containers)
        for mount in maps_in(container.get("volumeMounts"))
        if path.startswith(folder := posixpath.normpath(str(mount.get("mountPath"))) + "/")
    }
    if above:
        return above[max(above, key=len)]
    raise JobError(
        f'{entry.file}, the file of output "{entry.name}", is on none of the Job\'s volumes. '
        "Mount an emptyDir at its folder."
    )
