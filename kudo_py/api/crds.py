"""Generates the CustomResourceDefinitions from the models."""

import copy

from kudo_py.api.base import GROUP, VERSION, Json, Resource
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.plan_run import PlanRun

RESOURCES: tuple[type[Resource], ...] = (Operator, OperatorVersion, Instance, PlanRun)

_PRESERVE_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
READY_PATH = '.status.conditions[?(@.type=="Ready")]'


def _column(name: str, path: str, **extra: object) -> Json:
    return {"name": name, "type": "string", "jsonPath": path, **extra}


_AGE = _column("Age", ".metadata.creationTimestamp", type="date")
_COLUMNS: dict[type[Resource], list[Json]] = {
    Operator: [_column("Description", ".spec.description"), _AGE],
    OperatorVersion: [
        _column("Operator", ".spec.operator.name"),
        _column("Version", ".spec.version"),
        _column("App Version", ".spec.appVersion"),
        _AGE,
    ],
    Instance: [
        _column("Version", ".spec.operatorVersion.name"),
        _column("Plan", ".status.run.plan"),
        _column("Status", ".status.run.status"),
        _column("Ready", f"{READY_PATH}.status"),
        _AGE,
        _column("Message", f"{READY_PATH}.message", priority=1),
    ],
    PlanRun: [
        _column("Instance", ".spec.instance"),
        _column("Plan", ".spec.plan"),
        _column("Status", ".status.status"),
        _column("Reason", ".status.reason"),
        _AGE,
        _column("Message", ".status.message", priority=1),
    ],
}
# Deleting a CRD deletes its objects.
_NEVER_PRUNED = {
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}
_IMMUTABLE = {
    "rule": "self == oldSelf",
    "message": "A PlanRun runs once, as it was created. Create another, with a new name.",
}


def definitions() -> list[Json]:
    """Return the CRD of each resource."""
    return [_definition(resource) for resource in RESOURCES]


def schema_of(resource: type[Resource]) -> Json:
    """Return the resource's structural schema: closed, with no references or alternatives."""
    source = resource.model_json_schema()
    source["properties"].pop("metadata")
    schema = _structural(source, source["$defs"])
    standard = {"apiVersion": "string", "kind": "string", "metadata": "object"}
    schema["properties"] |= {name: {"type": kind} for name, kind in standard.items()}
    return schema


def _definition(resource: type[Resource]) -> Json:
    schema = schema_of(resource)
    version: Json = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "additionalPrinterColumns": _COLUMNS[resource],
        "schema": {"openAPIV3Schema": schema},
    }
    if resource is PlanRun:
        fields = schema["properties"]["spec"]["properties"]
        # A rule is evaluated only for a field that exists both before and after a change.
        fields["inputs"]["default"], fields["retryOf"]["default"] = {}, ""
        for name in ("instance", "plan", "inputs", "retryOf"):
            fields[name]["x-kubernetes-validations"] = [dict(_IMMUTABLE)]
    if resource is Instance:  # KUDO left an idle Instance so, and test cases assert it.
        schema["properties"]["spec"]["properties"]["planExecution"]["default"] = {}
    if resource is not Operator:
        version["subresources"] = {"status": {}}
    if resource in (Instance, PlanRun):
        status = schema["properties"]["status"]
        # Tells kstatus that what the controller has not seen is not ready.
        status["default"] = {"observedGeneration": -1}
        status["properties"]["observedGeneration"]["default"] = -1
        # It has one writer, so tracking each field's manager would only double its size.
        status["x-kubernetes-map-type"] = "atomic"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{resource.PLURAL}.{GROUP}", "annotations": dict(_NEVER_PRUNED)},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": resource.KIND,
                "listKind": f"{resource.KIND}List",
                "plural": resource.PLURAL,
                "singular": resource.KIND.lower(),
                "categories": ["kudo"],
            },
            "versions": [version],
        },
    }


def _structural(node: Json, models: Json) -> Json:
    if "anyOf" in node:  # Only ever "something or None".
        node = {"nullable": True} | node["anyOf"][0] | node
    if "$ref" in node:
        node = models[node["$ref"].rpartition("/")[2]] | node
    kept = ("type", "enum", "nullable", "required", "pattern", _PRESERVE_UNKNOWN)
    schema = {key: copy.copy(node[key]) for key in kept if key in node}
    if "description" in node:
        schema["description"] = " ".join(node["description"].split())
    if "type" not in node:
        schema[_PRESERVE_UNKNOWN] = True
    if "items" in node:
        schema["items"] = _structural(node["items"], models)
    if node.get("properties"):
        schema["properties"] = {
            name: _structural(field, models) for name, field in node["properties"].items()
        }
    if values := node.get("additionalProperties"):
        schema["additionalProperties"] = _structural({} if values is True else values, models)
    return schema
