"""The Instance resource."""

from typing import Any

from pydantic import Field

from kudo_py.api.base import Emptiable, Model, Reference, Resource, Values
from kudo_py.api.operator_version import DriftMode
from kudo_py.api.status import InstanceStatus


class PlanExecution(Model):
    """Asks for a plan to be run. Removing the request cancels its run."""

    plan_name: str = ""
    """The plan to run."""
    uid: str = ""
    """Any text. A request with a `uid` runs once and stays; change it to run the plan again.
    One without is removed when its run ends."""
    status: str = ""
    """Changing it to `FATAL_ERROR` or `COMPLETE` cancels the request's run."""


class SecretKeyRef(Model):
    """One key of a Secret in the Instance's namespace."""

    name: str
    """The Secret's name."""
    key: str
    """The key in its `data`."""


class OutputRef(Model):
    """One output of another Instance in the namespace."""

    instance: str
    """The other Instance's name."""
    name: str
    """The key in its `status.outputs`."""


class ParameterSource(Model):
    """Where a parameter's value is read. Give either `secretKeyRef` or `outputRef`."""

    name: str
    """The parameter's name."""
    secret_key_ref: SecretKeyRef | None = None
    output_ref: OutputRef | None = None


class Schedule(Model):
    """Creates a PlanRun at set times."""

    name: str
    """Unique within the Instance. Its PlanRuns have it as the label `kudo.dev/schedule`."""
    plan: str
    """The plan to run."""
    cron: str
    """Five fields, as in `0 3 * * *`, or a name such as `@daily`."""
    time_zone: str = ""
    """A name from the tz database, such as `Europe/Berlin`. By default UTC."""
    inputs: Values = {}
    """Values for the plan's inputs: natural YAML, or that YAML as a string."""
    keep: int = 7
    """How many of its finished PlanRuns to keep. The latest that completed stays in any case."""


class InstanceSpec(Model):
    """What to run, and with which settings."""

    operator_version: Reference = Reference()
    """The OperatorVersion to run. Changing it upgrades the Instance."""
    parameters: Emptiable[dict[str, Any]] = {}
    """Values for the OperatorVersion's parameters: natural YAML, or that YAML as a string."""
    parameters_from: tuple[ParameterSource, ...] = ()
    """Values that are read from other objects. A change there runs the parameter's plan."""
    service_account_name: str = Field("", pattern=r"^([a-z0-9][-.a-z0-9]{0,252})?$")
    """The ServiceAccount, in the Instance's namespace, with whose rights its objects are made.
    By default, the controller's default identity."""
    suspend: bool = False
    """While true, no plan starts or goes on, and nothing is repaired. Deletion still works."""
    drift: DriftMode | None = None
    """Overrides the OperatorVersion's `drift`."""
    schedules: tuple[Schedule, ...] = ()
    """Plans to run at set times. Changing these runs no plan."""
    plan_execution: Emptiable[PlanExecution] = PlanExecution()


class Instance(Resource):
    """An Instance is one running copy of an application. The controller runs the plans of its
    OperatorVersion when it is created, changed and deleted."""

    KIND = "Instance"
    PLURAL = "instances"

    spec: InstanceSpec = InstanceSpec()
    status: InstanceStatus = InstanceStatus()

    @property
    def operator_version_key(self) -> tuple[str, str]:
        """The namespace and name of its OperatorVersion."""
        reference = self.spec.operator_version
        return reference.namespace or self.metadata.namespace, reference.name

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None
