"""The CRD that a typed kind should have."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache

from kudo_py.api import well_known
from kudo_py.api.base import VERSION, Json
from kudo_py.api.crds import READY_PATH, schema_of
from kudo_py.api.custom_resource import TYPED_GROUP, CustomResource
from kudo_py.api.instance import Instance
from kudo_py.engine.base import times
from kudo_py.engine.base.trees import merged
from kudo_py.engine.spec.declarations.custom_resource import (
    OWN_FIELD,
    custom_resource_of,
    output_in,
)
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.definition import COLUMN_PATH, Definition
from kudo_py.engine.typed.spec_schema import Specs, spec_schema, version_names
from kudo_py.engine.typed.structural import ANYTHING

_RESTORE_TIME = timedelta(hours=1)


def crd_name(request: CustomResource) -> str:
    return f"{request.plural}.{TYPED_GROUP}"


def manifest(
    versions: Sequence[ParsedVersion],
    present: Definition | None,
    stored: Specs,
    shared: frozenset[str] | None,
) -> Json | None:
    """Return the present CRD with our parts brought up to date.

    With no version, its schema stays.
    """
    if present:
        body = present.body
    elif versions:
        labels = {well_known.KIND_OF: versions[0].spec.operator.name}
        body = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": crd_name(custom_resource_of(versions[0])), "labels": labels},
        }
    else:
        return None
    if versions:
        body = body | {"spec": _spec(versions, spec_schema(versions, present, stored))}
    notes = {
        well_known.IN_USE: "true" if stored else "false",
        well_known.SHARED_NAMESPACES: "*" if shared is None else ",".join(sorted(shared)),
    }
    return merged(body, ("metadata", "annotations"), notes)


def awaits_versions(present: Definition, versions: Sequence[ParsedVersion], now: datetime) -> bool:
    """Return whether the CRD looks restored from a backup, with some of its versions yet to follow.

    Made anew from those that are here, it would reject or prune the objects of the others.
    """
    is_new = present.generation == 1 and now - times.parse_time(present.created) < _RESTORE_TIME
    fields = present.fields.keys()
    return (
        is_new
        and {each.name for each in versions} < version_names(present)
        and all(each.generation == 1 and each.parameters.keys() <= fields for each in versions)
    )


def _spec(versions: Sequence[ParsedVersion], spec: Json) -> Json:
    request, operator = custom_resource_of(versions[0]), versions[0].spec.operator.name
    schema = {
        "type": "object",
        "description": f'One running copy of the operator "{operator}".',
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            # As for an Instance, the name is used as a label.
            "metadata": {
                "type": "object",
                "properties": {"name": {"type": "string", "maxLength": 63}},
            },
            "spec": spec,
            "status": _status(),
        },
    }
    version: Json = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
        "additionalPrinterColumns": list(_columns(versions[0], spec["properties"])),
    }
    if request.scale:
        version["subresources"]["scale"] = {
            "specReplicasPath": f".spec.{request.scale.parameter}",
            "statusReplicasPath": ".status.replicas",
            "labelSelectorPath": ".status.selector",
        }
    return {
        "group": TYPED_GROUP,
        "scope": "Namespaced",
        "names": {
            "kind": request.kind,
            "listKind": f"{request.kind}List",
            "plural": request.plural,
            "singular": request.kind.lower(),
            "categories": ["kudo"],
        },
        "conversion": {"strategy": "None"},
        "versions": [version],
    }


def _columns(version: ParsedVersion, fields: Json) -> Iterator[Json]:
    def column(name: str, path: str, type_name: str = "string") -> Json:
        return {"name": name, "type": type_name, "jsonPath": path}

    yield column("OperatorVersion", f".spec.{OWN_FIELD}.operatorVersion.name")
    names = custom_resource_of(version).columns
    for name in names:
        if (output := output_in(name, version)) is None:
            yield column(name, f"{COLUMN_PATH}{name}", fields[name].get("type", "string"))
        else:
            heading = name if output in names else output
            yield column(heading, ".status.outputs." + output.replace(".", r"\."))
    yield column("Plan", ".status.run.plan")
    yield column("Status", ".status.run.status")
    yield column("Ready", f"{READY_PATH}.status")
    yield column("Age", ".metadata.creationTimestamp", "date")
    yield column("Message", f"{READY_PATH}.message") | {"priority": 1}


@cache
def _status() -> Json:
    status: Json = schema_of(Instance)["properties"]["status"]
    status["description"] = "The status of its Instance. Only the controller writes it."
    # As for an Instance: what the controller has not seen is not ready, and there is one writer.
    status |= {"default": {"observedGeneration": -1}, "x-kubernetes-map-type": "atomic"}
    status["properties"] |= {
        "columns": {
            "type": "object",
            "description": "The parameters that `kubectl get` shows, with their defaults.",
            ANYTHING: True,
        },
        "replicas": {"type": "integer", "description": "The scale that last completed."},
        "selector": {"type": "string", "description": "The labels of the pods that are scaled."},
    }
    return status
