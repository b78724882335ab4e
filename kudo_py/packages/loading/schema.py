"""What operator.yaml and params.yaml may hold. Editors show these docstrings."""

from typing import Any, Literal

from pydantic import Field

from kudo_py.api.base import Model
from kudo_py.api.custom_resource import CustomResource
from kudo_py.api.operator import Maintainer
from kudo_py.api.operator_version import (
    Bound,
    DriftMode,
    HealthRule,
    Output,
    Patch,
    Phase,
    Recovery,
    Step,
    Task,
    TemplateEngine,
)


class ParameterEntry(Model):
    """A parameter, or an input of a plan."""

    name: str
    display_name: str = ""
    description: str = ""
    type: str = ""
    """By default `string`, whatever the default looks like."""
    default: Any = None
    required: bool = True
    """Whether a value must be given when there is no default. True unless you say otherwise."""
    immutable: bool = False
    enum: tuple[Any, ...] = ()
    minimum: Bound | None = None
    maximum: Bound | None = None
    pattern: str = ""
    json_schema: Any = Field(None, alias="schema")
    trigger: str = ""
    secret: bool = False
    generate: bool = False
    chart_value: str = ""
    # These three do not reach the cluster.
    group: str = ""
    """For tools that draw a form: the name of one of `groups`."""
    hint: str = ""
    """For tools that draw a form: a short text beside the field."""
    advanced: bool = False
    """For tools that draw a form: whether to hide the field at first."""


class PlanEntry(Model):
    """A runbook: phases, made of steps, made of tasks."""

    description: str = ""
    inputs: tuple[ParameterEntry, ...] = ()
    timeout: str = ""
    on_failure: str = ""
    strategy: str = ""
    phases: tuple[Phase, ...] | None = None


class BasePackage(Model):
    """The package that this one is a flavour of."""

    package: str
    """A name, a URL, or the path of a folder or an archive from here."""
    operator_version: str = ""
    """Exactly this one. By default, the newest."""
    app_version: str = ""
    """Exactly this one. By default, the newest."""


class Insertion(Model):
    """Steps to put into an inherited plan."""

    plan: str = ""
    """The plan's name."""
    phase: str = ""
    """The phase of the step that is named, where several have one of that name."""
    before: str = ""
    """The step that waits for these."""
    after: str = ""
    """In place of `before`: the step that these wait for."""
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
    """The folder or the archive of a Helm chart, within the package, for `Helm` tasks."""
    maintainers: tuple[Maintainer, ...] = ()
    tasks: tuple[Task, ...] = ()
    plans: dict[str, PlanEntry] = {}
    insert: tuple[Insertion, ...] = ()
    """In a flavour: steps to put into the plans that it inherits."""
    patches: tuple[Patch, ...] = ()
    outputs: tuple[Output, ...] = ()
    health: tuple[HealthRule, ...] = ()
    drift: DriftMode | None = None
    prune: bool | None = None
    recovery: Recovery | None = None
    custom_resource: CustomResource | None = None


class Group(Model):
    """Parameters that a form shows together."""

    name: str
    """What a parameter gives as its `group`."""
    display_name: str = ""
    """A name for people to read."""
    description: str = ""
    """What its parameters are for."""
    prio: int = 0
    """Its rank among the groups."""


class ParamsFile(Model):
    """A package's parameters."""

    api_version: Literal["kudo.dev/v1beta1"] | None = None
    """The version of this file's format."""
    parameters: tuple[ParameterEntry, ...] = ()
    """What an Instance may set."""
    groups: tuple[Group, ...] = ()
    """For tools that draw a form. They do not reach the cluster."""
