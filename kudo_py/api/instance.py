"""The Instance resource."""

from typing import Any

from pydantic import Field

from kudo_py.api.automation import Schedule
from kudo_py.api.base import Emptiable, Model, Reference, Resource
from kudo_py.api.operator_version import DriftMode
from kudo_py.api.parameters import ParameterSource
from kudo_py.api.status import InstanceStatus


class PlanExecution(Model):
    """A request to run a plan. Removing the request cancels its run."""

    plan_name: str = ""
    """The plan to run."""
    uid: str = ""
    """Any text that identifies the request. A request with a `uid` runs once and stays; change it
    to run the plan again. A request without one is removed when its run ends."""
    status: str = ""
    """Change this to `FATAL_ERROR` or `COMPLETE` to cancel the run."""


class InstanceSpec(Model):
    """The OperatorVersion to run, and its settings."""

    operator_version: Reference = Reference()
    """The OperatorVersion to run. Changing it upgrades the Instance."""
    parameters: Emptiable[dict[str, Any]] = {}
    """Values for the OperatorVersion's parameters, each as YAML or as a string of YAML."""
    parameters_from: tuple[ParameterSource, ...] = ()
    """Parameter values to read from other objects. A change there runs the parameter's plan."""
    service_account_name: str = Field("", pattern=r"^([a-z0-9][-.a-z0-9]{0,252})?$")
    """The ServiceAccount, in the Instance's namespace, whose permissions the plans use. Without it
    they use the controller's default identity."""
    suspend: bool = False
    """While this is true, no plan starts or continues, and drift is not repaired. Deletion still
    works."""
    drift: DriftMode | None = None
    """This overrides the OperatorVersion's `drift`."""
    schedules: tuple[Schedule, ...] = ()
    """Plans to run at set times. Changing this list runs no plan."""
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
