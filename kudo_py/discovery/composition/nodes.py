"""The nodes of a composition tree, and the health that each one shows."""

from dataclasses import dataclass
from datetime import UTC, datetime

from kudo_py.api.base import GROUP, Json
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.api.status import READY
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.health import HealthState, health_of
from kudo_py.engine.objects.observed import GRACE
from kudo_py.engine.objects.pods import without_termination_message
from kudo_py.kube import Kind
from kudo_py.kube.kinds import POD

HEALTHY, WAITING, FAILED, MISSING, UNKNOWN = "Healthy", "Waiting", "Failed", "Missing", "Unknown"
ANY_NAME = "*"

_STATES = {HealthState.HEALTHY: HEALTHY, HealthState.WAITING: WAITING, HealthState.FAILED: FAILED}
_KINDS_WITHOUT_STATUS = ("ConfigMap", "Endpoints", "LimitRange", "Secret", "ServiceAccount")
_GROUPS_WITHOUT_STATUS = (
    "coordination.k8s.io",
    "discovery.k8s.io",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
)
# Many operators report one word in place of conditions.
_WORD_FIELDS = ("phase", "state", "status")
_WORDS = {
    HEALTHY: "active available bound complete completed healthy ok ready running succeeded success",
    WAITING: "creating initializing pending progressing provisioning starting updating waiting",
    FAILED: "error failed failure",
}
_STATES_BY_WORD = {word: state for state, words in _WORDS.items() for word in words.split()}

NodeKey = tuple[str, str, str]


@dataclass(frozen=True)
class TreeNode:
    """One object in the tree, with its status as text."""

    kind: Kind
    name: str
    status: str
    body: Json | None = None
    """The object, or None if it is missing or unreadable. Its children are then not searched."""

    @property
    def key(self) -> NodeKey:
        return self.kind.group, self.kind.name, self.name


def needs_body(kind: Kind) -> bool:
    """Return whether the kind's health depends on more than its metadata."""
    if kind.group:
        return kind.group not in _GROUPS_WITHOUT_STATUS
    return kind.name not in _KINDS_WITHOUT_STATUS


def present(kind: Kind, body: Json, *, reports_status: bool = False) -> TreeNode:
    """Return the node of an object that exists."""
    created = body["metadata"].get("creationTimestamp")
    is_new = not created or datetime.now(UTC) < times.parse_time(created) + GRACE
    health = health_of(body, reports_status=reports_status and is_new)
    detail = without_termination_message(health.detail) if kind == POD else health.detail
    status = _status(_STATES[health.state], detail)
    if status == HEALTHY and kind.group not in (GROUP, TYPED_GROUP):
        status = _self_reported_status(body)
    return TreeNode(kind, body["metadata"]["name"], status, body)


def _self_reported_status(body: Json) -> str:
    """Return the health that `status.phase` or a similar field reports.

    It is used for an object that the built-in health check finds healthy.
    """
    conditions = dig(body, ("status", "conditions"))
    listed = conditions if isinstance(conditions, list) else []
    if any(dig(each, ["type"]) in (READY, "Available") for each in listed):
        return HEALTHY
    for field in _WORD_FIELDS:
        if (word := dig(body, ("status", field))) and isinstance(word, str):
            state = _STATES_BY_WORD.get(word.casefold(), UNKNOWN)
            return state if state == HEALTHY else _status(state, f"status.{field} is {word}")
    return HEALTHY


def missing(kind: Kind, name: str, why: str = "") -> TreeNode:
    return TreeNode(kind, name, _status(MISSING, why))


def unknown(kind: Kind, why: object, name: str = ANY_NAME) -> TreeNode:
    """Return a node of unknown health. With no name, it stands for all objects of the kind."""
    return TreeNode(kind, name, _status(UNKNOWN, str(why)))


def _status(state: str, detail: str) -> str:
    return f"{state}: {clipped(detail)}" if detail else state
