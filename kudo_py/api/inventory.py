"""The inventory: an Instance's record of each object that it has applied."""

from typing import Any

from kudo_py.api.base import Model, Values
from kudo_py.api.progress import ObjectRef


class Origin(Model):
    """The step that rendered an object, recorded so that it can be rendered again."""

    run: int
    """The run's number."""
    phase: int = 0
    """The phase's index in the plan."""
    step: int = 0
    """The step's index in the phase."""
    item: Any = None
    """The step's `forEach` item."""
    previous: str = ""
    """The unfinished spec that was the step's `previous`, if any."""
    mounts: str = ""
    """A workload's dependencies hash."""
    unrepeatable: bool = False
    """Whether a new rendering would differ, as with a random value."""


class Replacement(Model):
    """A replacement that is in progress."""

    uid: str = ""
    """The UID of the old object, if the new one has the same name."""
    cause: str = ""
    """Why the object is replaced."""
    carried: Values = {}
    """The replica count that the new object takes over."""
    additions: Values = {}
    """The fields that others added to a StatefulSet that keeps its pods, with their managers."""
    adopted_pods: Values = {}
    """The metadata that keeps a workload's pods as Helm left them."""


class InventoryEntry(ObjectRef):
    """An object that the Instance has applied."""

    uid: str = ""
    """The object's UID. It is empty until the object is created."""
    run: int
    """The number of the run that last applied the object."""
    cluster_scoped: bool = False
    """Whether the object is cluster-scoped."""
    as_rendered: bool = False
    """Whether the object is in the namespace that its template named, if any. Otherwise it stays in
    the Instance's."""
    keep: bool = False
    """Whether the object outlives the Instance."""
    one_off: bool = False
    """Whether the object is a one-off: a Job, or a Pod that is meant to end. A run creates it at
    most once."""
    finished: bool = False
    """Whether the object is a one-off that has succeeded."""
    deleted: bool = False
    """Whether a run has deleted the object."""
    optional: bool = False
    """Whether `Ready` ignores the object. It ignores one-offs, objects of requested plans, and
    objects that are no longer rendered."""
    hash: str = ""
    """The part that a ConfigMap or Secret adds to the dependencies hash of workloads that mount
    it."""

    fields: str = ""
    """A digest of the fields that the controller owned after applying. An edit changes it."""
    autoscaled: bool = False
    """Whether the template's `replicas` was left out because of an autoscaler."""
    origin: Origin | None = None
    """The step that last applied the object in finished work. Drift repair and rollback render it
    again."""
    pending: Origin | None = None
    """The step that applied the object in work that is unfinished or may be rolled back."""
    fresh: bool = False
    """Whether the object was created for an unfinished spec, so that a rollback deletes it."""
    requested: bool = False
    """Whether a plan other than a lifecycle plan created the object. It is then never repaired or
    pruned."""
    plan_run: str = ""
    """The PlanRun that a one-off belongs to."""
    obsolete: bool = False
    """Whether the object is about to be pruned."""
    size: str = ""
    """The storage that a claim's template requested."""
    replacement: Replacement | None = None
    """This is set from just before the object is deleted for replacement until the new one
    exists."""

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(
            api_version=self.api_version, kind=self.kind, name=self.name, namespace=self.namespace
        )

    @property
    def is_outside(self) -> bool:
        """Whether the object is outside the Instance's namespace, and so can have no owner
        there."""
        return self.cluster_scoped or bool(self.namespace)
