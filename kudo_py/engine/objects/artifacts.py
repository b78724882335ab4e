"""The Secrets and ConfigMaps with a pod's files or a key, which no template can render again."""

import re

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.status import InstanceStatus

MAX_ARTIFACT_BYTES = 1024 * 1024
"""The most that a Secret or a ConfigMap holds."""

AUTHORITY_SUFFIX = "-kudo-ca"
"""Follows the Instance's name in that of the Secret with its certificate authority."""

_SMALL = {"cpu": "100m", "memory": "32Mi"}
# They are known by their names, so that those of an earlier release count too.
_OF_A_PIPE = re.compile(r"[a-z0-9]*\.(?P<plan>[a-z0-9]*)(\.[a-z0-9]*){4}")
_OF_A_JOB = "-output-"


def is_artifact(entry: InventoryEntry) -> bool:
    """Return whether a Pipe in `deploy` made it, or it is a Job's secret output or the CA."""
    if entry.namespace or entry.key[:2] not in (("", "Secret"), ("", "ConfigMap")):
        return False
    if piped := _OF_A_PIPE.fullmatch(entry.name):
        return piped["plan"] == "deploy"
    is_named_so = _OF_A_JOB in entry.name or entry.name.endswith(AUTHORITY_SUFFIX)
    return entry.kind == "Secret" and entry.requested and is_named_so


def artifacts(status: InstanceStatus) -> list[InventoryEntry]:
    present = (
        each for each in status.inventory if each.uid and not (each.deleted or each.obsolete)
    )
    return list(filter(is_artifact, present))


def kept_with_claims(status: InstanceStatus) -> list[InventoryEntry]:
    """Return the artifacts that outlive the Instance, since kept data may be locked with them."""
    deleted_with_it = {
        each.qualified_name
        for each in status.inventory
        if each.kind == "PersistentVolumeClaim" and not each.keep
    }
    lasting = (each for each in status.claims if each.is_wanted)
    return artifacts(status) if any(each.name not in deleted_with_it for each in lasting) else []


def reader_container(writer: Json, name: str, command: list[str], mounts: list[Json]) -> Json:
    """Return the container through which files are read, so that their writer needs no shell."""
    reader = {
        "name": name,
        "image": "docker.io/library/busybox",  # CRI-O refuses a short name.
        "imagePullPolicy": "IfNotPresent",
        "command": command,
        "volumeMounts": mounts,
        "resources": {"requests": _SMALL, "limits": _SMALL},  # A quota demands them.
    }
    if "securityContext" in writer:  # So it may read the files, and meets the same pod standard.
        reader["securityContext"] = writer["securityContext"]
    return reader
