"""The status models that record the specs which an Instance has run or tried."""

from enum import StrEnum

from kudo_py.api.base import Model, Values


class Edit(Model):
    """The change that made the revision."""

    number: int
    """The change's number since the last completed revision, from 1."""
    manager: str = ""
    """The field manager that made the change. It is empty if unknown, or if a Secret, an output or
    the OperatorVersion changed."""
    time: str
    """When the change was made or noticed."""
    plans: tuple[str, ...] = ()
    """The plans that the change needed."""


class Revision(Model):
    """An OperatorVersion's content together with the value of every parameter."""

    digest: str
    """A digest of the OperatorVersion and parameters."""
    namespace: str
    """The OperatorVersion's namespace."""
    operator_version: str
    """The OperatorVersion's name."""
    content: str
    """A digest of the OperatorVersion's spec."""
    parameters: Values = {}
    """The value of every parameter, defaults included."""
    explicit: tuple[str, ...] = ()
    """The parameters that the Instance set itself."""
    secret: tuple[str, ...] = ()
    """The parameters shown only as a keyed digest."""
    number: int = 0
    """The number among completed revisions, from 1."""
    completed_at: str = ""
    """When the revision completed."""
    edit: Edit | None = None

    @property
    def operator_version_key(self) -> tuple[str, str]:
        return self.namespace, self.operator_version


class RevisionOutcome(StrEnum):
    """How a revision ended without completing."""

    FAILED = "Failed"
    ROLLED_BACK = "RolledBack"
    SUPERSEDED = "Superseded"
    NO_PLAN_NEEDED = "NoPlanNeeded"


class RevisionHistoryEntry(Model):
    """An entry of the revision history, for a revision that has not completed."""

    after: int
    """The number of the last revision that completed before it, or 0."""
    revision: Revision
    """The revision, with only the parameters that differ from revision `after`."""
    outcome: RevisionOutcome | None = None
    """How the revision ended. This is absent while it is `attempted`."""
    message: str = ""
    """Why the revision failed."""
    changed_objects: bool | None = None
    """Whether its plans changed objects that no rollback has restored. This is absent if it was not
    recorded."""
