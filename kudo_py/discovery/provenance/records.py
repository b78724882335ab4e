"""The recorded specs of one third-party custom resource, and the Secret that stores them.

They are in a Secret in the server's own namespace, since the role `view` reads ConfigMaps and
ControllerRevisions without being allowed every kind, and a tenant could write beside the object.
"""

import base64
from contextlib import suppress
from datetime import datetime
from typing import Any

from kudo_py.api.base import GROUP, Json, Model
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.engine.base.abridging import abridged, stand_in
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.objects.authorship import editor_of
from kudo_py.kube.kinds import CRD

ENABLE_ANNOTATION = "platform-as-code/provenance"
"""The annotation by which a CRD enables recording."""
CRD_UID_LABEL = "platform-as-code/crd-uid"
GENERATION = "platform-as-code/generation"
DIGEST = "platform-as-code/digest"
NAMESPACE = "platform-as-code/namespace"
NAME = "platform-as-code/name"
PREFIX = "provenance-"
OUR_GROUPS = (GROUP, TYPED_GROUP)
"""The groups that are never recorded, since their specs may hold secret parameters."""

MAX_COPIES = 20
MAX_COPY_BYTES = 128 * 1024
MAX_BYTES = 512 * 1024
MAX_LEVELS = 100

_KEY = "record.json"
_NOT_CONTENT = ("apiVersion", "kind", "metadata", "status")


class SpecCopy(Model):
    """The spec at one generation."""

    generation: int
    manager: str
    time: str
    content: Json
    missed: int = 0
    """How many generations just before it were not observed."""


class SpecRecord(Model):
    copies: tuple[SpecCopy, ...] = ()
    """The recorded specs, oldest first."""

    @property
    def generation(self) -> int:
        return self.copies[-1].generation if self.copies else 0


def is_recording_enabled(crd: Json) -> bool:
    metadata = crd["metadata"]
    is_ours = metadata["name"].partition(".")[2] in OUR_GROUPS
    return (
        metadata.get("annotations", {}).get(ENABLE_ANNOTATION, "").lower() == "true" and not is_ours
    )


def content_of(body: Json) -> Json:
    """Return the spec, or whatever the kind has in its place, abridged to the size limit."""
    content: Json = _shallow({key: body[key] for key in body if key not in _NOT_CONTENT})
    if isinstance(content.get("spec"), dict):
        content["spec"] = abridged(content["spec"], MAX_COPY_BYTES - 1024)
    content = abridged(content, MAX_COPY_BYTES)
    return content if len(canonical(content)) <= MAX_COPY_BYTES else {"spec": stand_in(content)}


def _shallow(value: Any, levels: int = MAX_LEVELS) -> Any:
    """Replace what nests more deeply than Pydantic can read and write."""
    if not isinstance(value, dict | list):
        return value
    if not levels:
        return stand_in(value)
    if isinstance(value, list):
        return [_shallow(each, levels - 1) for each in value]
    return {key: _shallow(each, levels - 1) for key, each in value.items()}


def extended(record: SpecRecord, body: Json, seen: int, now: datetime) -> SpecRecord:
    """Return the record with the object's spec added, dropping old copies to fit the limits.

    `seen` is the latest generation up to which nothing was missed.
    """
    metadata, content = body["metadata"], content_of(body)
    before, since = (
        (record.copies[-1].content, record.copies[-1].time) if record.copies else ({}, "")
    )
    editor = editor_of(metadata.get("managedFields", ()), before, content, since, now)
    copy = SpecCopy(
        generation=metadata["generation"],
        manager=editor.manager,
        time=editor.time,
        content=content,
        missed=metadata["generation"] - max(seen, record.generation) - 1,
    )
    record = SpecRecord(copies=(*record.copies, copy)[-MAX_COPIES:])
    while len(canonical(record.to_json())) > MAX_BYTES:
        record = SpecRecord(copies=record.copies[1:])
    return record


def record_in(secret: Json | None) -> SpecRecord:
    """Return the record that a Secret stores. A missing or corrupt one counts as empty."""
    with suppress(KeyError, ValueError):
        return SpecRecord.model_validate_json(base64.b64decode((secret or {})["data"][_KEY]))
    return SpecRecord()


def secret_for(record: SpecRecord, subject: Json, crd: Json) -> Json:
    """Return the Secret that stores a record. `subject` and `crd` are metadata.

    The CRD owns it, since an owner in another namespace is not allowed.
    """
    owner = {"apiVersion": CRD.api_version, "kind": CRD.name}
    return {
        "metadata": {
            "name": PREFIX + subject["uid"],
            "labels": {CRD_UID_LABEL: crd["uid"]},
            "annotations": {
                NAMESPACE: subject.get("namespace", ""),
                NAME: subject["name"],
                GENERATION: str(record.generation),
                DIGEST: digest_of(record.copies[-1].content),
            },
            "ownerReferences": [owner | {"name": crd["name"], "uid": crd["uid"]}],
        },
        "type": ENABLE_ANNOTATION,
        "data": {_KEY: base64.b64encode(canonical(record.to_json()).encode()).decode()},
    }
