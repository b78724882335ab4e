"""The records in which Helm 3 and 4 store a release: a Secret or ConfigMap for each revision."""

import base64
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.decoding import decode
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.errors import KudoError

HELM, RETIRED = "helm", "kudo"
"""Values of the label `owner`. Helm finds only the records that have the first."""

_MAX_BYTES = 64 * 2**20
_DOCUMENT_START = re.compile(r"^(?=---)", re.M)
_BUSY = ("pending-install", "pending-upgrade", "pending-rollback", "uninstalling")
# These run from the record. The others are rendered anew by the command that runs them.
_STORED_EVENTS = ("pre-delete", "post-delete", "pre-rollback", "post-rollback")


class RecordError(KudoError):
    """A record is not as Helm writes it."""


def selector(release: str, *owners: str) -> str:
    """Return the label selector for a release's records that have one of these owners."""
    return f"owner in ({','.join(owners)}),name={release}"


def in_order(records: Iterable[Json]) -> list[Json]:
    """Return the records that hold a revision, oldest first."""
    numbered = (each for each in records if re.fullmatch("[0-9]+", label(each, "version")))
    return sorted(numbered, key=lambda each: int(label(each, "version")))


def label(record: Json, key: str) -> str:
    return str(dig(record, ("metadata", "labels", key)) or "")


def is_busy(record: Json) -> bool:
    """Return whether a Helm command is changing the revision, or was killed while doing so."""
    return label(record, "status") in _BUSY


def release_in(record: Json) -> Json:
    """Decode the revision: JSON, in gzip, in base64, which a Secret encodes once more."""
    with suppress(KeyError, ValueError, zlib.error):
        data = base64.b64decode(record["data"]["release"])
        data = base64.b64decode(data) if record["kind"] == "Secret" else data
        if data.startswith(b"\x1f\x8b"):
            data = zlib.decompressobj(wbits=31).decompress(data, _MAX_BYTES)
        if isinstance(release := decode(data), dict):
            return release
    raise RecordError(f"{record['kind']} {record['metadata']['name']} holds no Helm release.")


def patch_for(record: Json, release: Json) -> Json:
    """Return the merge patch that stores this revision, unless the record has changed."""
    data = base64.b64encode(gzip.compress(json.dumps(release).encode()))
    data = base64.b64encode(data) if record["kind"] == "Secret" else data
    version = record["metadata"]["resourceVersion"]
    return {"metadata": {"resourceVersion": version}, "data": {"release": data.decode()}}


def objects_in(manifest: str) -> list[Json]:
    """Return the objects of a manifest, with each list's items in its place."""
    return [each for text in _DOCUMENT_START.split(manifest) for each in _objects_of(text)]


def hooks_in(release: Json) -> list[Json]:
    texts = (str(each.get("manifest") or "") for each in maps_in(release.get("hooks")))
    return [body for text in texts for body in objects_in(text)]


def without_object(release: Json, live: Json) -> Json:
    """Return the revision with nothing left in it by which Helm could delete the live object.

    That is the object, its Namespace and its CRD, and the hooks of an uninstall or a rollback,
    which may delete anything.
    """
    metadata, group = live["metadata"], _group(live)
    namespace = metadata.get("namespace", "")

    def endangers(body: Json) -> bool:
        name, kind = str(dig(body, ("metadata", "name"))), (_group(body), body.get("kind"))
        if kind == (group, live["kind"]) and name == metadata["name"]:
            there = dig(body, ("metadata", "namespace")) or release.get("namespace")
            return not namespace or there == namespace
        if kind == ("apiextensions.k8s.io", "CustomResourceDefinition"):
            defined = dig(body, ("spec", "group")), dig(body, ("spec", "names", "kind"))
            return defined == (group, live["kind"])
        return kind == ("", "Namespace") and name == namespace

    def trimmed(manifest: object) -> str:
        texts = _DOCUMENT_START.split(str(manifest or ""))
        kinds = live["kind"], "Namespace", "CustomResourceDefinition"
        suspect = re.compile(rf"kind\W+({'|'.join(map(re.escape, kinds))})\b")
        return "".join(
            _without(text, endangers) if suspect.search(text) else text for text in texts
        )

    changes: Json = {"manifest": trimmed(release.get("manifest")), "hooks": []}
    for hook in maps_in(release.get("hooks")):
        events = [each for each in hook.get("events") or () if each not in _STORED_EVENTS]
        if events and trimmed(hook.get("manifest")) == hook.get("manifest"):
            changes["hooks"].append(hook | {"events": events})
    return release | {key: value for key, value in changes.items() if release.get(key)}


def _without(document: str, is_unwanted: Callable[[Json], bool]) -> str:
    bodies = _objects_of(document)
    if len(rest := [each for each in bodies if not is_unwanted(each)]) == len(bodies):
        return document
    return "".join(f"---\n{kyaml.dump(each)}" for each in rest)


def _objects_of(document: str) -> list[Json]:
    try:
        found = maps_in(kyaml.load_all(document, source="", allow_duplicates=True))
    except kyaml.YamlError:  # Its text may quote a Secret.
        raise RecordError("The release's stored manifest is not valid YAML.") from None
    return [
        item
        for body in found
        for item in (maps_in(body["items"]) if isinstance(body.get("items"), list) else [body])
    ]


def _group(body: Json) -> str:
    return str(body.get("apiVersion")).rpartition("/")[0]
