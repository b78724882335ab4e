"""What an Instance remembers of each object that it has applied."""

from typing import Any

from kudo_py.api.base import Model, Values
from kudo_py.api.progress import ObjectRef


class Origin(Model):
    """Where an object was rendered, so that it can be rendered again."""

    run: int
    """The number of the run."""
    phase: int = 0
    """The index of the phase in the run's plan."""
    step: int = 0
    """The index of the step in that phase."""
    item: Any = None
    """The item of the step's `forEach`."""
    previous: str = ""
    """The unfinished spec that was the step's `previous`, if it was not the completed one."""
    mounts: str = ""
    """For a workload, its dependencies hash."""
    unrepeatable: bool = False
    """Whether rendering it again would give something else, as with a random value."""


class Replacement(Model):
    """A replacement that is under way."""

    uid: str = ""
    """The UID of the object that is deleted, if it has the same name."""
    cause: str = ""
    """Why it is replaced."""
    carried: Values = {}
    """The replicas that its successor takes over."""
    additions: Values = {}
    """What others have added to a StatefulSet that keeps its pods, and who owns it."""
    adopted_pods: Values = {}
    """For a workload whose pods are still as Helm left them, the marks that keep them so."""


class InventoryEntry(ObjectRef):
    """An object that the Instance has applied."""

    uid: str = ""
    """Its UID. Empty while it is about to be created."""
    run: int
    """The number of the run that last applied it."""
    cluster_scoped: bool = False
    """Whether its kind is cluster-scoped."""
    as_rendered: bool = False
    """Whether it went to the namespace that its template named, if any. If not, it is in the
    Instance's, and stays there."""
    keep: bool = False
    """Whether it outlives the Instance."""
    one_off: bool = False
    """Whether it is a Job or a Pod that is meant to end. A run creates it at most once."""
    finished: bool = False
    """Whether it is a one-off that was seen to succeed."""
    deleted: bool = False
    """Whether a run has deleted it."""
    optional: bool = False
    """Whether `Ready` ignores it: a one-off, something that a requested run made, or something
    that the plans no longer render."""
    hash: str = ""
    """For a ConfigMap or Secret, its share of the dependencies hash of workloads that mount it."""

    fields: str = ""
    """A digest of the fields that the controller owned after it applied. An edit changes it."""
    autoscaled: bool = False
    """Whether the template's `replicas` was left out, because an autoscaler targets it."""
    origin: Origin | None = None
    """How it was last applied by work that has ended. Drift repair and rollback start here."""
    pending: Origin | None = None
    """How it was applied by work that has not ended, or may yet be rolled back."""
    fresh: bool = False
    """Whether it was created for a spec that has not completed, so that a rollback removes it."""
    requested: bool = False
    """Whether a run outside the lifecycle made it. It is then never repaired or pruned."""
    plan_run: str = ""
    """For a one-off, the PlanRun that it goes with."""
    obsolete: bool = False
    """Whether it is about to be pruned."""
    size: str = ""
    """For a claim, the storage that its template asked for."""
    replacement: Replacement | None = None
    """Set from just before it is deleted to be replaced, until its successor exists."""

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(
            api_version=self.api_version, kind=self.kind, name=self.name, namespace=self.namespace
        )

    @property
    def is_outside(self) -> bool:
        """Whether it is outside the Instance's namespace, where no owner reference reaches."""
        return self.cluster_scoped or bool(self.namespace)
