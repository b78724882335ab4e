"""Converts CustomResourceDefinitions to v1, which describes objects in each version."""

from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.conversion.editing import defaulted, edited, renamed, without
from kudo_py.engine.objects.conversion.schemas import structural

_COLUMNS = "additionalPrinterColumns"
_SHARED = {"validation": "schema", "subresources": "subresources", _COLUMNS: _COLUMNS}
_RESERVED_GROUPS = (".k8s.io", ".kubernetes.io")
_APPROVAL = {"api-approved.kubernetes.io": "unapproved, converted from v1beta1"}


def definition(body: Json) -> Json:
    spec = body.get("spec")
    if not isinstance(spec, dict):
        return body
    if f".{spec.get('group')}".endswith(_RESERVED_GROUPS):
        body = edited(body, "metadata", _with_approval)
    return body | {"spec": _spec(spec)}


def _with_approval(metadata: Json) -> Json:
    """Add the approval annotation, without which v1 rejects a group of Kubernetes' own."""
    return metadata | {"annotations": defaulted(metadata.get("annotations"), _APPROVAL)}


def _spec(old: Json) -> Json:
    only_version = {"name": old.get("version"), "served": True, "storage": True}
    spec = without(old, "version", "preserveUnknownFields", *_SHARED) | {
        "scope": old.get("scope") or "Namespaced",
        "versions": old.get("versions") or [only_version],
    }
    spec = edited(spec, "versions.*", lambda version: _version(version, old))
    result: Json = edited(spec, "conversion", _conversion)
    return result


def _version(version: Json, spec: Json) -> Json:
    shared = {new: spec[old] for old, new in _SHARED.items() if spec.get(old) is not None}
    version = defaulted(version, shared)
    schema = dig(version, ("schema", "openAPIV3Schema"))
    prunes = spec.get("preserveUnknownFields") is False
    version = version | {"schema": {"openAPIV3Schema": structural(schema, prunes=prunes)}}
    result: Json = edited(version, f"{_COLUMNS}.*", _column)
    return result


def _column(column: Json) -> Json:
    return renamed(column, "JSONPath", "jsonPath")


def _conversion(conversion: Json) -> Json:
    rest = without(conversion, "webhookClientConfig", "conversionReviewVersions")
    if conversion.get("strategy") != "Webhook":
        return rest
    webhook: dict[str, Any] = {
        "clientConfig": conversion.get("webhookClientConfig"),
        "conversionReviewVersions": conversion.get("conversionReviewVersions") or ["v1beta1"],
    }
    return rest | {"webhook": webhook}
