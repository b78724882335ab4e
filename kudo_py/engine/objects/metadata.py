"""The labels, annotations and owner that are added to a rendered object, which are KUDO's."""

import base64
from dataclasses import dataclass
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects.kinds import group_kind

_TEMPLATE = ("spec", "template")
KEPT_KINDS = frozenset({"CustomResourceDefinition", "Namespace", "PersistentVolumeClaim"})
POD_TEMPLATE_PATHS: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "ReplicationController"): _TEMPLATE,
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "Deployment"): _TEMPLATE,
    ("apps", "ReplicaSet"): _TEMPLATE,
    ("apps", "StatefulSet"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
    ("batch", "Job"): _TEMPLATE,
}
# What `kubectl get -o yaml` leaves in a template that was pasted from it.
SERVER_SET = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


@dataclass(frozen=True)
class StandardMetadata:
    """The values of the labels and annotations that every applied object gets."""

    instance: str
    operator: str
    operator_version: str
    plan: str
    phase: str
    step: str
    run: str
    keeps_heritage: bool = False
    """Whether pods keep the template's own label, by which an adopted release selects them."""


def with_metadata(body: Json, standard: StandardMetadata) -> Json:
    """Add the standard labels and annotations to the object, its pods and its claim templates."""
    labels = {
        well_known.HERITAGE: well_known.HERITAGE_VALUE,
        well_known.OPERATOR: standard.operator,
        well_known.INSTANCE: standard.instance,
    }
    annotations = {
        well_known.PLAN: standard.plan,
        well_known.PHASE: standard.phase,
        well_known.STEP: standard.step,
    }
    if standard.run:
        annotations[well_known.RUN] = standard.run
    body = merged(merged(body, ("metadata", "labels"), labels), _ANNOTATIONS, annotations)
    body["metadata"] = {
        key: kept for key, kept in body["metadata"].items() if key not in SERVER_SET
    }
    if (path := POD_TEMPLATE_PATHS.get(group_kind(body))) and dig(body, path):
        own = standard.keeps_heritage and dig(
            body, (*path, "metadata", "labels", well_known.HERITAGE)
        )
        heritage = {well_known.HERITAGE: own} if own else {}
        body = merged(body, (*path, "metadata", "labels"), labels | heritage)
        version = {well_known.OPERATOR_VERSION: standard.operator_version}
        body = merged(body, (*path, *_ANNOTATIONS), version)
    claims = dig(body, ("spec", "volumeClaimTemplates"))
    if group_kind(body) == ("apps", "StatefulSet") and isinstance(claims, list):
        claims = [merged(claim, ("metadata", "labels"), labels) for claim in claims]
        body = merged(body, ("spec",), {"volumeClaimTemplates": claims})
    return body


def ref_of(body: Json) -> ObjectRef:
    """Return the reference to a rendered object, or to one that an Instance has applied."""
    metadata, home = body["metadata"], dig(body, (*_ANNOTATIONS, well_known.INSTANCE_NAMESPACE))
    is_elsewhere = home and metadata.get("namespace") not in (None, home)
    return ObjectRef(
        api_version=body["apiVersion"],
        kind=body["kind"],
        name=metadata["name"],
        namespace=metadata["namespace"] if is_elsewhere else "",
    )


def in_namespace(
    body: Json, namespace: str, *, namespaced: bool, owner: Json | None = None
) -> Json:
    """Put the object in the Instance's namespace, unless it is annotated to go to another."""
    if not namespaced:
        body = merged(body, _ANNOTATIONS, {well_known.INSTANCE_NAMESPACE: namespace})
        body["metadata"].pop("namespace", None)
        return body
    if ref_of(body).namespace:
        return body
    metadata: Json = {"namespace": namespace}
    if owner:
        others = body["metadata"].get("ownerReferences")
        metadata["ownerReferences"] = [*others, owner] if isinstance(others, list) else [owner]
    return merged(body, ("metadata",), metadata)


def without_string_data(body: Json) -> Json:
    """Move a Secret's `stringData` into `data`.

    Server-side apply never removes a key that was written through a Secret's `stringData`.
    """
    texts = body.get("stringData")
    if group_kind(body) != ("", "Secret") or not isinstance(texts, dict):
        return body
    if not all(isinstance(text, str) for text in texts.values()):
        return body  # The server will name the field.
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
    body = merged(body, ("data",), encoded)
    del body["stringData"]
    return body


def lacks_claim_labels(live: Json) -> bool:
    """Return whether it is a StatefulSet whose claim templates do not have our labels."""
    claims = dig(live, ("spec", "volumeClaimTemplates")) or ()
    is_labelled = any(dig(each, ("metadata", "labels", well_known.INSTANCE)) for each in claims)
    return group_kind(live) == ("apps", "StatefulSet") and bool(claims) and not is_labelled


def without_claim_labels(body: Json) -> Json:
    """Remove our labels from the claim templates, which an adopted StatefulSet cannot change."""

    def bare(claim: Json) -> Json:
        metadata = dict(claim["metadata"])
        ours = (well_known.HERITAGE, well_known.OPERATOR, well_known.INSTANCE)
        labels = {key: text for key, text in metadata.pop("labels", {}).items() if key not in ours}
        notes = dict(metadata.pop("annotations", None) or {})
        notes.pop(well_known.INSTANCE_NAMESPACE, None)
        left = {key: kept for key, kept in (("labels", labels), ("annotations", notes)) if kept}
        return claim | {"metadata": metadata | left}

    claims = dig(body, ("spec", "volumeClaimTemplates"))
    return (
        merged(body, ("spec",), {"volumeClaimTemplates": list(map(bare, claims))})
        if claims
        else body
    )


def keep_annotation(body: Json) -> Any:
    return dig(body, (*_ANNOTATIONS, well_known.KEEP))


def why_misannotated(body: Json) -> str:
    """Return an error if an annotation of ours is neither "true" nor "false", or else ""."""
    for annotation in (well_known.KEEP, well_known.REPLACE):
        if dig(body, (*_ANNOTATIONS, annotation)) not in (None, "true", "false"):
            return f'the annotation {annotation} must be "true" or "false", in quotes.'
    return ""


def is_kept(body: Json, *, was_kept: bool) -> bool:
    """Return whether it outlives its Instance.

    One that was kept stays so, unless it is annotated otherwise.
    """
    keep = keep_annotation(body)
    if keep is None:
        return was_kept or body["kind"] in KEPT_KINDS
    return bool(keep == "true")


_ANNOTATIONS = ("metadata", "annotations")


def listed_in(metadata: Metadata, annotation: str) -> set[str]:
    """Return the names in an annotation, which commas or white space separate."""
    return set(metadata.annotations.get(annotation, "").replace(",", " ").split())
