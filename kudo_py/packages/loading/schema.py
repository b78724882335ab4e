"""The models of operator.yaml and params.yaml. Editors show their docstrings."""

from typing import Any, Literal

from pydantic import Field

from kudo_py.api.automation import Check, Probe, Recovery, Schedule, Trigger
from kudo_py.api.base import Model
from kudo_py.api.custom_resource import CustomResource
from kudo_py.api.operator import Maintainer
from kudo_py.api.operator_version import DriftMode, HealthRule, Output, Patch, TemplateEngine
from kudo_py.api.parameters import Bound, Validation
from kudo_py.api.plans import Concurrency, Phase, Step
from kudo_py.api.tasks import Task


class ParameterEntry(Model):
    """A parameter, or an input of a plan."""

    name: str
    display_name: str = ""
    description: str = ""
    type: str = ""
    """The value's type. It is `string` unless set, whatever `default` looks like."""
    default: Any = None
    required: bool = True
    """Whether a value must be given when there is no default. This is true unless set."""
    immutable: bool = False
    enum: tuple[Any, ...] = ()
    minimum: Bound | None = None
    maximum: Bound | None = None
    pattern: str = ""
    json_schema: Any = Field(None, alias="schema")
    merge: bool = False
    trigger: str = ""
    secret: bool = False
    generate: bool = False
    chart_value: str = ""
    # These three do not reach the cluster.
    group: str = ""
    """The name of the entry in `groups` under which a form shows the parameter."""
    hint: str = ""
    """A short text that a form shows beside the field."""
    advanced: bool = False
    """Whether a form hides the field at first."""


class PlanEntry(Model):
    """A plan is a procedure made of phases, steps and tasks."""

    description: str = ""
    inputs: tuple[ParameterEntry, ...] = ()
    timeout: str = ""
    concurrency: Concurrency = "exclusive"
    on_failure: Any = ""
    finally_plan: str = Field("", alias="finally")
    strategy: str = ""
    phases: tuple[Phase, ...] | None = None


class BasePackage(Model):
    """The package that this flavour extends."""

    package: str
    """The base's name, its URL, or the relative path of its folder or archive."""
    operator_version: str = ""
    """The base's exact operator version. The default is the newest."""
    app_version: str = ""
    """The base's exact application version. The default is the newest."""


class Insertion(Model):
    """Steps to insert into an inherited plan."""

    plan: str = ""
    """The plan's name."""
    phase: str = ""
    """The phase of the named step. Set it if several phases have a step of that name."""
    before: str = ""
    """The step before which the new steps run."""
    after: str = ""
    """The step after which the new steps run. Use it instead of `before`."""
    steps: tuple[Step, ...] = ()
    """The new steps, in order."""


class OperatorFile(Model):
    """A package's name, versions, tasks and plans."""

    api_version: Literal["kudo.dev/v1beta1"] | None = None
    """The version of this file's format."""
    name: str
    """The operator's name: at most 63 lower-case letters, digits, `-` and `.`."""
    operator_version: str
    """The package's semantic version. An upgrade needs a higher one."""
    app_version: str = ""
    extends: BasePackage | None = None
    template_engine: TemplateEngine | None = None
    description: str = ""
    usage: str = ""
    kudo_version: str = ""
    kubernetes_version: str = ""
    url: str = ""
    namespace_manifest: str = ""
    chart: str = ""
    """The folder or archive, inside the package, of the Helm chart for `Helm` tasks."""
    maintainers: tuple[Maintainer, ...] = ()
    imports: dict[str, str] = {}
    validations: tuple[Validation, ...] = ()
    tasks: tuple[Task, ...] = ()
    plans: dict[str, PlanEntry] = {}
    insert: tuple[Insertion, ...] = ()
    """The steps that a flavour inserts into the plans that it inherits."""
    patches: tuple[Patch, ...] = ()
    outputs: tuple[Output, ...] = ()
    health: tuple[HealthRule, ...] = ()
    probes: tuple[Probe, ...] = ()
    checks: tuple[Check, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    schedules: tuple[Schedule, ...] = ()
    drift: DriftMode | None = None
    prune: bool | None = None
    recovery: Recovery | None = None
    custom_resource: CustomResource | None = None


class Group(Model):
    """Parameters that a form shows together."""

    name: str
    """The name that a parameter gives as its `group`."""
    display_name: str = ""
    """A human-readable name."""
    description: str = ""
    """What the group's parameters are for."""
    prio: int = 0
    """The group's rank among the groups."""


class ParamsFile(Model):
    """A package's parameters."""

    api_version: Literal["kudo.dev/v1beta1"] | None = None
    """The version of this file's format."""
    parameters: tuple[ParameterEntry, ...] = ()
    """The parameters that an Instance can set."""
    groups: tuple[Group, ...] = ()
    """The groups in which a form shows the parameters. They are not stored in the cluster."""
