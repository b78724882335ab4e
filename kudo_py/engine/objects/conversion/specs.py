"""Converts the specs of built-in kinds whose fields or defaults changed between versions."""

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.conversion.editing import defaulted, edited, renamed, without

_NO_LIMIT = 2**31 - 1
# What the API server itself stored for an empty selector, which in v1 would select every pod.
_NO_POD = {"key": "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match", "operator": "Exists"}


def disruption_budget(spec: Json) -> Json:
    selector = spec.get("selector")
    if isinstance(selector, dict) and not (
        selector.get("matchLabels") or selector.get("matchExpressions")
    ):
        return spec | {"selector": {"matchExpressions": [_NO_POD]}}
    return spec


def workload(spec: Json) -> Json:
    labels = dig(spec, ("template", "metadata", "labels"))
    if spec.get("selector") is None and labels:
        spec = spec | {"selector": {"matchLabels": labels}}
    return without(spec, "rollbackTo", "templateGeneration")


def updated_on_delete(spec: Json) -> Json:
    strategy = defaulted(spec.get("updateStrategy"), {"type": "OnDelete"})
    return workload(spec) | {"updateStrategy": strategy}


def apps_deployment(spec: Json) -> Json:
    result: Json = defaulted(workload(spec), {"revisionHistoryLimit": 2})
    return result


def extensions_deployment(spec: Json) -> Json:
    strategy = defaulted(spec.get("strategy"), {"type": "RollingUpdate"})
    if dig(strategy, ("type",)) == "RollingUpdate":
        pace = defaulted(strategy.get("rollingUpdate"), {"maxSurge": 1, "maxUnavailable": 1})
        strategy = strategy | {"rollingUpdate": pace}
    limits = {"revisionHistoryLimit": _NO_LIMIT, "progressDeadlineSeconds": _NO_LIMIT}
    result: Json = defaulted(workload(spec) | {"strategy": strategy}, limits)
    return result


def ingress(spec: Json) -> Json:
    spec = renamed(edited(spec, "backend", _backend), "backend", "defaultBackend")
    result: Json = edited(spec, "rules.*.http.paths.*", _path)
    return result


def _path(path: Json) -> Json:
    path = edited(path, "backend", _backend)
    result: Json = defaulted(path, {"pathType": "ImplementationSpecific"})
    return result


def _backend(backend: Json) -> Json:
    if "serviceName" not in backend:
        return backend
    port = backend.get("servicePort")
    service = {
        "name": backend["serviceName"],
        "port": {"name" if isinstance(port, str) else "number": port},
    }
    return without(backend, "serviceName", "servicePort") | {"service": service}
