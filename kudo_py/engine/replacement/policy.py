"""Which objects may be deleted and created again, and the advice for the others."""

from collections.abc import Sequence

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.revisions import Revision
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.engine.replacement import rejections, stateful_sets
from kudo_py.errors import listing

BINDINGS = tuple(
    ("rbac.authorization.k8s.io", kind) for kind in ("RoleBinding", "ClusterRoleBinding")
)
CONFIGURATION = (("", "ConfigMap"), ("", "Secret"))
_VOLUME = ("", "PersistentVolume")
_NEVER = {
    storage.CLAIM: (
        "A claim is never replaced, since its data would be lost. Undo the change, or add a claim "
        "with another name and copy the data to it."
    ),
    ("apiextensions.k8s.io", "CustomResourceDefinition"): (
        "A CRD is never replaced, since every object of its kind would be deleted with it. Undo "
        "the change, or add a CRD with another name and move the objects to it."
    ),
    ("", "Namespace"): (
        "A Namespace is never replaced, since all that it holds would be deleted with it. Undo the "
        "change, or use a Namespace with another name."
    ),
}
_VOLUME_IN_USE = (
    "A PersistentVolume that has been claimed, or whose reclaim policy is Delete, is never "
    "replaced, since its data could be lost. Undo the change, or add a volume with another name."
)
_ALL_PODS = "all its pods stop before the new ones start"
_COSTS = {
    ("", "Pod"): "it stops before the new one starts, and loses its local files",
    ("", "ReplicationController"): _ALL_PODS,
    ("", "Secret"): "keys that others have added to it are lost",
    ("", "ConfigMap"): "keys that others have added to it are lost",
    ("", "Service"): (
        "traffic is interrupted, and it gets a new cluster IP, node ports and load balancer, "
        "unless the template fixes them"
    ),
    ("apps", "DaemonSet"): _ALL_PODS,
    ("apps", "Deployment"): _ALL_PODS,
    ("apps", "ReplicaSet"): _ALL_PODS,
    ("storage.k8s.io", "StorageClass"): "existing volumes stay as they were provisioned",
    ("scheduling.k8s.io", "PriorityClass"): "existing pods keep their priority",
    **dict.fromkeys(BINDINGS, "its subjects are without its rights for a moment"),
}
_ANY_COST = "its status is lost, and whatever it owns or stands for is deleted with it"
_OR_ACCEPT = f'or annotate it with {well_known.REPLACE}: "true" in its template to accept that.'
LOSES_REVISION = (
    "must be replaced for its volumes to grow, after which a pod that its partition holds back "
    "would get the new template when it restarts. Change the size while no rollout is under way, "
    f"in an update of its own, {_OR_ACCEPT}"
)


def annotation_of(body: Json) -> object:
    return dig(body, ("metadata", "annotations", well_known.REPLACE))


def describe_immutable(live: Json, body: Json, rejection: str) -> str:
    """Return a phrase that names the immutable fields, or "" if the server named none."""
    if not rejections.says_immutable(rejection):
        return ""
    fields = rejections.fields_in(rejection)
    if group_kind(live) in CONFIGURATION and fields == ["immutable"]:
        return "it has `immutable: true`, which cannot be taken back"
    if group_kind(live) == storage.STATEFUL_SET and fields == ["spec"]:
        fields = stateful_sets.immutable_fields_changed(live, body) or fields
    elif group_kind(live) == storage.CLAIM and "spec" in fields:
        spec = body["spec"]
        changed = (key for key in spec if key != "resources" and spec[key] != live["spec"].get(key))
        fields = [f"spec.{key}" for key in changed if spec[key] is not None] or fields
    return f"{listing(fields, 5)} {'is' if len(fields) == 1 else 'are'} immutable" if fields else ""


def is_earlier_revision(status: InstanceStatus, revision: Revision) -> bool:
    """Return whether the spec is the last completed one, or an earlier one of another version.

    Its templates cannot allow for what came after them, and must not bar the way back.
    """
    if (completed := status.completed) is None:
        return False
    earlier = (each for each in status.revisions if each.content != completed.content)
    return revision.digest in (each.digest for each in (completed, *earlier))


def why_not_replaced(
    live: Json,
    body: Json,
    rejection: str,
    *,
    is_kept: bool,
    is_restoring: bool,
    others_keys: Sequence[str] = (),
) -> str:
    """Return the advice for an object that must stay, or nothing if it may be replaced.

    What was replaced with the annotation may be put back as it was before it had one.
    """
    kind, annotation = group_kind(live), annotation_of(body)
    if kind in _NEVER:
        return _NEVER[kind]
    if kind == _VOLUME and _may_hold_data(live["spec"]):
        return _VOLUME_IN_USE
    if is_kept:
        return (
            f"It is kept ({well_known.KEEP}), so it is never replaced, even with "
            f"{well_known.REPLACE}. Undo the change, give it another name, or delete it "
            "yourself and run the plan again."
        )
    if annotation is None and is_restoring:
        annotation = annotation_of(live)
    if annotation == "true" or (
        annotation is None and not others_keys and _is_stateless(live, rejection)
    ):
        return ""
    lost = f"what others have written to it is lost ({listing(list(others_keys), 5)})"
    return (
        f'Undo the change, or annotate it with {well_known.REPLACE}: "true" in its template '
        "to have it deleted and created again. "
        f"The cost: {lost if others_keys else _cost(live, body)}."
    )


def loses_additions(cause: str) -> str:
    """Return the error for a successor that cannot take over what others have added."""
    return (
        "must be replaced for its volumes to grow, and would lose what others have added to it: "
        f"{cause.rstrip('.')}. Move those fields to its template or remove them, {_OR_ACCEPT}"
    )


def keys_of_others(body: Json, in_place: Json) -> list[str]:
    """Return the keys of a ConfigMap or Secret whose values only a change in place would keep."""
    return sorted(
        key
        for part in ("data", "binaryData")
        for key, value in (in_place.get(part) or {}).items()
        if value and value != dig(body, (part, key))
    )


def cascade_for(live: Json, body: Json) -> str:
    """Return how to delete an object that is being replaced."""
    kind = group_kind(live)
    if kind == storage.STATEFUL_SET and stateful_sets.can_adopt_pods(live, body):
        return "Orphan"
    # A workload's pods must be gone first, or the successor's would run beside them.
    return "Foreground" if kind in POD_TEMPLATE_PATHS else "Background"


def _is_stateless(live: Json, rejection: str) -> bool:
    kind, fields = group_kind(live), rejections.fields_in(rejection)
    if kind in CONFIGURATION:
        return live.get("immutable") is True and "field is immutable" in rejection
    return kind in BINDINGS and "roleRef" in fields


def _may_hold_data(spec: Json) -> bool:
    return bool(dig(spec, ("claimRef", "uid"))) or spec["persistentVolumeReclaimPolicy"] != "Retain"


def _cost(live: Json, body: Json) -> str:
    if group_kind(live) != storage.STATEFUL_SET:
        return _COSTS.get(group_kind(live), _ANY_COST)
    if stateful_sets.can_adopt_pods(live, body):
        return "its pods and claims stay, so only new claims follow a changed claim template"
    return f"{_ALL_PODS}, and its claims stay as they are"
