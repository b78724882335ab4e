"""Keeps an adopted workload's pod template as Helm left it, until there is a reason to change it.

Our labels, the dependencies hash and a checksum that is worked out anew would each restart the
pods. So the first write records a digest of the template with all of those, in an annotation of
the workload. They are left out for as long as that digest stays the same.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from pydantic import ValidationError

from kudo_py.api import well_known
from kudo_py.api.base import Json, Model
from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.base.trees import dig, maps_in, merged
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS

_ANNOTATIONS = ("metadata", "annotations")
_OUR_LABELS = (well_known.HERITAGE, well_known.OPERATOR, well_known.INSTANCE)
_OUR_ANNOTATIONS = (well_known.OPERATOR_VERSION, well_known.DEPENDENCIES_HASH)


class _Baseline(Model):
    """The workload's annotation, as JSON."""

    random_checksums: tuple[str, ...] = ()
    """The pods' annotations that hash something random. The Instance's Secrets stand for them."""
    digest: str = ""
    """A digest of the template that would be written. Empty until the controller's first write."""
    annotations: dict[str, str] = {}
    """Helm's values for the pods' annotations, where the chart may give others."""


def is_workload(body: Json) -> bool:
    return group_kind(body) in POD_TEMPLATE_PATHS


def is_checksum(text: object) -> bool:
    return re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", str(text)) is not None


def initial_annotation(body: Json, twin: Json) -> str:
    """Return the annotation for a workload whose pods need no restart, from two renderings."""
    path = *POD_TEMPLATE_PATHS[group_kind(body)], *_ANNOTATIONS
    notes = _without(dig(body, path), ())
    keys = (
        key for key in notes if is_checksum(notes[key]) and notes[key] != dig(twin, (*path, key))
    )
    return canonical(_Baseline(random_checksums=tuple(keys)).to_json())


def without_restart(
    body: Json, live: Json, inventory: Iterable[InventoryEntry], *, is_adopted_spec: bool
) -> Json:
    """Return the labelled workload as it is to be written over the live one.

    `is_adopted_spec`: the Instance has had no spec but the one that `kudo adopt` verified.
    """
    body, path = _with_claim_labels_of(body, live), POD_TEMPLATE_PATHS[group_kind(body)]
    baseline = _parsed(dig(live, (*_ANNOTATIONS, well_known.ADOPTED_PODS)) or "")
    if not (baseline and isinstance(template := dig(body, path), dict)):
        return body
    digest = _digest(template, baseline.random_checksums, inventory)
    notes = _without(dig(template, _ANNOTATIONS), _OUR_ANNOTATIONS)
    if is_adopted_spec and not baseline.digest:
        helms = dig(live, (*path, *_ANNOTATIONS)) or {}
        kept = {
            key: helms[key]
            for key in helms.keys() & {*notes, *_OUR_ANNOTATIONS}
            if helms[key] != notes.get(key) or key in baseline.random_checksums
        }
        baseline = baseline.replace(digest=digest, annotations=kept)
    if baseline.digest != digest:
        return body
    metadata = _with_labels_of(template["metadata"], dig(live, (*path, "metadata")))
    metadata = _with_map(metadata, "annotations", notes | baseline.annotations)
    annotation = {well_known.ADOPTED_PODS: canonical(baseline.to_json())}
    return merged(merged(body, path, {"metadata": metadata}), _ANNOTATIONS, annotation)


def baseline_of(written: Json) -> Json:
    """Return the part of a workload that `without_restart` needs for its successor."""
    annotation = dig(written, (*_ANNOTATIONS, well_known.ADOPTED_PODS))
    if not (annotation and is_workload(written)):
        return {}
    path = *POD_TEMPLATE_PATHS[group_kind(written)], "metadata"
    part = merged({}, path, _with_labels_of({}, dig(written, path)))
    return merged(part, _ANNOTATIONS, {well_known.ADOPTED_PODS: annotation})


def _digest(template: Json, random: tuple[str, ...], inventory: Iterable[InventoryEntry]) -> str:
    """Hash the pod template.

    Another version of the package is no reason to restart, if the pods are the same.
    """
    secrets = (each.hash for each in inventory if each.kind == "Secret" and not each.deleted)
    stand_ins: Json = dict.fromkeys(random, sorted(secrets)) | {well_known.OPERATOR_VERSION: []}
    return digest_of(merged(template, _ANNOTATIONS, stand_ins))


def _parsed(annotation: str) -> _Baseline | None:
    with suppress(ValidationError):
        return _Baseline.model_validate_json(annotation)
    return None


def _with_claim_labels_of(body: Json, live: Json) -> Json:
    """Keep the live labels of a StatefulSet's claim templates, which can never take ours."""
    path = ("spec", "volumeClaimTemplates")
    theirs = {each["metadata"].get("name"): each["metadata"] for each in maps_in(dig(live, path))}
    claims = [
        each | {"metadata": _with_labels_of(each["metadata"], theirs[name])}
        if (name := dig(each, ("metadata", "name"))) in theirs
        else each
        for each in maps_in(dig(body, path))
    ]
    return merged(body, path[:1], {path[1]: claims}) if claims else body


def _with_labels_of(metadata: Json, live: Json | None) -> Json:
    present = dig(live, ("labels",)) or {}
    labels = _without(metadata.get("labels"), _OUR_LABELS)
    labels |= {key: present[key] for key in _OUR_LABELS if key in present}
    return _with_map(metadata, "labels", labels)


def _with_map(metadata: Json, key: str, entries: Json) -> Json:
    return _without(metadata, (key,)) | ({key: entries} if entries else {})


def _without(entries: object, keys: tuple[str, ...]) -> Json:
    items = entries.items() if isinstance(entries, dict) else ()
    return {key: value for key, value in items if key not in keys}
