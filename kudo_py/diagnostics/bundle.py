"""Writes the gathered objects and the pods' logs to a folder, redacting all of them."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.diagnostics.gathering import CONTROLLER_FOLDER, GatheredObjects
from kudo_py.diagnostics.redaction import Scrubber, without_old_settings
from kudo_py.diagnostics.secrets import secret_values
from kudo_py.kube import ApiError, Client
from kudo_py.kube.kinds import POD


@dataclass(frozen=True)
class _Folder:
    root: Path

    def write(self, place: PurePosixPath, suffix: str, text: str) -> None:
        path = self.root / f"{place}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        content = text.encode(errors="surrogateescape")
        path.write_bytes(gzip.compress(content) if suffix.endswith(".gz") else content)


async def write_bundle(
    client: Client, found: GatheredObjects, root: Path, log_seconds: int | None
) -> list[str]:
    """Write the bundle, and return the names of the files that report a failure."""
    folder, failures = _Folder(root), dict(found.failures)
    names = {
        each["metadata"].get(key, "") for each in found.objects for key in ("name", "namespace")
    }
    scrubber = Scrubber(secret_values(found.objects, found.secrets.values(), names))
    objects = found.objects
    for place, body in found.single.items():
        folder.write(place, ".yaml", kyaml.dump(scrubber.object(body)))
    for place, bodies in found.lists.items():
        listed = {"apiVersion": bodies[0]["apiVersion"], "kind": f"{bodies[0]['kind']}List"}
        items = [scrubber.object(without_old_settings(body, objects)) for body in bodies]
        folder.write(place, ".yaml", kyaml.dump(listed | {"items": items}))

    family = {_key(body) for body in found.single.values() if body["kind"] == Instance.KIND}
    since = {"sinceSeconds": str(log_seconds)} if log_seconds else {}
    for place, path, query in _log_requests(found):
        try:
            log = (await client.read(path, query | since)).decode(errors="surrogateescape")
        except ApiError as error:
            failures[place] = str(error)
            continue
        if place.is_relative_to(CONTROLLER_FOLDER):
            log = filter_controller_log(family, log)
        folder.write(place, ".log.gz", scrubber.text(log))
    for place, message in failures.items():
        folder.write(place, ".err", scrubber.text(message) + "\n")
    return [f"{place}.err" for place in failures]


def filter_controller_log(instances: set[str], log: str) -> str:
    """Return the controller's log, as text or JSON, without the lines about other Instances."""

    def subject(line: str) -> str | None:
        try:
            return json.loads(line)["instance"] or None
        except (ValueError, KeyError, TypeError):
            words = line.split()[2:3]
            return words[0].removeprefix("instance=") if "instance=" in "".join(words) else None

    return "\n".join(line for line in log.split("\n") if subject(line) in (None, *instances))


def _log_requests(found: GatheredObjects) -> Iterator[tuple[PurePosixPath, str, dict[str, str]]]:
    """Yield the place in the bundle, the API path and the query of each container's log.

    A container that has restarted also has the log of its last attempt, which says why.
    """
    for place, pod in found.single.items():
        if pod["kind"] != POD.name:
            continue
        path = POD.path(pod["metadata"]["namespace"], pod["metadata"]["name"], "log")
        status = pod.get("status", {})
        states = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
        restarted = {each["name"] for each in states if each.get("restartCount")}
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
            name = container["name"]
            yield place.parent / name, path, {"container": name}
            if name in restarted:
                yield (
                    place.parent / f"{name}.previous",
                    path,
                    {"container": name, "previous": "true"},
                )


def _key(body: Json) -> str:
    return f"{body['metadata']['namespace']}/{body['metadata']['name']}"
