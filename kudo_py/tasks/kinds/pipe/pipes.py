"""Builds a Pipe task's pod and artifacts. Their names are KUDO's, which running pods mount."""

import base64
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.tasks import PipeEntry, Task
from kudo_py.engine.base.trees import dig, maps_in, merged
from kudo_py.engine.objects.artifacts import reader_container
from kudo_py.engine.objects.metadata import StandardMetadata
from kudo_py.errors import KudoError, suggest

READER = "waiter"

ARTIFACT_KINDS = ("Secret", "ConfigMap")
_KEY = re.compile(r"[-\w]+", re.ASCII)
_DATA_KEY = re.compile(r"[-.\w]+", re.ASCII)
_FOR_EVER = str(2**31 - 1)


class PipeError(KudoError):
    """A mistake in a Pipe's pod or files. It never quotes a file, which may hold a key."""


def entry_problems(entry: PipeEntry) -> Iterator[str]:
    """Yield the mistakes in an entry of `pipe`, each worded to follow the task's name."""
    subject = f'has the pipe entry "{entry.key}"'
    if not _KEY.fullmatch(entry.key):
        yield f'{subject}, whose `key` must be made of letters, digits, "-" and "_".'
    if bool(entry.file) == bool(entry.env_file):
        yield f"{subject}, which needs exactly one of `file` and `envFile`."
    if entry.kind not in ARTIFACT_KINDS:
        hint = suggest(entry.kind, ARTIFACT_KINDS)
        yield f'{subject} of the unknown kind "{entry.kind}". {hint}'


def artifact_kinds(task: Task) -> set[str]:
    return {entry.kind for entry in task.spec.pipe or ()} & {*ARTIFACT_KINDS}


def artifact_names(task: Task, prefix: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return each key of a task, with the name of the object that stores its file."""
    return [(each.key, name_from(*prefix, task.name, each.key)) for each in task.spec.pipe or ()]


def artifact_refs(task: Task, standard: StandardMetadata) -> list[ObjectRef]:
    """Return the objects in which a task keeps files."""
    return [
        ObjectRef(api_version="v1", kind=entry.kind, name=_name(standard, task, entry.key))
        for entry in task.spec.pipe or ()
    ]


def name_from(*parts: str) -> str:
    return ".".join(re.sub(r"[^a-z0-9]", "", part.lower()) for part in parts)


def pod(written: Any, task: Task, standard: StandardMetadata) -> Json:
    """Return the template's pod, with a container that keeps it running while files are read."""
    writer, mount = _writer_and_mount(written)
    folder = posixpath.normpath(str(mount.get("mountPath"))).rstrip("/") + "/"
    for path in map(path_of, task.spec.pipe or ()):
        if not path.startswith(folder):
            raise PipeError(f"{path} is not under {folder}, where the pod mounts its volume.")
    reader = reader_container(writer, READER, ["sleep", _FOR_EVER], [mount])
    spec = {"terminationGracePeriodSeconds": 1, **written["spec"]}
    spec |= {"restartPolicy": "OnFailure", "containers": [reader]}
    body = merged(
        written | {"spec": spec}, ("metadata",), {"name": _name(standard, task, "pipepod")}
    )
    return merged(body, ("metadata", "annotations"), {well_known.PIPE_POD: "true"})


def path_of(entry: PipeEntry) -> str:
    return posixpath.normpath(entry.file or entry.env_file)


def artifact(entry: PipeEntry, content: bytes, task: Task, standard: StandardMetadata) -> Json:
    """Return the Secret or ConfigMap that stores a file."""
    metadata = {"name": _name(standard, task, entry.key)}
    body: Json = {"apiVersion": "v1", "kind": entry.kind, "metadata": metadata}
    path = path_of(entry)
    files = {posixpath.basename(path): content} if entry.file else _variables(path, content)
    encoded = {key: base64.b64encode(value).decode() for key, value in files.items()}
    if entry.kind == "Secret":
        return body | {"type": "Opaque", "data": encoded}
    if entry.file:
        return body | {"binaryData": encoded}
    return body | {"data": {key: value.decode() for key, value in files.items()}}


def _name(standard: StandardMetadata, task: Task, last: str) -> str:
    return name_from(
        standard.instance, standard.plan, standard.phase, standard.step, task.name, last
    )


def _writer_and_mount(written: Any) -> tuple[Json, Json]:
    spec = dig(written, ("spec",))
    is_pod = (dig(written, ("apiVersion",)), dig(written, ("kind",))) == ("v1", "Pod")
    if not (is_pod and isinstance(spec, dict) and isinstance(written.get("metadata") or {}, dict)):
        raise PipeError("a Pipe's template must be one Pod, with apiVersion v1 and a spec.")
    writers = maps_in(spec.get("initContainers"))
    if spec.get("containers") or len(writers) != 1:
        raise PipeError("a Pipe's pod must have one init container, and no `containers`.")
    if spec.get("restartPolicy") not in (None, "", "OnFailure"):
        raise PipeError("a Pipe's pod must have the restartPolicy OnFailure, or none.")
    shared = [each.get("name") for each in maps_in(spec.get("volumes")) if "emptyDir" in each]
    mounts = [
        each for each in maps_in(writers[0].get("volumeMounts")) if [each.get("name")] == shared
    ]
    if not mounts:
        raise PipeError("a Pipe's pod must have one emptyDir volume, which its container mounts.")
    return writers[0], mounts[0]


def _variables(path: str, content: bytes) -> dict[str, bytes]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise PipeError(f"{path} is not UTF-8 text. Keep it with `file` instead.") from None
    variables = {}
    for number, whole_line in enumerate(text.split("\n"), start=1):
        line = whole_line.lstrip().removesuffix("\r")
        if not line or line.startswith("#"):
            continue
        key, equals, value = line.partition("=")
        if not (equals and _DATA_KEY.fullmatch(key)):
            raise PipeError(f"line {number} of {path} is not KEY=VALUE.")
        variables[key] = value.encode()
    return variables
