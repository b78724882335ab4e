"""The other objects that a workload's pods refer to."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeGuard

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS

REFERABLE = ("ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount")

_POD_PATHS = POD_TEMPLATE_PATHS | {("", "Pod"): ()}
_IN_VOLUMES = (
    ("ConfigMap", ("configMap", "name")),
    ("Secret", ("secret", "secretName")),
    ("Secret", ("csi", "nodePublishSecretRef", "name")),
    ("PersistentVolumeClaim", ("persistentVolumeClaim", "claimName")),
)


class Source(NamedTuple):
    """A ConfigMap or Secret that pods read."""

    ref: ObjectRef
    keys: tuple[str, ...] = ()
    """The keys that they read, unless they read all."""


def has_pods(ref: ObjectRef) -> bool:
    """Return whether it is a Pod, or a kind with a pod template."""
    return ref.key[:2] in _POD_PATHS


def references_of(workload: Json) -> list[ObjectRef]:
    """Return all that a new pod of the workload needs in order to start."""
    pod = _pod_spec(workload)
    named = [
        *(
            (kind, dig(each, path))
            for each in maps_in(pod.get("volumes"))
            for kind, path in _IN_VOLUMES
        ),
        *(("Secret", each.get("name")) for each in maps_in(pod.get("imagePullSecrets"))),
        ("ServiceAccount", pod.get("serviceAccountName")),
    ]
    refs = [_ref(kind, name) for kind, name in named if _is_name(name)]
    return refs + [source.ref for source in environment_of(workload)]


def environment_of(workload: Json) -> list[Source]:
    """Return what its pods read through `env`, `envFrom` and projected volumes."""
    return [
        Source(_ref(kind, selector["name"]), _keys_in(selector))
        for kind, selector in _selectors(_pod_spec(workload))
        if _is_name(dig(selector, ("name",)))
    ]


def _selectors(pod: Json) -> Iterator[tuple[str, Any]]:
    for container in (*maps_in(pod.get("initContainers")), *maps_in(pod.get("containers"))):
        for variable in maps_in(container.get("env")):
            yield "ConfigMap", dig(variable, ("valueFrom", "configMapKeyRef"))
            yield "Secret", dig(variable, ("valueFrom", "secretKeyRef"))
        for source in maps_in(container.get("envFrom")):
            yield "ConfigMap", source.get("configMapRef")
            yield "Secret", source.get("secretRef")
    for volume in maps_in(pod.get("volumes")):
        for source in maps_in(dig(volume, ("projected", "sources"))):
            yield "ConfigMap", source.get("configMap")
            yield "Secret", source.get("secret")


def _keys_in(selector: Json) -> tuple[str, ...]:
    keys = (each.get("key") for each in (selector, *maps_in(selector.get("items"))))
    return tuple(filter(_is_name, keys))


def _pod_spec(workload: Json) -> Json:
    path = _POD_PATHS.get(group_kind(workload))
    spec = None if path is None else dig(workload, (*path, "spec"))
    return spec if isinstance(spec, dict) else {}


def _is_name(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and bool(value)


def _ref(kind: str, name: str) -> ObjectRef:
    return ObjectRef(api_version="v1", kind=kind, name=name)
